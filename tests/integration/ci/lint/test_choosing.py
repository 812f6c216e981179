"""Which base, and which files."""

import json
import re
import shlex
import subprocess

import pytest

from support import cli
from support.linting import QUIET, Repo
from wheelyard.ci.lint import base, changes
from wheelyard.ci.lint.repository import Repository
from wheelyard.core.errors import UsageError

FAULTY = "import os\n"
ZEROS = "0" * 40


def changed(repo, chosen=None):
    repository = Repository(repo.root)
    return sorted(changes.changed(repository, base.choose(repository, chosen).commit))


def clone_of(repo, *options):
    cli.git(repo.root.parent, "clone", *options, repo.root.as_uri(), "clone")
    return Repo(repo.root.parent / "clone")


@pytest.fixture
def branched(repo):
    """On `topic`, with two commits of its own. `main` has moved on."""
    repo.commit({"old.py": ""})
    repo.git("switch", "-c", "topic")
    repo.commit({"first.py": ""})
    repo.commit({"second.py": "x"})
    repo.git("switch", "main")
    repo.commit({"theirs.py": "y"})
    repo.git("switch", "topic")
    return repo


@pytest.fixture
def event(tmp_path, monkeypatch):
    def receive(name, **payload):
        (tmp_path / "event.json").write_text(json.dumps(payload))
        monkeypatch.setenv("GITHUB_EVENT_NAME", name)
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))

    return receive


def test_committed_staged_unstaged_and_untracked_files_are_linted(repo):
    names = "kept", "edited", "gone", "removed", "before"
    repo.commit({f"{name}.py": f"import os  # {name}\n" for name in names} | {".gitignore": "ig*"})
    repo.git("switch", "-c", "topic")
    repo.commit({"committed.py": FAULTY, "gone.py": None, "notes.txt": FAULTY})
    repo.git("mv", "before.py", "after.py")
    repo.write({"staged.py": FAULTY})
    repo.git("add", "staged.py")
    odd = ["-dash.py", "[s]taged.py", 'quo"te\n.py', "très bien/é è.py"]
    repo.write(dict.fromkeys([*odd, "edited.py", "ignored.py", "env/lib/a.py"], FAULTY))
    repo.write({"removed.py": None, "env/pyvenv.cfg": ""})
    linted = {path for path, symbol in repo.symbols() if symbol == "unused-import"}
    assert linted == {*odd, "after.py", "committed.py", "edited.py", "staged.py"}


def test_no_change_is_a_success_that_starts_no_pylint(repo):
    repo.commit({"old.py": FAULTY, ".pylintrc": "not a config"})
    repo.write({"README": ""})
    done = repo.lint("--format=json", status=0, program="wheelyard")
    assert json.loads(done.stdout) == []
    assert "Nothing to lint" in done.stderr


def test_all_takes_the_tracked_files_and_names_take_their_place(repo):
    repo.commit({"old.py": FAULTY, "gone.py": FAULTY})
    repo.write({"untracked.py": FAULTY, "gone.py": None})
    assert repo.symbols("--all") == [("old.py", "unused-import")]
    words = "--", "untracked.py", "--ignore", "x.py", "--disable=W0404", "old.py"
    assert [path for path, _ in repo.symbols(*words)] == ["untracked.py", "old.py"]


def test_a_subfolder_lints_the_whole_project_with_paths_from_there(repo):
    repo.write(
        {
            "top.py": FAULTY,
            "deep/er/low.py": FAULTY,
            "tasks.py": "from wheelyard.tasks import namespace",
        }
    )
    repo.write({".gitignore": "tasks.py"})
    lines = repo.lint(cwd="deep", program="invoke").stdout.splitlines()
    assert [line.partition(": ")[0] for line in lines] == ["er/low.py:1:0", "../top.py:1:0"]


def test_a_subfolder_with_its_own_config_is_a_project(repo):
    config = "[tool.pylint.main]\r\ndisable = ['unused-import']\r\n"
    repo.write({"top.py": FAULTY, "own/pyproject.toml": config, "own/src/low.py": FAULTY})
    assert re.findall(r"(.*):1:0.*\((.*)\)", repo.lint(cwd="own/src").stdout) == [
        ("low.py", "missing-module-docstring")
    ]


def test_before_the_first_commit_every_file_is_new(tmp_path):
    repo = Repo(tmp_path / "new")
    repo.write({"staged.py": "", "untracked.py": ""})
    repo.git("add", "staged.py")
    assert changed(repo) == ["staged.py", "untracked.py"]


def test_the_base_is_where_the_branch_left_the_default_one(branched):
    assert changed(branched) == ["first.py", "second.py"]
    assert changed(branched, "HEAD~") == ["second.py"]
    branched.git("branch", "-m", "main", "develop")
    with pytest.raises(UsageError, match="default branch"):
        changed(branched)


def test_the_remotes_default_branch_comes_before_the_local_one(branched):
    branched.git("switch", "-c", "develop", "topic~")
    clone = clone_of(branched)
    clone.git("branch", "main", "origin/main")
    clone.git("switch", "topic")
    assert changed(clone) == ["second.py"]


@pytest.mark.parametrize("chosen", [[], ["--base=origin/main"]])
@pytest.mark.parametrize("branches", ["--single-branch", "--no-single-branch"])
def test_a_shallow_clone_says_how_to_fetch_the_base_and_that_works(branched, branches, chosen):
    branched.git("switch", "main")
    clone = clone_of(branched, "--depth=1", "--branch=topic", branches)
    advice = re.search("`git (fetch .*?)`", clone.lint(*chosen, status=2).stderr)[1]
    clone.git(*shlex.split(advice))
    assert changed(clone) == ["first.py", "second.py"]


def test_a_pull_request_starts_at_the_commit_that_it_was_merged_into(branched, event):
    stale = branched.git("rev-parse", "main~")
    branched.git("branch", "release", "main")
    clone = clone_of(branched)
    clone.git("switch", "--detach", "origin/release")
    clone.git("merge", "origin/topic", "-m", "Merge")
    event("pull_request", pull_request={"base": {"ref": "release", "sha": stale}}, before=stale)
    assert changed(clone) == ["first.py", "second.py"]
    event("merge_group", merge_group={"base_sha": clone.git("rev-parse", "origin/topic")})
    assert changed(clone) == ["theirs.py"]


def test_a_push_starts_where_its_branch_was(branched, event):
    event("push", ref="refs/heads/topic", before=branched.git("rev-parse", "HEAD~"))
    assert changed(branched) == ["second.py"]
    assert changed(branched, "main") == ["first.py", "second.py"]


@pytest.mark.parametrize("before", [ZEROS, "1" * 40])
def test_a_first_or_forced_push_never_lints_too_little(branched, event, before):
    hosted = {"default_branch": "main"}
    event("push", ref="refs/heads/topic", before=before, repository=hosted)
    assert changed(branched) == ["first.py", "second.py"]
    branched.git("switch", "main")
    event("push", ref="refs/heads/main", before=before)
    assert changed(branched) == ["old.py", "theirs.py"]


@pytest.mark.parametrize(
    ("words", "cause"),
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
        (["--", "--errors-only", "a"], "a is no option"),
        (["--", "--no-such-option"], "no-such-option"),
        (["--", "--version"], "stopped while reading its config"),
    ],
)
def test_wrong_usage_names_its_cause(repo, words, cause):
    repo.write({"a.py": ""})
    assert cause in repo.lint(*words, status=2).stderr


def test_outside_a_repository(tmp_path):
    assert "needs a git repository" in cli.run("lint", cwd=tmp_path, status=2).stderr


def test_a_huge_file_is_refused_unless_it_is_ignored(repo):
    repo.write({"huge.py": "A = 1\n" * 2_000_000})
    assert "huge.py is over the limit of 10 MB" in repo.lint(status=2).stderr
    repo.write({".pylintrc": QUIET + "ignore-paths=huge.py"})
    repo.lint(status=0)


def test_a_file_may_follow_a_flag_but_not_an_option_that_takes_one(repo):
    repo.write({"a.py": "import os\nprint(absent)\n", "b.py": "print(absent)\n"})
    assert repo.symbols("--", "--errors-only", "a.py") == [("a.py", "undefined-variable")]
    assert repo.symbols("--", "--ignore", "a.py") == [("b.py", "undefined-variable")]


def test_what_stops_every_worker_is_said_once(repo):
    repo.write({"a.py": "", "b.py": ""})
    assert repo.lint("--jobs=2", "--", "stray", status=2).stderr.count("stray is no option") == 1


def test_an_environment_that_lost_its_python_is_refused(repo):
    repo.write({".venv/pyvenv.cfg": "", "a.py": ""})
    assert ".venv has lost its Python" in repo.lint(status=2).stderr


def test_the_advice_for_a_clone_of_one_branch_works(repo, tmp_path):
    repo.git("branch", "topic")
    repo.git("clone", "--single-branch", "--branch=topic", repo.root.as_uri(), tmp_path / "clone")
    said = repo.lint(cwd=tmp_path / "clone", status=2).stderr
    subprocess.run(["sh", "-c", said.split("`")[1]], cwd=tmp_path / "clone", check=True)
    assert "origin/main" in repo.lint(cwd=tmp_path / "clone", status=0).stderr
