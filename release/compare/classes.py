"""A class with what it inherits: members, ancestors and constructor."""

import importlib
from dataclasses import dataclass, field

import griffe

from wheelyard.release.compare import attrs_fields
from wheelyard.release.compare.namespace import RECORDED, Namespace
from wheelyard.release.compare.source import INCIDENTAL

Member = griffe.Object | griffe.Alias

# Only these are imported, so that a wheel cannot choose what runs.
_KNOWN_MODULES = (
    *("abc", "argparse", "builtins", "collections", "collections.abc", "contextlib", "enum"),
    *("http.client", "io", "json", "logging", "threading", "typing", "unittest"),
)
_FACTORIES: dict[str, object] = {"namedtuple": tuple, "NamedTuple": tuple, "TypedDict": dict}
_SAYS_NOTHING = {"object", "ABC", "Generic", "Protocol"}
_NOT_CALLED_BY_USERS = {
    *(set(dir(object)) - {"__lt__", "__le__", "__gt__", "__ge__"}),
    *("__class_getitem__", "__copy__", "__deepcopy__", "__del__", "__getattr__"),
    *("__post_init__", "__set_name__", "__setstate__", "__getnewargs__", "__bool__"),
}


@dataclass
class Hierarchy:
    """`unknown` lists the bases that are neither in the wheel nor among the well-known ones."""

    own: list[griffe.Class]
    members: dict[str, Member] = field(default_factory=dict)
    known: list[type] = field(default_factory=list)
    unknown: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, start: griffe.Class, namespace: Namespace) -> "Hierarchy":
        try:
            found = cls([start, *start.mro()])
        except ValueError:  # As in `class A(A)`, after an import of A.
            found = cls([start], unknown={start.name})
        for one in reversed(found.own):
            namespace.add_dataclass_constructors(one.module)
            found.members |= {
                name: member
                for name, member in one.members.items()
                if not (name in found.members and _is_incidental(member))
            }
            for base in one.bases:
                path = base if isinstance(base, str) else base.canonical_path
                target = namespace.find(path)
                if not isinstance(target, griffe.Class):
                    found._add_outside(target if isinstance(target, str) else path)
        return found

    def _add_outside(self, path: str) -> None:
        module, _, name = path.replace("typing_extensions.", "typing.").rpartition(".")
        module, known = module or "builtins", _FACTORIES.get(name)
        if known is None and module in _KNOWN_MODULES:
            known = getattr(importlib.import_module(module), name, None)
            known = getattr(known, "__origin__", known)  # typing.Mapping is an alias.
        if isinstance(known, type):
            self.known += known.__mro__
        else:
            self.unknown.add(name)

    @property
    def ancestors(self) -> set[str]:
        """By their last names, so that a base may move to another module."""
        names = {*(one.name for one in self.own[1:]), *self.unknown}
        names |= {one.__name__ for one in self.known}
        return {name for name in names - _SAYS_NOTHING if name.isidentifier() and name[0] != "_"}

    @property
    def is_recorded(self) -> bool:
        return any(RECORDED in one.labels for one in self.own)

    @property
    def public_names(self) -> set[str]:
        return {name for name, member in self.members.items() if _is_public(member)}

    def has(self, name: str) -> bool:
        if name in self.members:
            return True
        return any(name in vars(one) for one in self.known if one is not object)

    @property
    def constructor(self) -> griffe.Function | None:
        """None if something that cannot be read may supply it."""
        for number, one in enumerate(self.own):
            if "__init__" not in one.members and (
                made := attrs_fields.constructor(self.own[number:])
            ):
                return None if self.unknown else made
            for name in ("__init__", "__new__"):
                if name in one.members:
                    found = one.members[name]
                    return found if isinstance(found, griffe.Function) else None
            if [str(base).rpartition(".")[2] for base in one.bases] == ["NamedTuple"]:
                fields = (m for m in one.members.values() if isinstance(m, griffe.Attribute))
                return _constructor_of([m for m in fields if m.annotation is not None])
            if one.decorators or one.keywords:
                return None
        is_stub = str(self.own[0].filepath).endswith(".pyi")
        is_plain = all(one.__name__ in _SAYS_NOTHING for one in self.known) and not self.unknown
        return _constructor_of([]) if is_plain and not (is_stub or self.is_recorded) else None


def _is_incidental(member: Member) -> bool:
    return isinstance(member, griffe.Object) and INCIDENTAL in member.labels


def _is_public(member: Member) -> bool:
    name = member.name
    if name.startswith("__") and name.endswith("__"):
        return isinstance(member, griffe.Function) and name not in _NOT_CALLED_BY_USERS
    is_own = isinstance(member, griffe.Object) and not _is_incidental(member)
    return is_own and member.runtime and not name.startswith("_")


def _constructor_of(fields: list[griffe.Attribute]) -> griffe.Function:
    kind = griffe.ParameterKind.positional_or_keyword
    parameters = (griffe.Parameter(one.name, kind=kind, default=one.value) for one in fields)
    return griffe.Function("__init__", parameters=griffe.Parameters(*parameters))
