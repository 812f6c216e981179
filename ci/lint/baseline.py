"""Lint the same files as they were at the base, with the current config, for `--new-only`."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from wheelyard.ci.lint import new_findings
from wheelyard.ci.lint.analysis import Analyser, Analysis
from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.protocol import Finding, Source
from wheelyard.ci.lint.repository import Repository
from wheelyard.ci.lint.snapshot import IMPORTABLE_SUFFIXES, combine

_SYMLINK, _SUBMODULE = "120000", "160000"


class _Tree(NamedTuple):
    """The repository, or a submodule whose commit has changed since the base."""

    repository: Repository
    commit: str
    copied: Sequence[str]
    linked: Sequence[str]


def find_new_findings(analyser: Analyser, analysis: Analysis, base: str) -> Sequence[Finding]:
    invocation, sources, cached = analyser.invocation, analysis.plan.sources, analyser.cache_folder
    with (
        nullcontext(cached) if cached else tempfile.TemporaryDirectory() as parent,
        check_out(invocation.repository, base, Path(parent).resolve()) as checkout,
    ):
        if not (old_paths := _old_paths(invocation, sources, base, checkout)):
            return analysis.findings
        old_folder = checkout / invocation.folder.relative_to(invocation.repository.root)
        old_folder.mkdir(parents=True, exist_ok=True)
        old = replace(analyser, base_checkout=checkout).run(list(old_paths.values()))
        modules = {old_paths.get(source.path): source.module for source in sources}
        new_modules = {source.module: modules[source.path] for source in old.plan.sources}
        trees = new_findings.Trees(old_folder, invocation.folder, old_paths, new_modules)
        return new_findings.drop_old(analysis.findings, old.findings, trees)


def _old_paths(
    invocation: Invocation, sources: Sequence[Source], base: str, checkout: Path
) -> dict[str, str]:
    """Map each source's path to its path at the base, if the base has the file."""
    root = invocation.repository.root
    paths = (Path(os.path.normpath(invocation.folder / source.path)) for source in sources)
    files = [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]
    renames = invocation.repository.find_renames(base, files)
    return {
        invocation.relative(root / file): invocation.relative(root / old_file)
        for file in files
        if (checkout / (old_file := renames.get(file, file))).is_file()
    }


@contextmanager
def check_out(repository: Repository, commit: str, parent: Path) -> Iterator[Path]:
    """Check out the base's importable files, at a fixed path so that cached results outlive it."""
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
