"""Simulate the dynamic loader on a wheel's binaries, ignoring this machine's libraries."""

import posixpath
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel import install_paths


class Lookup(NamedTuple):
    """One search for a library that `binary` needs, made while loading `root`."""

    root: Binary
    binary: Binary
    library: str
    searched: tuple[str, ...]
    found: Binary | None


def scopes(binaries: Sequence[Binary]) -> list[list[Binary]]:
    """Each binary that is loaded by itself, then its libraries, in the order of symbol lookup."""
    lookups = load_all(binaries)
    found = {lookup.found for lookup in lookups}
    loaded = {one: [one] for one in binaries if one.is_extension or one not in found}
    for lookup in lookups:
        if lookup.found:
            loaded.setdefault(lookup.root, [lookup.root]).append(lookup.found)
    return list(loaded.values())


def load_all(binaries: Sequence[Binary]) -> list[Lookup]:
    """Load a library only as part of what needs it, since that may find its libraries for it."""
    by_path = {install_paths.path_of(binary.name): binary for binary in binaries}
    needed = {library for binary in binaries for library in binary.needed}
    lookups: list[Lookup] = []
    found: set[Binary | None] = set()
    for root in sorted(binaries, key=lambda binary: binary.file_name in needed):
        if root.is_extension or root not in found:
            for lookup in _load(root, by_path):
                lookups.append(lookup)
                found.add(lookup.found)
    return lookups


def _load(root: Binary, by_path: dict[str, Binary]) -> Iterator[Lookup]:
    loaded = {root.soname}
    queue: deque[tuple[Binary, tuple[str, ...]]] = deque([(root, ())])
    while queue:
        binary, inherited = queue.popleft()  # Breadth first, like glibc.
        folders = (install_paths.resolve_rpath(entry, binary.name) for entry in binary.rpaths)
        searched = tuple(folder for folder in folders if folder is not None)
        if not binary.has_runpath:
            searched = inherited = searched + inherited
        for library in (library for library in binary.needed if library not in loaded):
            paths = [posixpath.join(folder, library) for folder in searched]
            if "/" in library:
                paths = [install_paths.resolve_rpath(library, binary.name) or ""]
            if found := next((by_path[path] for path in paths if path in by_path), None):
                queue.append((found, inherited))
                loaded.add(found.soname)
            loaded.add(library)
            yield Lookup(root, binary, library, searched, found)
