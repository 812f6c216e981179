import hashlib

import pytest

from support.cli import commit_all, git
from support.projects import write_files
from wheelyard.core import files
from wheelyard.core.checkout import Checkout, Difference

NAME = "src/é b.txt"
POINTER = (
    "version https://git-lfs.github.com/spec/v1\n"
    f"oid sha256:{hashlib.sha256(b'data').hexdigest()}\nsize 4\n"
)


@pytest.fixture
def root(tmp_path):
    write_files(tmp_path / "repo", {NAME: "one\n"})
    commit_all(tmp_path / "repo")
    return tmp_path / "repo"


def changes(root):
    found = Checkout.at_head(root).changes(root)
    return {str(path.relative_to(root)): difference for path, difference in found.items()}


def test_output_is_no_change_and_a_folder_without_a_commit_is_no_checkout(root, tmp_path):
    files.make_output_folder(root / "dist")
    (root / "dist/a.whl").touch()
    assert (changes(root), Checkout.at_head(tmp_path)) == ({}, None)


@pytest.mark.parametrize("flag", ["--no-skip-worktree", "--skip-worktree", "--assume-unchanged"])
def test_no_index_flag_hides_an_edit(root, flag):
    git(root, "update-index", flag, NAME)
    assert changes(root) == {}
    write_files(root, {NAME: "two\n"})
    assert changes(root) == {NAME: Difference.EDITED}


def test_no_setting_hides_an_untracked_file(root):
    git(root, "config", "status.showUntrackedFiles", "no")
    write_files(root, {"new/.env": ""})
    (root / NAME).unlink()
    assert changes(root) == {"new/.env": Difference.UNTRACKED, NAME: Difference.DELETED}


def test_a_change_that_is_only_staged_is_none(root):
    git(root, "rm", "--cached", NAME)
    assert changes(root) == {}


def test_a_replaced_object_is_not_the_commit(root):
    original = git(root, "rev-parse", "HEAD").strip()
    write_files(root, {NAME: "two\n"})
    git(root, "replace", original, commit_all(root))
    git(root, "reset", "--soft", original)
    assert changes(root) == {NAME: Difference.EDITED}


@pytest.mark.parametrize("ignore", ["dirty", "all"])
def test_a_submodule_is_compared_whatever_it_is_told_to_ignore(root, tmp_path, ignore):
    write_files(tmp_path / "library", {"a.h": ""})
    commit_all(tmp_path / "library")
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor")
    git(root, "config", "--file=.gitmodules", "submodule.vendor.ignore", ignore)
    git(root, "add", ".gitmodules")
    git(root, "commit", "--message=Add")
    assert changes(root) == {}
    git(root / "vendor", "update-index", "--skip-worktree", "a.h")
    write_files(root, {"vendor/a.h": "1", "vendor/b.h": ""})
    assert changes(root) == {"vendor/a.h": Difference.EDITED, "vendor/b.h": Difference.UNTRACKED}
    commit_all(root / "vendor")
    assert changes(root)["vendor"] == Difference.MOVED
    git(root, "submodule", "deinit", "--force", "vendor")
    assert (changes(root), Checkout.at_head(root).absent) == ({}, {root / "vendor"})


@pytest.mark.parametrize(
    ("attributes", "settings", "difference"),
    [
        ("", {"core.autocrlf": "true"}, Difference.LINE_ENDINGS),
        ("*.txt text eol=crlf", {}, None),
        (
            "*.txt filter=local",
            {"filter.local.smudge": "sed s/one/token/", "filter.local.clean": "sed s/token/one/"},
            Difference.FILTERED,
        ),
    ],
)
def test_only_the_commits_own_conversions_count(root, attributes, settings, difference):
    write_files(root, {".gitattributes": attributes + "\n"})
    commit_all(root)
    for setting in settings.items():
        git(root, "config", *setting)
    (root / NAME).unlink()
    git(root, "checkout", NAME)
    assert (root / NAME).read_bytes() != b"one\n"
    assert Checkout.at_head(root).compare(root / NAME) == difference


def test_the_executable_bit_counts_where_git_ignores_it(root):
    git(root, "config", "core.fileMode", "false")
    (root / NAME).chmod(0o755)
    assert Checkout.at_head(root).compare(root / NAME) == Difference.MODE


@pytest.mark.parametrize(
    ("content", "difference"),
    [(POINTER, Difference.LFS_POINTER), ("data", None), ("else", Difference.EDITED)],
)
def test_an_lfs_file_must_have_the_data_of_its_pointer(root, content, difference):
    write_files(root, {NAME: POINTER})
    commit_all(root)
    write_files(root, {NAME: content})
    assert Checkout.at_head(root).compare(root / NAME) == difference
