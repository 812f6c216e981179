"""A copy of the base commit's Python files, for pylint to read."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from wheelyard.ci.lint.repository import Repository
from wheelyard.ci.lint.snapshot import IMPORTABLE_SUFFIXES, combine

_SYMLINK, _SUBMODULE = "120000", "160000"


class _Part(NamedTuple):
    """The repository, or a submodule that has moved on since."""

    repository: Repository
    commit: str
    copied: Sequence[str]
    borrowed: Sequence[str]


@contextmanager
def of_commit(repository: Repository, commit: str, home: Path) -> Iterator[Path]:
    """It always lies at one place in `home`, so that cached findings outlive a new base."""
    parts = list(_parts(repository, commit))
    folder, stamp = home / "base tree" / repository.root.name, home / "base stamp"
    wanted = combine(*(word for part in parts for word in (part.commit, *part.borrowed))).digest
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "base lock"):
        if not (folder.is_dir() and stamp.is_file() and stamp.read_bytes() == wanted):
            stamp.unlink(missing_ok=True)
            for part in parts:
                place = folder / part.repository.root.relative_to(repository.root)
                _copy(part.repository, part.commit, part.copied, place)
                _link(part.repository, part.borrowed, place)
            stamp.write_bytes(wanted)
        yield folder


def _parts(repository: Repository, commit: str) -> Iterator[_Part]:
    tree = [entry.split("\t", 1) for entry in repository.fields("ls-tree", "-rz", commit)]
    copied = [
        path
        for mode, path in tree
        if mode.startswith(_SYMLINK) or path.endswith(IMPORTABLE_SUFFIXES)
    ]
    # Generated modules are in no commit, so the base borrows today's.
    ignored = repository.fields("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
    borrowed = [
        path
        for path in ignored
        if path.endswith(("/", *IMPORTABLE_SUFFIXES)) and "__pycache__" not in path
    ]
    moved_on: list[_Part] = []
    for mode, path in tree:
        if mode.startswith(_SUBMODULE):
            inner, then = Repository(repository.root / path), mode.split()[-1]
            if inner.root.is_dir() and inner.commit(then) and inner.commit("HEAD") != then:
                moved_on += _parts(inner, then)
            else:
                borrowed.append(path)
    yield _Part(repository, commit, copied, borrowed)
    yield from moved_on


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
