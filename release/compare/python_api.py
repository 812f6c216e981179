"""Compare the public Python names of two wheels, under the paths by which users reach them."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import griffe
import msgspec

from wheelyard.release.compare import parse_ahead
from wheelyard.release.compare.changes import Change, Findings, Kind, NotRun
from wheelyard.release.compare.contents import Modules
from wheelyard.release.compare.declared import UNDECLARED
from wheelyard.release.compare.namespace import (
    Namespace,
    is_private,
    is_test,
    names_in,
)
from wheelyard.release.compare.rules import is_excluded
from wheelyard.release.compare.walk import Walk

_NOT_RECORDED = "no import test recorded the names of these compiled modules"


def compare(
    own: tuple[Modules, Modules], installed: tuple[Modules, Modules], exclude: Sequence[str]
) -> Findings:
    """Each pair is old and new. `installed` adds the modules of the wheels that they require."""

    def counts(name: str) -> bool:
        return not (is_test(name) or is_excluded(name, exclude))

    before, after = (set(filter(counts, names_in(one))) for one in own)
    old, new = _with_shared_records(*installed)
    spaces = Namespace(old), Namespace(new)
    public = {name for name in before if not is_private(name)}
    removed = public - spaces[1].names
    added = {name for name in after - spaces[0].names if not is_private(name)}
    yield from (Change.of(Kind.MODULE_ADDED, one) for one in _outermost(added))
    with griffe.logger.disable(), _without_gc():
        _parse_ahead(spaces, before | after)
        walk = Walk(*spaces, exclude)
        for name in _outermost(removed):
            change = Change.of(Kind.MODULE_REMOVED, name)
            inner = (one for one in removed if f"{one}.".startswith(f"{name}."))
            yield (
                change if any(map(walk.declared.has_module, inner)) else change.in_doubt(UNDECLARED)
            )
        yield from walk.run(public - removed)
        for space, names in zip(spaces, (before, after), strict=True):
            for name in sorted(names):
                space.source(name)
        yield from _unreadable(spaces, exclude)
        yield from _compare_stubs(old, new, public - removed, exclude)
    for side, modules in zip(own, (old, new), strict=True):
        yield from _not_recorded(side, modules, before & after)


def _parse_ahead(spaces: tuple[Namespace, Namespace], names: set[str]) -> None:
    old, new = ([*filter(None, map(space.file_of, sorted(names)))] for space in spaces)
    parsed = parse_ahead.parse_all([*old, *new], spaces[1].names)
    for space, files in zip(spaces, (old, new), strict=True):
        space.parsed_ahead = {file: parsed[file] for file in files if file in parsed}


def _not_recorded(own: Modules, installed: Modules, compared: set[str]) -> Findings:
    for key in sorted(own.compiled.keys() - own.sources.keys() - own.stubs.keys()):
        name = key.removesuffix(".__init__")
        if installed.compiled[key] is None and name in compared:
            yield NotRun(name, _NOT_RECORDED)


def _outermost(modules: set[str]) -> list[str]:
    return [one for one in modules if one.rpartition(".")[0] not in modules]


@contextmanager
def _without_gc() -> Iterator[None]:
    """Syntax trees make millions of objects, and collecting among them doubles the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _with_shared_records(old: Modules, new: Modules) -> tuple[Modules, Modules]:
    """A stub has other names than its module, so it is not compared with a record."""
    shared = old.compiled.keys() & new.compiled.keys()
    lacking = {key: None for key in shared if None in (old.compiled[key], new.compiled[key])}
    first, second = (replace(one, compiled={**one.compiled, **lacking}) for one in (old, new))
    return first, second


def _compare_stubs(old: Modules, new: Modules, kept: set[str], exclude: Sequence[str]) -> Findings:
    """Compare again as a type checker would, where a stub hides source or recorded names."""
    before, after = ({key.removesuffix(".__init__") for key in one.stubs} for one in (old, new))
    with_source = {key.removesuffix(".__init__") for key in new.sources}
    yield from (Change.of(Kind.STUB_REMOVED, one) for one in kept & before - after - with_source)
    hiding = {
        key.removesuffix(".__init__")
        for one in (old, new)
        for key in one.stubs
        if key in one.sources or one.compiled.get(key) is not None
    }
    spaces = Namespace(old, prefer_stubs=True), Namespace(new, prefer_stubs=True)
    for found in Walk(*spaces, exclude).run(kept & hiding & before & after):
        if isinstance(found, Change):
            detail = "; ".join(filter(None, [found.detail, "in the stub"]))
            yield msgspec.structs.replace(found, detail=detail)
    for space, names in zip(spaces, (before, after), strict=True):
        for name in sorted(one for one in names & hiding if not is_test(one)):
            space.source(name)
    for change in _unreadable(spaces, exclude):  # The module itself has been compared.
        yield NotRun(change.subject, "these stubs cannot be parsed")


def _unreadable(spaces: tuple[Namespace, Namespace], exclude: Sequence[str]) -> Iterator[Change]:
    for space, side in zip(reversed(spaces), ("new", "old"), strict=True):
        for name, (path, cause) in space.unreadable.items():
            if not is_excluded(name, exclude):
                yield Change.of(Kind.UNREADABLE, path, f"in the {side} wheel, {cause}")
