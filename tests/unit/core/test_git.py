import pytest

from support.cli import commit_all
from support.projects import write_files
from wheelyard.core import files, git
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


def test_a_commit_is_dirty_after_an_edit_but_not_after_output(tmp_path):
    write_files(tmp_path, {"a": ""})
    assert git.commit_of(tmp_path) is None
    head = commit_all(tmp_path)
    files.make_output_folder(tmp_path / "dist")
    (tmp_path / "dist/a.whl").touch()
    assert git.commit_of(tmp_path) == head
    (tmp_path / "a").write_text("edited")
    assert git.commit_of(tmp_path) == f"{head}-dirty"
