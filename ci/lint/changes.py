"""List the Python files that differ from a base. Paths are relative to the repository's root."""

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from wheelyard.ci.lint.protocol import PYTHON_SUFFIXES
from wheelyard.ci.lint.repository import Repository


def tracked_files(repository: Repository) -> set[str]:
    return _only_python(repository.run("ls-files", "-z"))


def changed_files(repository: Repository, base: str | None) -> set[str]:
    """List committed, staged, unstaged and untracked changes, with deleted files and old names."""
    if base:
        changed = repository.run("diff-tree", "-r", "-z", "--name-only", base, "HEAD")
    else:
        changed = repository.run("ls-files", "-z")

    @cache
    def in_venv(folder: Path) -> bool:
        """Before Python 3.13, git does not ignore a virtual environment by default."""
        is_venv = (repository.root / folder / "pyvenv.cfg").is_file()
        return bool(folder.name) and (is_venv or in_venv(folder.parent))

    status = repository.run("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    for entry in _only_python(status):
        if not (entry.startswith("??") and in_venv(Path(entry[3:]).parent)):
            changed.append(entry[3:])
    return _only_python(changed)


def find_renames(repository: Repository, base: str, files: Collection[str]) -> dict[str, str]:
    """Map each renamed one of `files` to its name at the base, even if it is not staged."""
    with repository.temporary_index(base) as index:
        add = "add", "--force", "--sparse", "--intent-to-add", "--pathspec-from-file=-"
        repository.run(*add, "--pathspec-file-nul", paths=files, index=index)
        diff = "diff-index", "-z", "--name-status", "--find-renames", "--diff-filter=R", base
        renames = repository.run(*diff, index=index)
    return dict(zip(renames[2::3], renames[1::3], strict=True))


def _only_python(names: Iterable[str]) -> set[str]:
    return {name for name in names if name.endswith(PYTHON_SUFFIXES)}
