"""Digests of what results rest on, taken from the file system alone.

A module's digest covers every file that could provide it, in the order in which they would be
tried. So it changes when a module is edited, appears, vanishes or is shadowed, and nothing here
has to know which of them astroid would choose.
"""

import hashlib
import os
import stat
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from wheelyard.ci.lint.protocol import PYTHON_SUFFIXES, Inputs, Plan

IMPORTABLE_SUFFIXES = (*PYTHON_SUFFIXES, ".pyc", ".so", ".pyd")
_INSTALLED_SUFFIXES = (".dist-info", ".egg-info", ".egg-link", ".pth")
_LARGE_BYTES = 1 << 20


class State(NamedTuple):
    """A digest, and when any of the files behind it was last written."""

    digest: bytes
    written_ns: int = 0

    @classmethod
    def of(cls, content: bytes, written_ns: int = 0) -> Self:
        return cls(hashlib.sha256(content).digest(), written_ns)


def combine(*parts: State | str) -> State:
    states = [part for part in parts if isinstance(part, State)]
    words = [part for part in parts if isinstance(part, str)]
    digest = hashlib.sha256(b"".join([ascii(words).encode(), *(state.digest for state in states)]))
    return State(digest.digest(), max((state.written_ns for state in states), default=0))


class Snapshot:
    """Reads each file and folder once, so take a new one after anything may have changed."""

    def __init__(self, plan: Plan) -> None:
        self.folder = Path(plan.search.folder)
        self._search = plan.search
        self._roots = tuple(dict.fromkeys(plan.search.roots + plan.search.environment))
        self._owners = plan.owners
        self.file = cache(self._file)
        self._module = cache(self._read_module)
        self._providers = cache(self._find_providers)
        self._listing = cache(_importable_entries)
        self.setup = combine(self.of(plan.setup), *map(self._installed, plan.search.environment))

    def of(self, inputs: Inputs) -> State:
        return combine(*map(self._module, inputs.modules), *map(self.file, inputs.files))

    def _file(self, name: str) -> State:
        path = self.folder / name
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                return combine(name, "folder")
            written = max(status.st_mtime_ns, status.st_ctime_ns)
            if status.st_size > _LARGE_BYTES and not name.endswith(PYTHON_SUFFIXES):
                return combine(name, f"{status.st_size} {written}", State(b"", written))
            # By content, because a new checkout has new times.
            return combine(name, State.of(path.read_bytes(), written))
        except OSError:
            return combine(name, "unreadable")

    def _installed(self, entry: str) -> State:
        names: list[str] = []
        with suppress(OSError):
            names = sorted(map(str, Path(entry).iterdir()))
        installed = (name for name in names if name.endswith(_INSTALLED_SUFFIXES))
        return combine(self.file(entry), *map(self.file, installed))

    def _find_providers(self, module: str) -> list[str]:
        package, _, name = module.rpartition(".")
        folders = self._providers(package) if package else self._roots
        found = [entry for folder in folders for entry in self._listing(folder).get(name, ())]
        if placed := self._search.editable.get(module):
            found += self._listing(str(Path(placed).parent)).get(Path(placed).stem, ())
        return found

    def _read_module(self, module: str) -> State:
        providers = self._providers(module)
        inits = [init for path in providers for init in self._listing(path).get("__init__", ())]
        parts: list[State | str] = [module, *map(self.file, providers + inits)]
        if package := module.rpartition(".")[0]:
            parts.append(self._module(package))
        else:  # isort looks here to tell the project's own imports from others.
            for folder in (self._search.folder, f"{self._search.folder}{os.sep}src"):
                parts += self._listing(folder).get(module, ())
        if owner := self._owners.get(module):
            path = str(self.folder / owner.path)
            if [path] != [file for file in providers + inits if file.endswith(IMPORTABLE_SUFFIXES)]:
                parts += ["linted", self.file(path)]
        return combine(*parts)


def _importable_entries(folder: str) -> dict[str, list[str]]:
    """By module name. A file has none."""
    entries = defaultdict(list)
    with suppress(OSError), os.scandir(folder) as scan:
        for entry in sorted(scan, key=lambda entry: entry.name):
            if entry.name.endswith(IMPORTABLE_SUFFIXES) or entry.is_dir():
                entries[entry.name.partition(".")[0]].append(entry.path)
    return entries
