"""Compare the public Python names of two wheels, under the paths by which users reach them."""

import gc
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import griffe
import msgspec

from wheelyard.release.compare import signatures
from wheelyard.release.compare.changes import Change, Findings, Kind, NotRun
from wheelyard.release.compare.classes import Hierarchy
from wheelyard.release.compare.contents import Modules
from wheelyard.release.compare.namespace import (
    RECORDED,
    Found,
    Namespace,
    is_private,
    is_test,
    names_in,
)
from wheelyard.release.compare.rules import is_excluded

_COMPATIBLE = (("function", "class"), ("value", "property"), ("property", "value"))
_UNSET = ("None", "...")
_AT_RUN_TIME = "no longer defined, but may be supplied at run time"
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
    for kind, names in ((Kind.MODULE_REMOVED, removed), (Kind.MODULE_ADDED, added)):
        yield from (Change.of(kind, one) for one in names if one.rpartition(".")[0] not in names)
    with griffe.logger.disable(), _without_gc():
        yield from _Walk(*spaces, exclude).run(public - removed)
        for space, names in zip(spaces, (before, after), strict=True):
            for name in sorted(names):
                space.source(name)
        yield from _unreadable(spaces, exclude)
        yield from _compare_stubs(old, new, public - removed, exclude)
    for side, modules in zip(own, (old, new), strict=True):
        for key in sorted(side.compiled.keys() - side.sources.keys() - side.stubs.keys()):
            name = key.removesuffix(".__init__")
            if modules.compiled[key] is None and name in before & after:
                yield NotRun(name, _NOT_RECORDED)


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
    for found in _Walk(*spaces, exclude).run(kept & hiding & before & after):
        if isinstance(found, Change):
            detail = "; ".join(filter(None, [found.detail, "in the stub"]))
            yield msgspec.structs.replace(found, detail=detail)
    for space, names in zip(spaces, (before, after), strict=True):
        for name in sorted(one for one in names & hiding if not is_test(one)):
            space.source(name)
    yield from _unreadable(spaces, exclude)


def _unreadable(spaces: tuple[Namespace, Namespace], exclude: Sequence[str]) -> Findings:
    for space, side in zip(reversed(spaces), ("new", "old"), strict=True):
        for name, (path, cause) in space.unreadable.items():
            if not is_excluded(name, exclude):
                yield Change.of(Kind.UNREADABLE, path, f"in the {side} wheel, {cause}")


class _Walk:
    """Goes breadth first, so that a definition is reported once, under its shortest path."""

    def __init__(self, old: Namespace, new: Namespace, exclude: Sequence[str]) -> None:
        self._old, self._new, self._exclude = old, new, exclude
        self._hierarchy = cache(Hierarchy.of)
        self._waiting: deque[tuple[str, Found, Found]] = deque()
        self._inherited: deque[tuple[str, Found, Found]] = deque()
        self._seen: set[tuple[int, int]] = set()
        self._members: dict[tuple[Kind, int], list[tuple[Hierarchy, Change]]] = {}

    def run(self, modules: set[str]) -> Findings:
        for name in sorted(modules, key=lambda name: (name.count("."), name)):
            self._waiting.append(
                (name, self._old.source(name).module, self._new.source(name).module)
            )
        while queue := self._waiting or self._inherited:
            path, old, new = queue.popleft()
            if isinstance(old, str) or isinstance(new, str) or is_excluded(path, self._exclude):
                continue
            if (id(old), id(new)) not in self._seen:
                self._seen.add((id(old), id(new)))
                yield from self._compare(path, old, new)
        for found in self._members.values():  # What a public base reports, its heirs do not.
            owners = {owner.own[0] for owner, _ in found}
            yield from (change for owner, change in found if owners.isdisjoint(owner.own[1:]))

    def _compare(self, path: str, old: griffe.Object, new: griffe.Object) -> Findings:
        was, now = _kind_of(old), _kind_of(new)
        if was and now and was != now and (was, now) not in _COMPATIBLE:
            yield Change.of(Kind.KIND_CHANGED, path, f"{was} -> {now}")
        elif isinstance(old, griffe.Module) and isinstance(new, griffe.Module):
            yield from self._compare_modules(path, old, new)
        elif isinstance(old, griffe.Class) and isinstance(new, griffe.Class):
            yield from self._compare_classes(path, old, new)
        elif was == "property" and "writable" in old.labels - new.labels and now == was:
            yield Change.of(Kind.KIND_CHANGED, path, "property -> read-only property")
        first, second = self._callable(old, self._old), self._callable(new, self._new)
        if first and second:
            yield from signatures.compare(path, first, second, (self._old, self._new))

    def _callable(self, found: griffe.Object, space: Namespace) -> griffe.Function | None:
        if isinstance(found, griffe.Class):
            return self._hierarchy(found, space).constructor
        return found if isinstance(found, griffe.Function) else None

    def _compare_modules(self, path: str, old: griffe.Module, new: griffe.Module) -> Findings:
        before, after = self._old.source(old.path), self._new.source(new.path)
        old_names, new_names = self._old.public_names(before), self._new.public_names(after)
        old_exports, new_exports = self._old.exports(before), self._new.exports(after)
        unexported = old_exports - new_exports if old_exports and new_exports is not None else set()
        for name in sorted(old_names):
            subject = f"{path}.{name}"
            first, second = self._old.member(old, name), self._new.member(new, name)
            is_submodule = isinstance(first, griffe.Module) and first.path == subject
            if first is None or is_submodule or is_excluded(subject, self._exclude):
                continue
            # A name under TYPE_CHECKING is not bound, which matters only if it was.
            was_bound = name not in old.members or old.members[name].runtime
            is_bound = name in new.members and (new.members[name].runtime or not was_bound)
            if name in after.supplied and not is_bound:
                continue
            if second is not None and (is_bound or f"{new.path}.{name}" in self._new.names):
                self._waiting.append((subject, first, second))
                if name in unexported:
                    yield Change.of(Kind.NAME_UNEXPORTED, subject)
            elif second is None or not after.may_supply(name):
                yield Change.of(Kind.NAME_REMOVED, subject)
            elif name in new.members:
                self._waiting.append((subject, first, second))
            elif name in old.members and new.path not in self._new.unreadable:
                yield NotRun(subject, _AT_RUN_TIME)
        if "__getattr__" in old.members and "__getattr__" not in new.members:
            yield NotRun(path, "their `__getattr__` is gone, and may have supplied more names")
        for name in new_names - old_names - old.members.keys():
            subject = f"{path}.{name}"
            is_new = subject not in self._new.names and not before.may_supply(name)
            if is_new and not is_excluded(subject, self._exclude):
                yield Change.of(Kind.NAME_ADDED, subject)

    def _compare_classes(self, path: str, old: griffe.Class, new: griffe.Class) -> Findings:
        before, after = self._hierarchy(old, self._old), self._hierarchy(new, self._new)
        if not after.is_recorded:
            yield from self._compare_bases(path, before, after)
        is_open = bool(after.unknown - before.unknown) or "__getattr__" in after.members
        for name in sorted(before.public_names):
            subject, member = f"{path}.{name}", before.members[name]
            if is_excluded(subject, self._exclude):
                continue
            if name in after.members:
                first, second = self._old.follow(member), self._new.follow(after.members[name])
                if first is not None and second is not None:
                    queue = self._waiting if name in old.members else self._inherited
                    queue.append((subject, first, second))
            elif after.has(name):
                continue
            elif is_open or (after.is_recorded and name.startswith("__")):
                yield NotRun(subject, _AT_RUN_TIME)
            else:
                self._note(Kind.NAME_REMOVED, subject, member, before)
        for name in after.public_names:
            if not (before.has(name) or is_excluded(f"{path}.{name}", self._exclude)):
                self._note(Kind.NAME_ADDED, f"{path}.{name}", after.members[name], after)

    def _compare_bases(self, path: str, before: Hierarchy, after: Hierarchy) -> Findings:
        # A base that was renamed is still there if its old name leads to it.
        renamed = {one.name for one in before.own if self._new.find(one.path) in after.own}
        dynamic = {one.name for one in before.own if self._is_dynamic(one)}
        for base in sorted(before.ancestors - after.ancestors - renamed - {after.own[0].name}):
            if base in dynamic:
                yield NotRun(f"{path}({base})", _AT_RUN_TIME)
            else:
                yield Change.of(Kind.BASE_REMOVED, f"{path}({base})")

    def _is_dynamic(self, old: griffe.Class) -> bool:
        """Whether only `__getattr__` supplies it now, as for a deprecated class."""
        if old.module.path not in self._new.names:
            return False
        source = self._new.source(old.module.path)
        return old.name not in source.module.members and source.may_supply(old.name)

    def _note(
        self, kind: Kind, subject: str, member: griffe.Object | griffe.Alias, owner: Hierarchy
    ) -> None:
        noted = self._members.setdefault((kind, id(member)), [])
        noted.append((owner, Change.of(kind, subject)))


def _kind_of(found: griffe.Object) -> str | None:
    """None if it may be anything, such as the result of a call or of a decorator."""
    if RECORDED in found.labels:
        return None
    if isinstance(found, griffe.Function):
        decorators = [one.callable_path for one in found.decorators]
        if any("property" in one.lower() for one in decorators):
            return "property"
        if any(
            one not in ("staticmethod", "classmethod") and not one.startswith(("abc.", "typing."))
            for one in decorators
        ):
            return None
        return "async function" if "async" in found.labels else "function"
    if isinstance(found, griffe.Attribute):
        if "property" in found.labels:
            return "property"
        # griffe gives a literal as text. None may be replaced later, and `...` is unstated.
        return "value" if isinstance(found.value, str) and found.value not in _UNSET else None
    return found.kind.value if found.is_module or found.is_class else None
