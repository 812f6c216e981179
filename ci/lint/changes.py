"""Which Python files differ from a base. Paths are relative to the repository's root."""

import tempfile
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from wheelyard.ci.lint.protocol import PYTHON_SUFFIXES
from wheelyard.ci.lint.repository import Repository


def tracked(repository: Repository) -> set[str]:
    return _python(repository.fields("ls-files", "-z"))


def changed(repository: Repository, base: str | None) -> set[str]:
    """Committed, staged, unstaged or untracked. Deleted files, and renamed ones' old names, too."""
    if base:
        committed = repository.fields("diff-tree", "-r", "-z", "--name-only", base, "HEAD")
    else:
        committed = repository.fields("ls-files", "-z")
    status = repository.fields(
        "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"
    )

    @cache
    def in_environment(folder: Path) -> bool:
        """Before Python 3.13, a virtual environment does not make git ignore it."""
        is_one = (repository.root / folder / "pyvenv.cfg").is_file()
        return bool(folder.name) and (is_one or in_environment(folder.parent))

    pending = (
        entry[3:]
        for entry in _python(status)
        if not (entry.startswith("??") and in_environment(Path(entry[3:]).parent))
    )
    return _python(committed).union(pending)


def earlier_names(repository: Repository, base: str, files: Collection[str]) -> dict[str, str]:
    """Of the `files` that were renamed, whether or not git was told."""
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        repository.fields("read-tree", base, index=index)
        add = "add", "--force", "--sparse", "--intent-to-add", "--pathspec-from-file=-"
        repository.fields(*add, "--pathspec-file-nul", paths=files, index=index)
        compare = "diff-index", "-z", "--name-status", "--find-renames", "--diff-filter=R", base
        renames = repository.fields(*compare, index=index)
    return dict(zip(renames[2::3], renames[1::3], strict=True))


def _python(names: Iterable[str]) -> set[str]:
    return {name for name in names if name.endswith(PYTHON_SUFFIXES)}
