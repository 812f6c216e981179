"""Walk the names of two wheels side by side, from their modules down to each parameter."""

import heapq
import itertools
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import griffe

from wheelyard.release.compare import declared, signatures
from wheelyard.release.compare.changes import Change, Findings, Kind, NotRun
from wheelyard.release.compare.classes import Hierarchy, Member
from wheelyard.release.compare.declared import UNDECLARED, Declarations
from wheelyard.release.compare.namespace import RECORDED, Found, Namespace
from wheelyard.release.compare.rules import is_excluded
from wheelyard.release.compare.source import Source

_COMPATIBLE = (("function", "class"), ("value", "property"), ("property", "value"))
_UNSET = ("None", "...")
_AT_RUN_TIME = "no longer defined, but may be supplied at run time"
_ANY_NAME = re.compile(r"\b(dir|globals|locals|vars)\(|__dict__")


class _Pair(NamedTuple):
    path: str
    old: Found
    new: Found
    is_declared: bool
    is_result: bool = False
    """A class that users only get from a function, and never call or name."""

    def judged(self, change: Change, *, is_declared: bool = True) -> Change:
        return change if self.is_declared and is_declared else change.in_doubt(UNDECLARED)


class Walk:
    """The declared API goes first, breadth first, so that a cause is reported once."""

    def __init__(self, old: Namespace, new: Namespace, exclude: Sequence[str]) -> None:
        self._old, self._new, self._exclude = old, new, exclude
        self.declared = Declarations(old)
        self._hierarchy = cache(Hierarchy.of)
        self._waiting: list[tuple[bool, bool, int, _Pair]] = []
        self._numbers = itertools.count()
        self._seen: set[Hashable] = set()
        self._inherited: dict[Hashable, list[tuple[Hierarchy, Change]]] = {}

    def run(self, modules: set[str]) -> Findings:
        for name in sorted(modules, key=lambda name: (name.count("."), name)):
            sides = self._old.source(name).module, self._new.source(name).module
            self._add(_Pair(name, *sides, self.declared.has_module(name)))
        while self._waiting:
            pair = heapq.heappop(self._waiting)[-1]
            old, new = pair.old, pair.new
            if (
                isinstance(old, str)
                or isinstance(new, str)
                or is_excluded(pair.path, self._exclude)
            ):
                continue
            if self._is_first(id(old), id(new)):
                yield from self._compare(pair, old, new)
        for found in self._inherited.values():  # What a public base reports, its heirs do not.
            reporting = {owner.own[0] for owner, _ in found}
            breaking = {owner.own[0] for owner, change in found if change.breaks}
            for owner, change in found:
                if (breaking if change.breaks else reporting).isdisjoint(owner.own[1:]):
                    yield change

    def _add(self, pair: _Pair, *, later: bool = False) -> None:
        heapq.heappush(self._waiting, (not pair.is_declared, later, next(self._numbers), pair))

    def _is_first(self, *cause: Hashable) -> bool:
        is_new = cause not in self._seen
        self._seen.add(cause)
        return is_new

    def _compare(self, pair: _Pair, old: griffe.Object, new: griffe.Object) -> Findings:
        was, now = _kind_of(old), _kind_of(new)
        if was and now and was != now and (was, now) not in _COMPATIBLE:
            yield pair.judged(Change.of(Kind.KIND_CHANGED, pair.path, f"{was} -> {now}"))
        elif isinstance(old, griffe.Module) and isinstance(new, griffe.Module):
            yield from self._compare_modules(
                pair, self._old.source(old.path), self._new.source(new.path)
            )
        elif isinstance(old, griffe.Class) and isinstance(new, griffe.Class):
            yield from self._compare_classes(pair, old, new)
        elif was == "property" and "writable" in old.labels - new.labels and now == was:
            detail = "property -> read-only property"
            yield pair.judged(Change.of(Kind.KIND_CHANGED, pair.path, detail))
        first, second = self._callable(old, self._old), self._callable(new, self._new)
        if first and second and not pair.is_result:
            for change in signatures.compare(pair.path, first, second, (self._old, self._new)):
                if isinstance(old, griffe.Class) and first.parent:
                    cause = id(first), change.kind, change.subject.removeprefix(pair.path)
                    self._note(cause, self._hierarchy(old, self._old), pair.judged(change))
                else:
                    yield pair.judged(change)
        if pair.is_declared:
            self._add_results(old, new)

    def _add_results(self, old: griffe.Object, new: griffe.Object) -> None:
        before, after = _results(old, self._old), _results(new, self._new)
        for name, first in before.items():
            if name in after or len(before) == len(after) == 1:
                second = after.get(name) or next(iter(after.values()))
                if name in after or not isinstance(self._new.find(first.path), griffe.Class):
                    self._add(_Pair(first.path, first, second, True, True), later=True)

    def _callable(self, found: griffe.Object, space: Namespace) -> griffe.Function | None:
        if isinstance(found, griffe.Class):
            return self._hierarchy(found, space).constructor
        return found if isinstance(found, griffe.Function) else None

    def _compare_modules(self, pair: _Pair, before: Source, after: Source) -> Findings:
        old, new, path = before.module, after.module, pair.path
        old_names, new_names = self._old.public_names(before), self._new.public_names(after)
        unexported = self._unexported(before, after)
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
            is_declared = self.declared.has_name(before, name, in_declared_module=pair.is_declared)
            inner = _Pair(subject, first, second or "", is_declared)
            if second is not None and (is_bound or f"{new.path}.{name}" in self._new.names):
                self._add(inner)
                if name in unexported:
                    yield from self._once(Kind.NAME_UNEXPORTED, inner)
            elif second is None or not after.may_supply(name):
                yield from self._once(Kind.NAME_REMOVED, inner)
            elif name in new.members:
                self._add(inner)
            elif name in old.members and new.path not in self._new.unreadable:
                yield NotRun(subject, _AT_RUN_TIME)
        if "__getattr__" in old.members and "__getattr__" not in new.members:
            yield NotRun(path, "their `__getattr__` is gone, and may have supplied more names")
        for name in new_names - old_names - old.members.keys():
            subject = f"{path}.{name}"
            is_new = subject not in self._new.names and not before.may_supply(name)
            if is_new and not is_excluded(subject, self._exclude):
                yield Change.of(Kind.NAME_ADDED, subject)

    def _unexported(self, before: Source, after: Source) -> set[str]:
        old, new = self._old.exports(before), self._new.exports(after)
        if old is not None and new is not None:
            return old - new
        computed = after.computed_exports
        is_known = computed <= before.computed_exports and not any(map(_ANY_NAME.search, computed))
        listed = after.module.exports
        is_listed = listed is not None and all(isinstance(one, str) for one in listed)
        return before.listed_exports - after.listed_exports if is_known and is_listed else set()

    def _once(self, kind: Kind, pair: _Pair) -> Iterator[Change]:
        """A definition has many paths, and may go with a module whose removal is a break."""
        place = pair.old if isinstance(pair.old, str) else pair.old.path
        module = place.rpartition(".")[0]
        is_gone = module in self._old.names and module not in self._new.names
        if is_gone and self.declared.has_module(module) and not is_excluded(module, self._exclude):
            return
        if (kind, place, True) not in self._seen and self._is_first(kind, place, pair.is_declared):
            yield pair.judged(Change.of(kind, pair.path))

    def _compare_classes(self, pair: _Pair, old: griffe.Class, new: griffe.Class) -> Findings:
        before, after = self._hierarchy(old, self._old), self._hierarchy(new, self._new)
        lost = set() if after.is_recorded or pair.is_result else self._lost_bases(before, after)
        for base in sorted(lost):
            if any(one.name == base and self._is_dynamic(one) for one in before.own):
                yield NotRun(f"{pair.path}({base})", _AT_RUN_TIME)
            else:
                self._note(base, before, self._removal_of_base(pair, base, before))
        for name in sorted(before.public_names):
            subject, member = f"{pair.path}.{name}", before.members[name]
            if is_excluded(subject, self._exclude):
                continue
            is_declared = pair.is_declared and declared.has_member(before, member)
            if name in after.members:
                first, second = self._old.follow(member), self._new.follow(after.members[name])
                if first is not None and second is not None:
                    self._add(
                        _Pair(subject, first, second, is_declared), later=name not in old.members
                    )
            elif after.has(name):
                continue
            elif self._may_supply(before, after, name):
                yield NotRun(subject, _AT_RUN_TIME)
            elif not self._goes_with_base(pair, member, lost, before):
                change = pair.judged(Change.of(Kind.NAME_REMOVED, subject), is_declared=is_declared)
                if after.unknown:
                    change = change.in_doubt(f"{min(after.unknown)} may supply it")
                self._note((Kind.NAME_REMOVED, id(member)), before, change)
        self._note_additions(pair, before, after)

    def _note_additions(self, pair: _Pair, before: Hierarchy, after: Hierarchy) -> None:
        for name in after.public_names:
            if not (
                before.has(name) or is_excluded(subject := f"{pair.path}.{name}", self._exclude)
            ):
                change = Change.of(Kind.NAME_ADDED, subject)
                self._note((Kind.NAME_ADDED, id(after.members[name])), after, change)

    def _may_supply(self, before: Hierarchy, after: Hierarchy, name: str) -> bool:
        if after.unknown - before.unknown or "__getattr__" in after.members:
            return True
        is_special = after.is_recorded and name.startswith("__")
        return is_special or any(self._new.may_attach(one.name, name) for one in after.own)

    def _lost_bases(self, before: Hierarchy, after: Hierarchy) -> set[str]:
        # A base that was renamed is still there if its old name leads to it.
        renamed = {one.name for one in before.own if self._new.find(one.path) in after.own}
        return before.ancestors - after.ancestors - renamed - {after.own[0].name}

    def _removal_of_base(self, pair: _Pair, base: str, before: Hierarchy) -> Change:
        """`except` and `isinstance` can depend only on a base that users can name."""
        change = Change.of(Kind.BASE_REMOVED, f"{pair.path}({base})")
        own = next((one for one in before.own[1:] if one.name == base), None)
        if own is None:
            is_known = base not in before.unknown
            return pair.judged(change) if is_known else change.in_doubt("it is another package's")
        return pair.judged(change, is_declared=self.declared.has_class(own))

    def _goes_with_base(
        self, pair: _Pair, member: Member, lost: set[str], before: Hierarchy
    ) -> bool:
        base = member.parent.name if member.parent else ""
        return base in lost and self._removal_of_base(pair, base, before).breaks

    def _is_dynamic(self, old: griffe.Class) -> bool:
        """Whether only `__getattr__` supplies it now, as for a deprecated class."""
        if old.module.path not in self._new.names:
            return False
        source = self._new.source(old.module.path)
        return old.name not in source.module.members and source.may_supply(old.name)

    def _note(self, cause: Hashable, owner: Hierarchy, change: Change) -> None:
        self._inherited.setdefault(cause, []).append((owner, change))


def _results(found: griffe.Object, space: Namespace) -> dict[str, griffe.Class]:
    """The wheel's classes that a function or a property returns."""
    returned = getattr(found, "returns" if found.is_function else "annotation", None)
    if not isinstance(returned, griffe.ExprTuple):
        return {}
    paths = (one.canonical_path for one in returned.elements if isinstance(one, griffe.Expr))
    return {one.name: one for one in map(space.find, paths) if isinstance(one, griffe.Class)}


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
