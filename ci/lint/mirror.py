"""A copy of the base commit's Python files, for pylint to read."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from wheelyard.ci.lint.repository import Repository
from wheelyard.ci.lint.snapshot import IMPORTABLE_SUFFIXES, combine

_SYMLINK, _SUBMODULE = "120000", "160000"


@contextmanager
def of_commit(repository: Repository, commit: str, home: Path) -> Iterator[Path]:
    """It always lies at one place in `home`, so that cached findings outlive a new base."""
    tree = [entry.split("\t", 1) for entry in repository.fields("ls-tree", "-rz", commit)]
    copied = [
        path
        for mode, path in tree
        if mode.startswith(_SYMLINK) or path.endswith(IMPORTABLE_SUFFIXES)
    ]
    # Generated modules and submodules are in no commit, so the base borrows today's.
    ignored = repository.fields("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
    borrowed = [path for mode, path in tree if mode.startswith(_SUBMODULE)] + [
        path
        for path in ignored
        if path.endswith(("/", *IMPORTABLE_SUFFIXES)) and "__pycache__" not in path
    ]
    folder, stamp = home / "base tree" / repository.root.name, home / "base stamp"
    wanted = combine(commit, *borrowed).digest
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "base lock"):
        if not (folder.is_dir() and stamp.is_file() and stamp.read_bytes() == wanted):
            stamp.unlink(missing_ok=True)
            _copy(repository, commit, copied, folder)
            _link(repository, borrowed, folder)
            stamp.write_bytes(wanted)
        yield folder


def _copy(repository: Repository, commit: str, paths: Sequence[str], folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        repository.fields("read-tree", commit, index=index)
        check_out = "checkout-index", "-z", "--stdin", f"--prefix={folder}/"
        repository.fields(*check_out, paths=paths, index=index)


def _link(repository: Repository, paths: Sequence[str], folder: Path) -> None:
    for path in paths:
        link = folder / path
        if link.parent.resolve() == link.parent and not (link.is_symlink() or link.exists()):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(repository.root / path)
