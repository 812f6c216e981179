"""The cache saves work, and is never stale."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from support.linting import DUPLICATE, QUIET_CONFIG, Repo

pytestmark = pytest.mark.slow

CALL = "import lib\nlib.work(1)\n"
WORK = "def work(size):\n    return size\n"
OTHER_WORK = "def work():\n    return 1\n"
HOOK = "init-hook=import glob, sys; sys.path += glob.glob('vendored/*')\n"

# The files at first, then a change that alters the findings of a.py without touching it.
CHANGES = {
    "an import": ({"a.py": CALL, "lib.py": WORK}, {"lib.py": OTHER_WORK}),
    "an import's import": (
        {"a.py": CALL, "lib.py": "from deep import work\n", "deep.py": WORK},
        {"deep.py": OTHER_WORK},
    ),
    "a star import": (
        {"a.py": CALL, "lib.py": "from deep import *\n", "deep.py": WORK},
        {"deep.py": ""},
    ),
    "a module appears": ({"a.py": CALL}, {"lib.py": WORK}),
    "a namespace package appears": ({"a.py": "import lib\nprint(lib)\n"}, {"lib/data.txt": ""}),
    "a submodule appears": (
        {"a.py": "from lib import part\nprint(part)\n", "lib/__init__.py": ""},
        {"lib/part.py": ""},
    ),
    "a module vanishes": ({"a.py": CALL, "lib.py": WORK}, {"lib.py": None}),
    "a module is fixed": ({"a.py": CALL, "lib.py": "def (:"}, {"lib.py": WORK}),
    "a package shadows a module": ({"a.py": CALL, "lib.py": WORK}, {"lib/__init__.py": ""}),
    "a module shadows the stdlib": ({"a.py": "import wave\nwave.open('')\n"}, {"wave.py": ""}),
    "an import becomes the project's own": (
        {"a.py": "import lib\nimport rich\nprint(lib, rich)\n"},
        {"src/lib.py": ""},
    ),
    "the config": ({"a.py": CALL}, {".pylintrc": QUIET_CONFIG + "ignored-modules=lib"}),
    "a config appears": ({"a.py": CALL, ".pylintrc": None}, {"tox.ini": "[pylint]\ndisable=C"}),
    "what an init hook finds": (
        {"a.py": CALL, ".pylintrc": QUIET_CONFIG + HOOK},
        {"vendored/one/lib.py": WORK},
    ),
}


def files_linted(stderr):
    counted = re.search(r"Lint (\d+) of", stderr)
    return int(counted[1]) if counted else 0


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_an_input_invalidates_the_result(repo, change):
    before, after = CHANGES[change]
    repo.write(before)
    earlier = repo.findings("--", "a.py")
    repo.write(after)
    assert earlier != repo.findings("--", "a.py") == repo.findings("--no-cache", "--", "a.py")


def test_only_the_files_that_a_change_affects_are_linted_again(repo):
    repo.write({"a.py": CALL, "lib.py": WORK, "leaf.py": DUPLICATE, "other.py": DUPLICATE})

    def linted_after(files, *args):
        repo.write(files)
        return files_linted(repo.run_json(*args)[2])

    assert linted_after({}) == 4
    assert linted_after({"lib.py": WORK, "unrelated/notes.txt": ""}) == 0
    assert linted_after({"leaf.py": "import sys\nsys.stdout = None\n", "more/new.py": ""}) == 2
    assert repo.findings() == []
    assert linted_after({"lib.py": OTHER_WORK}) == 2
    assert linted_after({}, "--no-cache") == 5


def test_an_unchanged_run_starts_no_pylint(repo, load_plugin):
    load_plugin("def open(self):\n    print('loaded')")
    repo.write({"a.py": DUPLICATE, "b.py": DUPLICATE})
    first, again = repo.run_json(), repo.run_json()
    assert first[:2] == again[:2]
    assert ("loaded" in first[2], "loaded" in again[2]) == (True, False)


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(repo):
    repo.write({"a.py": CALL, "lib.py": WORK})
    assert repo.findings() == []
    status = (repo.root / "lib.py").stat()
    repo.write({"lib.py": WORK.replace("work", "walk")})
    os.utime(repo.root / "lib.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert repo.symbols() == [("a.py", "no-member")]


def test_a_folder_that_becomes_a_package_renames_its_modules(repo):
    repo.write({"top/pkg/a.py": "import os\n"})
    names = [repo.findings("--", "top/pkg/a.py")[0]["module"]]
    repo.write({"top/pkg/__init__.py": ""})
    assert [*names, repo.findings("--", "top/pkg/a.py")[0]["module"]] == ["a", "pkg.a"]


def test_a_finding_that_another_file_hid_returns(repo):
    writer = "from box import Box\nBOX = Box()\nBOX.size = 1\n" + "# Large, so first.\n" * 9
    reader = "from box import Box\nprint(Box().size)\n"
    repo.write({"box.py": "class Box:\n    pass\n", "reader.py": reader, "writer.py": writer})
    assert ("reader.py", "no-member") not in repo.symbols("--jobs=1")
    repo.write({"writer.py": ""})
    assert ("reader.py", "no-member") in repo.symbols("--jobs=1")


def test_an_edited_plugin_is_seen(repo, load_plugin):
    repo.write({"a.py": ""})
    for word in ("first", "second"):
        load_plugin(
            f"def visit_module(self, n):\n    self.add_message('custom', node=n, args='{word}')"
        )
        assert repo.findings()[0]["message"] == word


def test_installed_and_editable_packages_are_watched(repo, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    packages = next(repo.root.glob(".venv/lib/*/site-packages"))
    repo.write({"a.py": CALL})
    assert repo.symbols() == [("a.py", "import-error")]
    project = Repo(tmp_path / "library")
    layout = "[project]\nname='lib'\nversion='1'\n[tool.setuptools]\npackage-dir.lib='code'\n"
    project.write({"pyproject.toml": layout, "code/__init__.py": "from lib.deep import work\n"})
    project.write({"code/deep.py": WORK})
    install = "-m", "pip", f"--python={repo.root / '.venv'}", "install", "-qe", project.root
    subprocess.run([sys.executable, *install], check=True)
    assert repo.symbols() == []
    project.write({"code/deep.py": OTHER_WORK})
    assert repo.symbols() == [("a.py", "too-many-function-args")]
    assert files_linted(repo.run_json()[2]) == 0
    (packages / "unrelated-1.0.dist-info").mkdir()
    assert files_linted(repo.run_json()[2]) == 1


@pytest.mark.parametrize("edit", ["write_text('')", "unlink()"])
def test_a_result_is_not_cached_if_its_import_changed_during_the_run(repo, load_plugin, edit):
    load_plugin(f"""
        def leave_module(self, node):
            if os.environ.get("EDIT_LIB"):
                pathlib.Path("lib.py").{edit}
    """)
    repo.write({"a.py": CALL, "lib.py": WORK})
    assert repo.findings("--", "a.py", env={"EDIT_LIB": "1"}) == []
    assert repo.findings("--", "a.py") != []


def test_a_crash_is_not_cached(repo, load_plugin):
    load_plugin("def visit_module(self, node):\n    assert not os.environ.get('CRASH')")
    repo.write({"a.py": ""})
    assert "pylint crashed on a.py" in repo.lint(env={"CRASH": "1"}).stderr
    repo.lint(status=0)


def test_a_damaged_or_unusable_cache_costs_only_time(repo, tmp_path):
    repo.write({"a.py": CALL})
    expected = repo.findings("--no-cache")
    assert not (tmp_path / "caché").exists()
    repo.findings()
    for entry in tmp_path.glob("caché/lint/*/head/*"):
        entry.write_bytes(entry.read_bytes()[:-9])
    findings, _, stderr = repo.run_json()
    assert (findings, files_linted(stderr)) == (expected, 1)
    findings, _, stderr = repo.run_json(env={"WHEELYARD_CACHE": str(repo.root / "a.py")})
    assert (findings, "not cached" in stderr) == (expected, True)


def test_caches_that_were_not_used_for_a_month_are_removed(repo, tmp_path):
    for name in ("old", "recent"):
        (tmp_path / "caché/lint" / name).mkdir(parents=True)
    os.utime(tmp_path / "caché/lint/old", (0, 0))
    repo.write({"a.py": ""})
    repo.lint(status=0)
    assert [path.name for path in tmp_path.glob("caché/lint/[or]*")] == ["recent"]


USES = ["from pkg import {0}\nprint({0}.work(1), {0}.Base)\n", "from .{} import work\nwork(1)\n"]
# astroid resolves these while it loads a module, so in a cycle they depend on the load order.
EAGER_USES = [
    "from pkg.{} import *\n",
    "import pkg.{0}\nclass Kid(pkg.{0}.Base):\n    pass\nKid().size()\n",
]
LATER_MODULES = {"__init__": "", "a": "bcd", "b": "cd", "c": "d", "d/__init__": ""}


def texts(module):
    pieces = [use.format(name) for use in USES for name in "abcd"]
    pieces += [use.format(name) for use in EAGER_USES for name in LATER_MODULES[module]]
    pieces += [WORK, OTHER_WORK, DUPLICATE, "class Base:\n    size = 1\n"] * 2
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=3).map("".join)


def edits_of(module):
    edited = st.one_of(texts(module), texts(module), st.sampled_from([None, "def (:"]))
    return st.tuples(st.just(f"pkg/{module}.py"), edited)


PACKAGES = st.fixed_dictionaries({f"pkg/{module}.py": texts(module) for module in LATER_MODULES})
EDITS = st.lists(st.one_of(*map(edits_of, LATER_MODULES)), min_size=1, max_size=2).map(dict)


# Not shrunk: each example takes seconds, and is small already.
@settings(max_examples=int(os.environ.get("WHEELYARD_TEST_EXAMPLES", "6")), phases=[Phase.generate])
@given(PACKAGES, st.lists(EDITS, min_size=2, max_size=2))
def test_after_random_edits_cached_findings_equal_uncached_ones(package, edits):
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder))
        repo.write(
            {".pylintrc": QUIET_CONFIG, "main.py": "from pkg.a import work\nwork(1)\n"} | package
        )
        repo.findings()
        for edit in edits:
            repo.write(edit)
            assert repo.run_json()[:2] == repo.run_json("--no-cache", "--jobs=1")[:2]
