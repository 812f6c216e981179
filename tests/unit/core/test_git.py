import os
import shutil

import pytest

from support.cli import commit_all
from support.projects import write_files
from wheelyard.core import git
from wheelyard.core.checkout import Checkout
from wheelyard.core.errors import UsageError


@pytest.mark.parametrize("in_repository", [True, False])
def test_a_folder_gives_what_git_does_not_ignore(tmp_path, in_repository):
    names = ["src/é b.py", "src/a.pyc", "src/deleted.py", "elsewhere.py"]
    write_files(tmp_path, dict.fromkeys(names, "") | {".gitignore": "*.pyc\r\n"})
    if in_repository:
        commit_all(tmp_path)
    (tmp_path / "src/deleted.py").unlink()
    (tmp_path / "src/new.py").touch()
    found = git.unignored_files(tmp_path, tmp_path / "src")
    assert [path.name for path in found] == ["new.py", "é b.py"]


def test_a_linked_folder_is_followed_unless_it_loops(tmp_path):
    write_files(tmp_path, {"src/a.py": "", "shared/b.py": ""})
    (tmp_path / "src/link").symlink_to("../shared")
    assert tmp_path / "src/link/b.py" in git.unignored_files(tmp_path, tmp_path / "src")
    (tmp_path / "src/loop").symlink_to(".")
    with pytest.raises(UsageError, match="links to a folder that holds it"):
        git.unignored_files(tmp_path, tmp_path / "src")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({".git/index": "garbage"}, "index"),
        ({".git/HEAD": "garbage"}, "not a git repository"),
        ({".git/config": "[broken"}, "bad config"),
        ({}, "dubious ownership"),
    ],
)
def test_a_repository_that_git_cannot_read_is_an_error(tmp_path, monkeypatch, damage, cause):
    write_files(tmp_path, {"a": ""})
    commit_all(tmp_path)
    write_files(tmp_path, damage)
    if not damage:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        for scope in ("GLOBAL", "SYSTEM"):
            monkeypatch.setenv(f"GIT_CONFIG_{scope}", os.devnull)
    with pytest.raises(UsageError, match=cause):
        Checkout.at_head(tmp_path).changes(tmp_path)


def test_git_that_succeeds_or_sees_no_repository_despite_damage_is_an_error(tmp_path):
    write_files(tmp_path, {"a": ""})
    commit_all(tmp_path)
    write_files(tmp_path, {".git/refs/tags/v9.0": ""})
    with pytest.raises(UsageError, match="broken ref"):
        git.output(tmp_path, "for-each-ref", "--points-at=HEAD", "refs/tags")
    shutil.rmtree(tmp_path / ".git/objects")
    with pytest.raises(UsageError, match="git cannot read"):
        Checkout.at_head(tmp_path)
