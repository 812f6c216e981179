import subprocess
import sys

import pytest

from support import cli
from support.projects import AARCH64, REPOSITORY, X86_64, write_tiny
from support.wheels import make_wheel

OWN_TASKS = """from invoke import task
from wheelyard.tasks import namespace

@task
def greet(context):
    print("hello")

namespace.add_task(greet)
"""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["relase"], "relase"),
        (["build", "--onyl=x"], "--onyl"),
        (["build", "--only=cp27*"], "matches no build"),
        (["build", "--out=ext.c"], "not a writable folder"),
        (["matrix", "--format=xml"], "--format"),
        (["matrix", "--", "x"], "takes no arguments"),
        (["--dry", "build"], "has no dry run"),
        (["release", "--to", ""], "--to"),
        (["release", "--to", "--dry-run"], "needed value"),
        (["release", "--to", "--dryrun"], "--to"),
        (["publish", "."], "needs a destination"),
        (["audit"], "path"),
        (["matrix", "--verbose", "--quiet"], "does not go with"),
    ],
)
def test_wrong_usage_exits_with_2_before_any_work(tmp_path, words, cause):
    assert cause in cli.run(*words, cwd=write_tiny(tmp_path), status=2).stderr
    assert not (tmp_path / "wheelyard-artifacts").exists()


@pytest.mark.parametrize("task", ["publish", "audit", "try", "release"])
def test_help_after_a_task_shows_its_help(tmp_path, task):
    assert "text or json" in cli.run(task, "--help", cwd=tmp_path).stdout


def test_a_dry_publish_writes_nothing(tmp_path):
    make_wheel(tmp_path)
    assert "Dry run" in cli.run("-R", "publish", ".", "--to=out", cwd=tmp_path).stdout
    assert not (tmp_path / "out").exists()


def test_a_tasks_file_offers_ours_and_the_users_own_from_a_subfolder(tmp_path):
    write_tiny(tmp_path, {"tasks.py": OWN_TASKS}, platforms=["manylinux2014"])
    done = cli.run("matrix", "greet", cwd=tmp_path / "tiny", program="invoke")
    assert done.stdout.split() == [f"cp312-{X86_64}", f"cp312-{AARCH64}", "hello"]


def test_only_may_repeat_and_knows_both_spellings():
    words = ("matrix", "--only=CP313-*_x86_64", "--only", "cp312-manylinux2014_aarch64")
    chosen = cli.run_json(*words, cwd=REPOSITORY, program="invoke")
    assert chosen == [f"cp313-{X86_64}", f"cp312-{AARCH64}"]


def test_listing_the_tasks_imports_no_slow_library():
    code = "import sys, wheelyard.tasks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"auditwheel", "google.cloud.storage", "msgspec", "rattler", "rich"} & set(loaded)
