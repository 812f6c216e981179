"""Choosing the base, checking it out, and listing the files that differ from it."""

import json
import re
import shlex

import pytest

from support import cli
from support.linting import Repo
from wheelyard.ci.lint import base, baseline
from wheelyard.ci.lint.repository import Repository
from wheelyard.core.errors import UsageError

ZEROS = "0" * 40


def changed(repo, requested=None):
    repository = Repository(repo.root)
    return sorted(repository.changed_files(base.choose(repository, requested).commit))


def clone_of(repo, *options):
    cli.git(repo.root.parent, "clone", *options, repo.root.as_uri(), "clone")
    return Repo(repo.root.parent / "clone")


@pytest.fixture
def branched(repo):
    """A repository on `topic`, which has two commits of its own. `main` has one too."""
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


@pytest.mark.parametrize("requested", [None, "origin/main"])
@pytest.mark.parametrize("branches", ["--single-branch", "--no-single-branch"])
def test_a_shallow_clone_says_how_to_fetch_the_base_and_that_works(branched, branches, requested):
    branched.git("switch", "main")
    clone = clone_of(branched, "--depth=1", "--branch=topic", branches)
    with pytest.raises(UsageError) as refused:
        changed(clone, requested)
    clone.git(*shlex.split(re.search("`git (fetch .*?)`", refused.value.advice)[1]))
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
    repository = {"default_branch": "main"}
    event("push", ref="refs/heads/topic", before=before, repository=repository)
    assert changed(branched) == ["first.py", "second.py"]
    branched.git("switch", "main")
    event("push", ref="refs/heads/main", before=before)
    assert changed(branched) == ["old.py", "theirs.py"]


def test_the_first_push_of_the_default_branch_needs_no_ref_to_it(repo, event):
    repo.commit({"a.py": ""})
    repo.git("switch", "--detach")
    repo.git("branch", "--delete", "main")
    event("push", ref="refs/heads/main", before=ZEROS, repository={"default_branch": "main"})
    assert changed(repo) == ["a.py"]


def test_only_the_untracked_files_of_a_virtual_environment_are_skipped(repo):
    repo.write({"env/pyvenv.cfg": "", "env/staged.py": "", "env/untracked.py": ""})
    repo.git("add", "env/staged.py")
    assert changed(repo) == ["env/staged.py"]


def test_an_unstaged_rename_is_found_without_touching_the_index(repo):
    repo.commit({"old.py": "A = 1\n"})
    repo.write({"old.py": None, "new.py": "A = 1\n"})
    assert Repository(repo.root).find_renames("HEAD", ["new.py"]) == {"new.py": "old.py"}
    assert "?? new.py" in repo.git("status", "--porcelain")


def test_the_base_checkout_writes_nothing_through_a_committed_symlink(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (repo.root / "out").symlink_to(tmp_path / "outside")
    repo.commit({".gitignore": "generated.py\n"})
    (repo.root / "out").unlink()
    repo.write({"out/generated.py": "", "out/kept.py": "", "generated.py": ""})
    with baseline.check_out(Repository(repo.root), "HEAD", tmp_path / "base") as checkout:
        assert (checkout / "generated.py").is_symlink()
    assert list((tmp_path / "outside").iterdir()) == []
