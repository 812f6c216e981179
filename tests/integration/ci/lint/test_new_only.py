import pytest

from support.linting import DUPLICATE, QUIET_CONFIG, Repo

pytestmark = pytest.mark.slow

LONG = "# " + "long " * 25 + "line\n"
OLD = f"""import os
SIZE = 1
{LONG}def first(SIZE, unused):
    print(undefined, SIZE)
    return 1


def second(a, b, c, d, e, f):
    print(undefined)
    print(a, b, c, d, e, f)
"""
FIRST, SECOND = OLD.split("\n\n\n")


def new_findings(repo, *args, **options):
    found = repo.findings("--new-only", *args, **options)
    return [(finding["path"], finding["line"], finding["symbol"]) for finding in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n\n# Above.\n" + OLD, []),
        (f"{SECOND}\n\n{FIRST}\n", [(6, "wrong-import-position")]),
        (OLD.replace("e, f", "e, f, g").replace("unused)", "unused=1)"), []),
        (OLD.replace("\n", "\r\n"), []),
        (
            OLD.replace("    return", "    print(undefined)\n    return"),
            [(6, "undefined-variable")],
        ),
        (OLD.replace(LONG, "") + LONG.replace("line", "tale"), [(11, "line-too-long")]),
        (LONG + OLD, [(1, "line-too-long")]),
    ],
    ids=["shifted", "reordered", "edited", "CRLF", "one more", "one for another", "a copy"],
)
def test_only_what_the_base_lacked_is_reported(repo, text, expected):
    repo.commit({"a.py": OLD, ".pylintrc": "[MAIN]"})
    repo.write({"a.py": text.encode()})
    assert new_findings(repo) == [("a.py", *finding) for finding in expected]


@pytest.mark.parametrize("args", [[], ["--no-cache"]])
def test_renamed_files_keep_their_findings_and_cross_file_ones(repo, args):
    ring = "import {}\n" + DUPLICATE
    repo.commit({"one.py": ring.format("two") + OLD, "two.py": ring.format("one")})
    repo.write({"one.py": None, "zwei.py": "\n" + ring.format("two") + OLD})
    repo.write({"two.py": ring.format("zwei")})
    assert {"cyclic-import", "duplicate-code"} <= {symbol for _, symbol in repo.symbols()}
    assert "older findings left out" in repo.lint("--new-only", *args, status=0).stderr
    repo.write({"three.py": DUPLICATE})
    assert [symbol for *_, symbol in new_findings(repo, *args)] == ["duplicate-code"]


def test_the_base_imports_its_own_modules_and_the_current_generated_ones(repo):
    caller = "import lib\nimport made\nlib.work(1)\nprint(made.absent)\n"
    repo.write({".gitignore": "made.py", "src/made.py": "", ".pylintrc": None})
    repo.commit({"tests/a.py": caller, "src/lib.py": "def work(size):\n    return size\n"})
    repo.write({"src/lib.py": "def work():\n    return 1\n", ".pylintrc": QUIET_CONFIG})
    found = new_findings(repo, "--", "tests/a.py", env={"PYTHONPATH": str(repo.root / "src")})
    assert found == [("tests/a.py", 3, "too-many-function-args")]


def test_a_word_that_only_spells_a_renamed_module_makes_no_finding_new(repo):
    repo.commit({"config.py": "def load(config):\n    return 1\n"})
    repo.git("mv", "config.py", "settings.py")
    assert "1 older finding left out" in repo.lint("--new-only", status=0).stderr


def test_the_base_has_its_own_commit_of_a_submodule(repo):
    inner = Repo(repo.root / "third")
    inner.commit({"lib.py": "def work(size):\n    return size\n"})
    repo.commit({"a.py": "from third import lib\nlib.work(1)\nprint(lib.absent)\n"})
    assert new_findings(repo, "--", "a.py") == []
    inner.commit({"lib.py": "def work():\n    return 1\n"})
    assert new_findings(repo, "--", "a.py") == [("a.py", 2, "too-many-function-args")]


def test_a_new_base_is_noticed_and_the_repository_is_left_alone(repo):
    repo.commit({"own/.pylintrc": QUIET_CONFIG, "own/a.py": "import os\n"})
    repo.write({"own/a.py": "import os\nimport sys\n"})
    status = repo.git("status", "--porcelain", "--ignored")
    assert repo.lint("--new-only", "--all", cwd="own").stdout.startswith("a.py:2:0: W0611")
    assert repo.git("status", "--porcelain", "--ignored") == status
    repo.commit({})
    repo.lint("--new-only", "--all", cwd="own", status=0)
