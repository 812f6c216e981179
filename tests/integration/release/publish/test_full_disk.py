"""A folder destination on a small file system of its own."""

import os
import random
import shlex
import subprocess

import pytest

from support import cli, projects
from support.wheels import make_wheel

pytestmark = pytest.mark.slow

MEGABYTE = 2**20
FILL = "cat /dev/zero >> disk/filler 2> /dev/null || true"


@pytest.fixture
def on_disk(tmp_path):
    """Run a script with a tmpfs at disk/, which lasts as long as the script."""
    (tmp_path / "disk").mkdir()

    def run(megabytes, *lines):
        script = "\n".join([f"mount -t tmpfs -o size={megabytes}m none disk", *lines])
        return subprocess.run(
            ["unshare", "--map-root-user", "--mount", "sh", "-ec", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": f"{cli.SCRIPTS}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )

    if run(1).returncode:
        pytest.skip("this machine allows no mount in a user namespace")
    return run


def publish_line(tmp_path, version, megabytes):
    data = random.Random(version).randbytes(megabytes * MEGABYTE)
    wheel = make_wheel(tmp_path / version, version, files={"data": data})
    return shlex.join(["wheelyard", "publish", str(wheel.path.parent), "--to=disk/out"])


def test_the_backup_in_a_git_directory_keeps_no_freed_copy(on_disk, tmp_path):
    projects.configure(tmp_path / "project", publish={"to": "out"})
    cli.commit_all(tmp_path / "project")
    lines = (publish_line(tmp_path, version, 3) for version in ("1.0", "2.0"))
    done = on_disk(
        16,
        "cp -a project/. disk",
        *(f"(cd disk && {line.replace('disk/out', 'out')})" for line in lines),
        "test -d disk/.git/wheelyard/destinations/out/2.0",
        "rm disk/out/.wheelyard/reserve",
        FILL,
        "wheelyard releases.yank 1.0 --at=disk/out",
        "git -C disk clean -ffdxq",
        "wheelyard releases.verify --at=disk/out",
    )
    assert done.returncode == 0, done.stderr


def test_a_publish_needs_little_more_room_than_its_wheel(on_disk, tmp_path):
    done = on_disk(10, publish_line(tmp_path, "1.0", 8), "wheelyard releases.verify --at=disk/out")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ("releases.yank 1.0.dev2", "test -f disk/out/latest/tiny-1.0.dev1-py3-none-any.whl"),
        ("releases.prune --keep=1 --yes", "test ! -e disk/out/1.0.dev1"),
    ],
)
def test_a_yank_and_a_prune_work_on_a_full_disk(on_disk, tmp_path, change, outcome):
    done = on_disk(
        16,
        publish_line(tmp_path, "1.0.dev1", 4),
        publish_line(tmp_path, "1.0.dev2", 1),
        FILL,
        f"if {publish_line(tmp_path, '1.0.dev3', 1)}; then exit 9; fi",
        FILL,
        "wheelyard releases.yank 1.0.dev2 --at=disk/out",
        FILL,
        "wheelyard releases.yank 1.0.dev2 --undo --at=disk/out",
        FILL,
        f"wheelyard {change} --at=disk/out",
        outcome,
        "wheelyard releases.verify --at=disk/out",
    )
    assert done.returncode == 0, done.stderr
    assert "No space left" in done.stderr
