"""Fingerprint files and modules from the file system alone, without starting pylint.

A module's fingerprint covers every file that could provide it, in search order. So it changes when
the module is edited, added, removed or shadowed, whichever file astroid would choose.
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


class Fingerprint(NamedTuple):
    """A digest, and the latest time at which a file that it covers was written."""

    digest: bytes
    written_ns: int = 0

    @classmethod
    def of(cls, content: bytes, written_ns: int = 0) -> Self:
        return cls(hashlib.sha256(content).digest(), written_ns)


def combine(*parts: Fingerprint | str) -> Fingerprint:
    texts = [part for part in parts if isinstance(part, str)]
    nested = [part for part in parts if isinstance(part, Fingerprint)]
    content = ascii(texts).encode() + b"".join(part.digest for part in nested)
    return Fingerprint.of(content, max((part.written_ns for part in nested), default=0))


class Snapshot:
    """Reads each file and folder once, so take a new one after anything may have changed."""

    def __init__(self, plan: Plan) -> None:
        self.folder = Path(plan.search.folder)
        self._search = plan.search
        self._roots = tuple(dict.fromkeys(plan.search.roots + plan.search.sys_path))
        self._sources = plan.sources_by_module
        self.file = cache(self._read_file)
        self._module = cache(self._read_module)
        self._providers = cache(self._find_providers)
        self._listing = cache(_importable_entries)
        self.setup = combine(self.inputs(plan.setup), *map(self._packages, plan.search.sys_path))

    def inputs(self, inputs: Inputs) -> Fingerprint:
        return combine(*map(self._module, inputs.modules), *map(self.file, inputs.files))

    def _read_file(self, name: str) -> Fingerprint:
        path = self.folder / name
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                return combine(name, "folder")
            written = max(status.st_mtime_ns, status.st_ctime_ns)
            if status.st_size > _LARGE_BYTES and not name.endswith(PYTHON_SUFFIXES):
                return combine(name, f"{status.st_size} {written}", Fingerprint(b"", written))
            # Hash the content, because a new checkout has new times.
            return combine(name, Fingerprint.of(path.read_bytes(), written))
        except OSError:
            return combine(name, "unreadable")

    def _packages(self, entry: str) -> Fingerprint:
        names: list[str] = []
        with suppress(OSError):
            names = sorted(map(str, Path(entry).iterdir()))
        installed = (name for name in names if name.endswith(_INSTALLED_SUFFIXES))
        return combine(self.file(entry), *map(self.file, installed))

    def _find_providers(self, module: str) -> list[str]:
        package, _, name = module.rpartition(".")
        folders = self._providers(package) if package else self._roots
        found = [entry for folder in folders for entry in self._listing(folder).get(name, ())]
        if editable := self._search.editable.get(module):
            found += self._listing(str(Path(editable).parent)).get(Path(editable).stem, ())
        return found

    def _read_module(self, module: str) -> Fingerprint:
        providers = self._providers(module)
        inits = [init for path in providers for init in self._listing(path).get("__init__", ())]
        parts: list[Fingerprint | str] = [module, *map(self.file, providers + inits)]
        if package := module.rpartition(".")[0]:
            parts.append(self._module(package))
        else:  # isort looks here to classify an import as first-party.
            for folder in (self._search.folder, f"{self._search.folder}{os.sep}src"):
                parts += self._listing(folder).get(module, ())
        if source := self._sources.get(module):
            path = str(self.folder / source.path)
            if [path] != [file for file in providers + inits if file.endswith(IMPORTABLE_SUFFIXES)]:
                parts += ["linted", self.file(path)]
        return combine(*parts)


def _importable_entries(folder: str) -> dict[str, list[str]]:
    """Group a folder's entries by module name. If `folder` is a file, there are none."""
    entries = defaultdict(list)
    with suppress(OSError), os.scandir(folder) as scan:
        for entry in sorted(scan, key=lambda entry: entry.name):
            if entry.name.endswith(IMPORTABLE_SUFFIXES) or entry.is_dir():
                entries[entry.name.partition(".")[0]].append(entry.path)
    return entries
