"""Check out the base commit's importable files, for pylint to read."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from wheelyard.ci.lint.repository import Repository
from wheelyard.ci.lint.snapshot import IMPORTABLE_SUFFIXES, combine

_SYMLINK, _SUBMODULE = "120000", "160000"


class _Tree(NamedTuple):
    """The repository, or a submodule whose commit has changed since the base."""

    repository: Repository
    commit: str
    copied: Sequence[str]
    linked: Sequence[str]


@contextmanager
def check_out(repository: Repository, commit: str, parent: Path) -> Iterator[Path]:
    """Yield the checkout. Its path in `parent` is fixed, so cached results outlive a new base."""
    trees = list(_list_trees(repository, commit))
    folder, stamp = parent / "base tree" / repository.root.name, parent / "base stamp"
    digest = combine(*(part for tree in trees for part in (tree.commit, *tree.linked))).digest
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / "base lock"):
        if not (folder.is_dir() and stamp.is_file() and stamp.read_bytes() == digest):
            stamp.unlink(missing_ok=True)
            for tree in trees:
                _write_tree(tree, folder / tree.repository.root.relative_to(repository.root))
            stamp.write_bytes(digest)
        yield folder


def _list_trees(repository: Repository, commit: str) -> Iterator[_Tree]:
    # Generated modules are in no commit, so the base links to the working tree's.
    ignored = repository.run("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
    importable = (path for path in ignored if path.endswith(("/", *IMPORTABLE_SUFFIXES)))
    linked = [path for path in importable if "__pycache__" not in path]
    copied: list[str] = []
    submodules: list[_Tree] = []
    for entry in repository.run("ls-tree", "-rz", commit):
        header, path = entry.split("\t", 1)
        mode, _, pinned = header.split()
        if mode == _SYMLINK or path.endswith(IMPORTABLE_SUFFIXES):
            copied.append(path)
        if mode == _SUBMODULE:
            inner = Repository(repository.root / path)
            is_fetched = inner.root.is_dir() and inner.find_commit(pinned)
            if is_fetched and inner.find_commit("HEAD") != pinned:
                submodules += _list_trees(inner, pinned)
            else:
                linked.append(path)
    yield _Tree(repository, commit, copied, linked)
    yield from submodules


def _write_tree(tree: _Tree, folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    with tree.repository.temporary_index(tree.commit) as index:
        command = "checkout-index", "-z", "--stdin", f"--prefix={folder}/"
        tree.repository.run(*command, paths=tree.copied, index=index)
    for path in tree.linked:
        link = folder / path
        if link.parent.resolve() == link.parent and not (link.is_symlink() or link.exists()):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(tree.repository.root / path)
