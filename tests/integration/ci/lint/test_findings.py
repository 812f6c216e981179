"""The findings and the exit status match one serial pylint run."""

import codecs
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import cli
from support.linting import DUPLICATE, QUIET_CONFIG

pytestmark = pytest.mark.slow

TRICKY_PROJECT = {
    "pkg/__init__.py": "from pkg.ring_a import A\nimport pkg.absent\n",
    "pkg/ring_a.py": "from pkg import ring_b, ring_c\nA = ring_b.B + ring_c.nothing\n",
    "pkg/ring_b.py": "from . import ring_c\nB = ring_c.C\n",
    "pkg/ring_c.py": "import pkg.ring_a\nC = pkg.ring_a\n" + DUPLICATE,
    "pkg/excused.py": "import pkg.excusing\n",
    "pkg/excusing.py": "import pkg.excused  # pylint: disable=cyclic-import\n",
    "pkg/copy.py": DUPLICATE.replace("\n", "\r\n").encode(),
    "pkg/copy_excused.py": "# pylint: disable=duplicate-code,syntax-error\n" + DUPLICATE,
    "pkg/skipped.py": "# pylint: skip-file\nimport os\n",
    "pkg/unparsed.py": "def (:\n",
    "pkg/user.py": codecs.BOM_UTF8 + b"import pkg.unparsed\nimport json, pkg\n# TODO\n",
    "one dir/helper.py": "import main\nONE = 1\n",
    "one dir/main.py": "import helper\nprint(helper.ONE, helper.TWO)\n" + DUPLICATE,
    "two/helper.py": "import other\nTWO = 2\n",
    "two/other.py": "import helper\nprint(helper.ONE, helper.TWO)\n",
    "z_latin.py": b"# \xe9\n",
}
CROSS_FILE_CHECK = """
    def open(self):
        self.seen = []
    def visit_module(self, node):
        self.seen.append(node.name)
    def close(self):
        self.add_message("custom", args=" ".join(self.seen))
"""


def test_findings_are_the_same_for_any_number_of_workers(repo):
    repo.write(TRICKY_PROJECT)
    expected = repo.pylint()
    symbols = {finding["symbol"] for finding in expected[0]}
    assert symbols >= {"cyclic-import", "duplicate-code", "no-member", "syntax-error"}
    for args in (["--jobs=1"], ["--jobs=2"], ["--jobs=5"]):
        assert repo.run_json(*args, "--no-cache")[:2] == expected
    for _ in ("cold", "cached"):
        assert repo.run_json("--jobs=1")[:2] == expected


def test_only_a_serial_run_is_sure_to_see_what_an_unrelated_file_assigns(repo):
    repo.write(
        {
            "box.py": "class Box:\n    pass\n",
            "reader.py": "from box import Box\nprint(Box().size)\n" + "# Large, so first.\n" * 9,
            "writer.py": "from box import Box\nBOX = Box()\nBOX.size = 1\n",
        }
    )
    reading = ("reader.py", "no-member")
    assert repo.run_json("--jobs=1", "--no-cache")[:2] == repo.pylint()
    assert reading not in repo.symbols("--jobs=1", "--no-cache")
    assert reading in repo.symbols("--jobs=1")


@pytest.mark.parametrize(
    ("config", "fails"),
    [
        ("fail-under=9", False),
        ("fail-under=9.9", True),
        ("fail-under=0\nfail-on=W", True),
        ("fail-under=0\nfail-on=use-symbolic-message-instead", True),
        ("exit-zero=yes", False),
        ("evaluation=10 - error", False),
        ("fail-under=0\nfail-on=unknown-option-value\nenable=no-such-check", True),
        ("load-plugins=absent\nfail-under=0\njobs=2\nreports=yes\nscore=no", False),
    ],
)
def test_the_run_fails_exactly_when_pylint_does(repo, config, fails):
    code = "import os\n# pylint: disable=C0103\n" + "print()\n" * 20
    repo.write({".pylintrc": f"{QUIET_CONFIG}{config}\n", "a.py": code})
    findings, failed, _ = repo.run_json()
    assert (findings, failed) == repo.pylint()
    assert failed == fails


def test_files_that_cannot_be_parsed_fail_without_a_score(repo):
    repo.write({".pylintrc": QUIET_CONFIG + "fail-under=0", "a.py": "def (:"})
    assert repo.run_json()[:2] == repo.pylint()
    assert "no statement" in repo.lint().stderr


def test_ignore_lists_apply_to_files_and_to_their_folders(repo):
    lists = "ignore=vendor,one.py\nignore-patterns=.*_pb2\nignore-paths=gen$,lib/old/.*\n"
    names = "lib/vendor/a", "one", "x_pb2", "gen/a", "lib/old/a", "lib/__init__", "lib/y_pb2/kept"
    repo.write({".pylintrc": QUIET_CONFIG + lists} | {f"{name}.py": "absent()\n" for name in names})
    assert [path for path, _ in repo.symbols()] == ["lib/__init__.py", "lib/y_pb2/kept.py"]


def test_a_config_elsewhere_and_words_after_the_dashes_apply(repo, tmp_path):
    (tmp_path / "équipe.rc").write_text("[MAIN]\noutput-format=json:made.json\ndisable=W0611")
    repo.write({"sub/a.py": "import os, sys\n"})
    done = repo.lint("--rcfile=../../équipe.rc", "--", "--disable", "C0410", cwd="sub")
    assert done.stdout.endswith("(missing-module-docstring)\n")
    assert done.stdout.count("\n") == 1
    assert not (repo.root / "made.json").exists()


def test_a_config_that_pylint_would_skip_is_used_or_refused(repo):
    section = "\N{BOM}[pylint]\r\ndisable=C,W\r\n"
    repo.write({".pylintrc": None, "a.py": "import os\n", "setup.cfg": section})
    repo.lint(status=0)
    repo.write({"pyproject.toml": "\N{BOM}[tool.pylint]\n"})
    assert "byte-order mark" in repo.lint(status=2).stderr
    repo.write({"pyproject.toml": "[tool.pylint]\ndisable = C\n"})
    assert "pyproject.toml: Invalid value (at line 2" in repo.lint(status=2).stderr


@pytest.mark.parametrize("merges", [True, False])
def test_a_plugin_with_a_cross_file_check_sees_all_files_in_order(repo, load_plugin, merges):
    merging = """
    def get_map_data(self):
        return self.seen
    def reduce_map_data(self, linter, data):
        self.seen = sum(data, [])
        self.close()
    """
    load_plugin(CROSS_FILE_CHECK + merging if merges else CROSS_FILE_CHECK, message="R9901")
    repo.write({"a.py": "", "b.py": "print(1)\n", "c.py": ""})
    for _ in ("cold", "again"):
        findings, failed, stderr = repo.run_json("--jobs=3")
        assert (findings, failed) == repo.pylint()
        assert findings[-1]["message"] == "a b c"
        assert ("Using one worker and no cache, because ours" in stderr) != merges


def test_a_module_beside_a_package_of_its_name_is_linted_as_pylint_does(repo):
    star = "from lib import *\n"
    repo.write({"a.py": star, "lib.py": "OLD = 1\n", "lib/__init__.py": "NEW = 1\n" + star})
    findings, failed, stderr = repo.run_json("--jobs=2")
    assert (findings, failed) == repo.pylint()
    assert "because lib.py and the package beside it have the same name" in stderr


@pytest.mark.parametrize("args", [["--jobs=2"], ["--jobs=1", "--no-cache"]])
@pytest.mark.parametrize(
    ("crash", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", "signal 9 (Killed) while linting bad.py"),
        ("os._exit(0)", "stopped while linting bad.py"),
        ("1 / 0", "pylint crashed on bad.py"),
    ],
)
def test_a_crash_fails_whatever_the_config_says(repo, load_plugin, args, crash, cause):
    load_plugin(f"def visit_module(self, node):\n    node.name == 'bad' and {crash}")
    repo.write({"also.py": "", "bad.py": "", "good.py": ""})
    for _ in ("cold", "again"):
        assert cause in repo.lint(*args, "--", "--exit-zero", "--disable=F").stderr


def test_what_a_plugin_prints_is_shown_once_and_does_not_corrupt_the_replies(repo, load_plugin):
    load_plugin("def open(self):\n    print('::warning::hello')\n    assert not os.read(0, 1)")
    repo.write({"a.py": "", "b.py": ""})
    findings, _, stderr = repo.run_json("--jobs=2")
    assert (findings, stderr.count("hello"), stderr.count("::warning")) == ([], 1, 0)


def test_a_worker_serves_many_files_until_its_memory_has_grown(repo, load_plugin):
    load_plugin("""
        def visit_module(self, node):
            self.add_message("custom", node=node, args=os.getpid())
            if node.name == "b":
                self.ballast = [object() for _ in range(4_000_000)]
    """)
    repo.write({f"{name}.py": "print()\n" * size for size, name in enumerate("dcba")})
    a, b, c, d = (finding["message"] for finding in repo.findings("--jobs=1"))
    assert a == b != c == d


def test_an_interrupt_stops_the_workers_and_keeps_what_is_done(repo, load_plugin, tmp_path):
    load_plugin(f"""
        def visit_module(self, node):
            if node.name == "slow" and not os.path.islink({str(tmp_path / "pid")!r}):
                os.symlink(str(os.getpid()), {str(tmp_path / "pid")!r})
                time.sleep(600)
    """)
    repo.write({"quick.py": "print()\n", "slow.py": ""})
    with subprocess.Popen([cli.SCRIPTS / "wheelyard", "lint", "--jobs=1"], cwd=repo.root) as lint:
        cli.wait_until((tmp_path / "pid").is_symlink)
        lint.send_signal(signal.SIGTERM)
    assert lint.returncode == 130
    assert not Path("/proc", (tmp_path / "pid").readlink()).exists()
    assert "1 from the cache" in repo.lint(status=0).stderr


def test_imports_resolve_in_the_projects_environment_which_needs_no_pylint(repo, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    (next(repo.root.glob(".venv/lib/*/site-packages")) / "theirs.py").write_text("")
    repo.write({"a.py": "import msgspec\nimport theirs\nprint(msgspec, theirs)\n"})

    def unresolved(*args, **env):
        return [finding["message"].split("'")[1] for finding in repo.findings(*args, env=env)]

    assert unresolved() == ["msgspec"]
    assert unresolved(VIRTUAL_ENV=sys.prefix) == ["theirs"]
    assert unresolved(VIRTUAL_ENV=sys.prefix, PRE_COMMIT="1") == ["msgspec"]
    assert unresolved(f"--python={sys.executable}") == ["theirs"]
    shutil.move(repo.root / ".venv", tmp_path / "elsewhere")
    assert unresolved() == ["theirs"]
    assert unresolved("--python=../elsewhere") == ["msgspec"]
