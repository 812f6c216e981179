"""Which files the command lints, and which command lines it refuses."""

import json
import re
import subprocess

import pytest

from support import cli
from support.linting import QUIET_CONFIG

UNUSED_IMPORT = "import os\n"


def test_committed_staged_unstaged_and_untracked_files_are_linted(repo):
    names = "kept", "edited", "gone", "removed", "before"
    repo.commit({f"{name}.py": f"import os  # {name}\n" for name in names} | {".gitignore": "ig*"})
    repo.git("switch", "-c", "topic")
    repo.commit({"committed.py": UNUSED_IMPORT, "gone.py": None, "notes.txt": UNUSED_IMPORT})
    repo.git("mv", "before.py", "after.py")
    repo.write({"staged.py": UNUSED_IMPORT})
    repo.git("add", "staged.py")
    odd = ["-dash.py", "[s]taged.py", 'quo"te\n.py', "très bien/é è.py"]
    repo.write(dict.fromkeys([*odd, "edited.py", "ignored.py", "env/lib/a.py"], UNUSED_IMPORT))
    repo.write({"removed.py": None, "env/pyvenv.cfg": ""})
    linted = {path for path, symbol in repo.symbols() if symbol == "unused-import"}
    assert linted == {*odd, "after.py", "committed.py", "edited.py", "staged.py"}


def test_no_change_is_a_success_that_starts_no_pylint(repo):
    repo.commit({"old.py": UNUSED_IMPORT, ".pylintrc": "not a config"})
    repo.write({"README": ""})
    done = repo.lint("--format=json", status=0, program="wheelyard")
    assert json.loads(done.stdout) == []
    assert "Nothing to lint" in done.stderr


def test_all_lints_tracked_files_and_named_files_replace_the_changed_ones(repo):
    repo.commit({"old.py": UNUSED_IMPORT, "gone.py": UNUSED_IMPORT})
    repo.write({"untracked.py": UNUSED_IMPORT, "gone.py": None})
    assert repo.symbols("--all") == [("old.py", "unused-import")]
    args = "--", "untracked.py", "--ignore", "x.py", "--disable=W0404", "old.py"
    assert [path for path, _ in repo.symbols(*args)] == ["untracked.py", "old.py"]


def test_a_subfolder_lints_the_whole_project_with_paths_from_there(repo):
    repo.write(
        {
            "top.py": UNUSED_IMPORT,
            "deep/er/low.py": UNUSED_IMPORT,
            "tasks.py": "from wheelyard.tasks import namespace",
        }
    )
    repo.write({".gitignore": "tasks.py"})
    lines = repo.lint(cwd="deep", program="invoke").stdout.splitlines()
    assert [line.partition(": ")[0] for line in lines] == ["er/low.py:1:0", "../top.py:1:0"]


def test_a_subfolder_with_its_own_config_is_a_project(repo):
    config = "[tool.pylint.main]\r\ndisable = ['unused-import']\r\n"
    repo.write(
        {"top.py": UNUSED_IMPORT, "own/pyproject.toml": config, "own/src/low.py": UNUSED_IMPORT}
    )
    assert re.findall(r"(.*):1:0.*\((.*)\)", repo.lint(cwd="own/src").stdout) == [
        ("low.py", "missing-module-docstring")
    ]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--base=nowhere"], "nowhere is not in this clone"),
        (["--base=-p"], "not in this clone"),
        (["--jobs=-1"], "--jobs"),
        (["--format=xml"], "sarif"),
        (["--rcfile=absent"], "absent is not a file"),
        (["--python=absent"], "absent cannot be run"),
        (["--", "absent.py"], "absent.py is not a file"),
        (["--all", "--", "a.py"], "--all"),
        (["--", "--output=out"], "--format"),
        (["--", "--errors-only", "a"], "a is neither an option"),
        (["--", "--no-such-option"], "no-such-option"),
        (["--", "--version"], "stopped while reading its config"),
    ],
)
def test_wrong_usage_names_its_cause(repo, args, cause):
    repo.write({"a.py": ""})
    assert cause in repo.lint(*args, status=2).stderr


def test_a_folder_outside_a_repository_is_refused(tmp_path):
    assert "needs a git repository" in cli.run("lint", cwd=tmp_path, status=2).stderr


def test_a_huge_file_is_refused_unless_it_is_ignored(repo):
    repo.write({"huge.py": "A = 1\n" * 2_000_000})
    assert "huge.py is over the limit of 10 MB" in repo.lint(status=2).stderr
    repo.write({".pylintrc": QUIET_CONFIG + "ignore-paths=huge.py"})
    repo.lint(status=0)


def test_a_file_may_follow_a_flag_but_not_an_option_that_takes_one(repo):
    repo.write({"a.py": "import os\nprint(absent)\n", "b.py": "print(absent)\n"})
    assert repo.symbols("--", "--errors-only", "a.py") == [("a.py", "undefined-variable")]
    assert repo.symbols("--", "--ignore", "a.py") == [("b.py", "undefined-variable")]


def test_an_error_that_stops_every_worker_is_printed_once(repo):
    repo.write({"a.py": "", "b.py": ""})
    assert repo.lint("--jobs=2", "--", "stray", status=2).stderr.count("stray is neither") == 1


def test_an_environment_without_a_python_is_refused(repo):
    repo.write({".venv/pyvenv.cfg": "", "a.py": ""})
    assert ".venv has no working Python" in repo.lint(status=2).stderr


def test_the_advice_for_a_clone_of_one_branch_works(repo, tmp_path):
    repo.git("branch", "topic")
    repo.git("clone", "--single-branch", "--branch=topic", repo.root.as_uri(), tmp_path / "clone")
    stderr = repo.lint(cwd=tmp_path / "clone", status=2).stderr
    subprocess.run(["sh", "-c", stderr.split("`")[1]], cwd=tmp_path / "clone", check=True)
    assert "origin/main" in repo.lint(cwd=tmp_path / "clone", status=0).stderr


def test_dependents_catches_a_rename_that_breaks_an_unchanged_caller(repo):
    repo.commit({"old.py": "A = 1\n", "caller.py": "import old\nprint(old)\n", "z.py": "import os"})
    repo.git("mv", "old.py", "new.py")
    repo.lint(status=0)
    assert repo.symbols("--dependents") == [("caller.py", "import-error")]
    repo.write({"new.py": None})
    assert repo.symbols("--dependents") == [("caller.py", "import-error")]


def test_a_hook_in_a_linked_worktree_lints_only_what_changed(repo, tmp_path):
    repo.commit({"svc/old.py": UNUSED_IMPORT})
    linked, hook = tmp_path / "linked", repo.root / ".git/hooks/pre-commit"
    repo.git("worktree", "add", "-b", "topic", linked)
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ncd svc && '{cli.SCRIPTS / 'wheelyard'}' lint\n")
    hook.chmod(0o755)
    (linked / "svc/new.py").write_text(UNUSED_IMPORT)
    with pytest.raises(subprocess.CalledProcessError) as refused:
        cli.commit_all(linked)
    assert re.findall(r"(\w+\.py):1:0", refused.value.stderr) == ["new.py"]
