"""Parse the modules of both wheels on all cores, and those that they share only once."""

import functools
import io
import pickle
import pkgutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import decode_source
from itertools import chain
from typing import Any, NamedTuple

import griffe

from wheelyard.core import cores, threads, workers
from wheelyard.release.compare import source as sources
from wheelyard.release.compare.source import Source

_BYTES_PER_WORKER = 2**20  # With less, starting a worker costs more than it saves.


class File(NamedTuple):
    """A module's name, and its path and content in the wheel."""

    name: str
    path: str
    content: bytes


class Parsed(NamedTuple):
    """A pickled `Source`, without its text. Unpickling is several times as fast as parsing."""

    pickled: bytes
    assumed: Mapping[str, bool]
    """Each module that the parser asked about, and whether the wheel has it."""

    def fits(self, modules: Collection[str]) -> bool:
        return all((name in modules) == exists for name, exists in self.assumed.items())

    def load(self, file: File, collection: griffe.ModulesCollection) -> Source:
        source: Source = _Unpickler(self.pickled, collection).load()
        source.text = decode_source(file.content)
        return source


class _Unpickler(pickle.Unpickler):
    """Puts a collection where the worker had an empty one."""

    def __init__(self, pickled: bytes, collection: griffe.ModulesCollection) -> None:
        super().__init__(io.BytesIO(pickled))
        self._collection = collection

    def find_class(self, module: str, name: str) -> Any:
        collection = self._collection  # A closure over `self` would be a reference cycle.
        return (lambda: collection) if name == _EmptyCollection.__name__ else _class(module, name)


@functools.cache
def _class(module: str, name: str) -> Any:
    return pkgutil.resolve_name(f"{module}:{name}")


class _EmptyCollection(griffe.ModulesCollection):
    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _EmptyCollection, ()


class _Questions(dict[str, bool]):
    """Answers `in` for a wheel's modules, and keeps each answer."""

    def __init__(self, modules: Collection[str]) -> None:
        super().__init__()
        self._modules = modules

    def __contains__(self, name: object) -> bool:
        return self.setdefault(str(name), name in self._modules)


def parse_all(files: Sequence[File], modules: Collection[str]) -> dict[File, Parsed]:
    """The caller parses what is left out: a small wheel's files, and those that have an error."""
    distinct = list(dict.fromkeys(files))
    size = sum(len(file.content) for file in distinct)
    count = min(cores.usable(), size // _BYTES_PER_WORKER)
    shares = [distinct[start::count] for start in range(count)]
    done = threads.parallel_map(lambda one: workers.call(_parse, one, modules), shares, count)
    pairs = zip(chain(*shares), chain(*done), strict=True)
    return {file: parsed for file, parsed in pairs if parsed}


def _parse(files: Sequence[File], modules: Collection[str]) -> list[Parsed | None]:
    with griffe.logger.disable():
        return [_parse_one(file, _Questions(modules)) for file in files]


def _parse_one(file: File, questions: _Questions) -> Parsed | None:
    with suppress(*sources.PARSE_ERRORS):
        source = sources.parse(*file, _EmptyCollection(), questions)
        return Parsed(pickle.dumps(replace(source, text="")), dict(questions))
    return None
