"""Follows a wheel's binaries as the loader would, with no look at this machine's libraries."""

import posixpath
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel import install_paths


class Unmet(NamedTuple):
    """A needed library that the loader does not find in the wheel."""

    binary: Binary
    library: str
    searched: tuple[str, ...]
    first: Binary
    """Loading began with this one."""


@dataclass
class Outcome:
    """Of loading each binary."""

    unmet: list[Unmet] = field(default_factory=list)
    found: set[Binary] = field(default_factory=set)
    """The libraries that some binary's search path leads to."""


def load_all(binaries: Sequence[Binary]) -> Outcome:
    """A library is judged as part of what loads it, since that may have found its libraries."""
    by_path = {install_paths.path_of(binary.name): binary for binary in binaries}
    needed = {library for binary in binaries for library in binary.needed}
    outcome = Outcome()
    for first in sorted(binaries, key=lambda binary: binary.file_name in needed):
        if first.is_extension or first not in outcome.found:
            _load(first, by_path, outcome)
    return outcome


def _load(first: Binary, by_path: dict[str, Binary], outcome: Outcome) -> None:
    loaded = {first.soname}
    waiting: deque[tuple[Binary, tuple[str, ...]]] = deque([(first, ())])
    while waiting:
        binary, inherited = waiting.popleft()  # Breadth first, as glibc goes.
        folders = (install_paths.follow(entry, binary.name) for entry in binary.search_paths)
        own = tuple(folder for folder in folders if folder is not None)
        passed_on = own + inherited if binary.passes_paths_on else inherited
        searched = passed_on if binary.passes_paths_on else own
        for library in (library for library in binary.needed if library not in loaded):
            paths = [posixpath.join(folder, library) for folder in searched]
            if "/" in library:
                paths = [install_paths.follow(library, binary.name) or ""]
            if found := next((by_path[path] for path in paths if path in by_path), None):
                waiting.append((found, passed_on))
                outcome.found.add(found)
                loaded.add(found.soname)
            else:
                outcome.unmet.append(Unmet(binary, library, searched, first))
            loaded.add(library)
