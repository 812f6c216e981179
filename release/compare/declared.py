"""Tell a wheel's declared API from what merely has a public name."""

import re
from functools import cache

import griffe

from wheelyard.release.compare.classes import Hierarchy
from wheelyard.release.compare.namespace import RECORDED, Namespace, is_private
from wheelyard.release.compare.source import Source

UNDECLARED = "not declared as API"
_INTERNAL = re.compile(
    r"test|test_\w+|\w+_tests?|(\w+_)?(internals?|impl|compat|vendor(ed)?|private)|compat\w+"
    r"|experimental|extern(al)?s?|third_party|src|examples?|benchmarks?|scripts?|setup"
)
_INCIDENTAL = re.compile(r"(Error|Exception|Warning)$|^get_(include|version)|^test$")
_HELPER = re.compile(r"(\w+_)?(utils?|helpers?)|cli|main|common|misc|const(ant)?s|tools")


class Declarations:
    """Of the old wheel, which is the one that made the promises."""

    def __init__(self, space: Namespace) -> None:
        self._space = space
        self.has_module = cache(self._has_module)
        self._exported = cache(self._exported_by)
        self._all_of = cache(lambda module: space.exports(space.source(module)))

    def has_name(self, source: Source, name: str, *, in_declared_module: bool) -> bool:
        """For a name that is public in its module."""
        if name in (self._all_of(source.module.path) or source.listed_exports):
            is_stated = not source.is_recorded and not _is_internal(source.module.path)
            return in_declared_module or is_stated
        member = source.module.members.get(name)
        if not in_declared_module or member is None or source.is_stub:
            return in_declared_module
        if isinstance(member, griffe.Alias) and not member.wildcard_imported:
            return True
        if isinstance(member, griffe.Alias):
            origin = self._space.source(member.target_path.rpartition(".")[0])
            if not (source.module.is_init_module or is_private(origin.module.path)):
                return False  # It is imported for the module's own use.
            if origin.module.exports is not None or origin.is_stub:
                return True
        return not isinstance(self._space.follow(member), (griffe.Attribute, str))

    def has_class(self, found: griffe.Class) -> bool:
        """Whether its module, or a package above that, declares it."""
        parts = found.module.path.split(".")
        modules = (".".join(parts[: end + 1]) for end in range(len(parts)))
        return any(self.has_module(one) and found.name in self._exported(one) for one in modules)

    def _has_module(self, name: str) -> bool:
        above, _, last = name.rpartition(".")
        if last.startswith("_"):
            return False
        if not above:
            return not _INTERNAL.fullmatch(last)
        return self.has_module(above) and self._has_submodule(above, last)

    def _has_submodule(self, above: str, last: str) -> bool:
        name = f"{above}.{last}"
        parent, own = self._space.source(above), self._space.source(name)
        is_hidden = (
            last in parent.module.members
            and self._space.member(parent.module, last) is not own.module
        )
        if (last in parent.listed_exports and not is_hidden) or self._imports_module(parent, name):
            return True
        if _INTERNAL.fullmatch(last):
            return False
        if not own.is_recorded and own.listed_exports - self._exported(above):
            return True
        if _HELPER.fullmatch(last):
            return False
        is_package = own.module.is_init_module and bool(own.text)
        # A package that exports nothing can be used only through its modules.
        return all(map(_INCIDENTAL.search, self._exported(above))) or bool(
            is_package
            and self._exported(name)
            and self._exported(name).isdisjoint(self._exported(above))
        )

    def _exported_by(self, module: str) -> set[str]:
        source = self._space.source(module)
        names = (one for one in self._space.public_names(source) if not is_private(one))
        return {one for one in names if self.has_name(source, one, in_declared_module=True)}

    @staticmethod
    def _imports_module(parent: Source, name: str) -> bool:
        """One that the package uses itself may be imported only for that."""
        last = name.rpartition(".")[2]
        if parent.listed_exports and last not in parent.reexports:
            return False
        statement = rf"(?m)^\s*import {re.escape(name)}\b(?!\.)"
        bound = rf"(?m)^\s*from (\.|{re.escape(parent.module.path)}) import (\([^)]*|.*)\b{last}\b"
        is_imported = re.search(statement, parent.text) or re.search(bound, parent.text)
        return bool(is_imported) and last not in parent.used


def has_member(owner: Hierarchy, member: griffe.Object | griffe.Alias) -> bool:
    """For a member that is public in its class. Of plain attributes, only fields count."""
    if not isinstance(member, griffe.Attribute) or {"property", RECORDED} & member.labels:
        return True
    if str(member.filepath).endswith(".pyi"):
        return True
    is_enum = any(one.__name__ == "Enum" for one in owner.known)
    is_decorated = bool(getattr(member.parent, "decorators", None))
    is_record = is_decorated or tuple in owner.known or dict in owner.known
    is_field = member.annotation is not None and "instance-attribute" in member.labels
    return is_enum or (is_record and is_field)


def _is_internal(module: str) -> bool:
    return any(map(_INTERNAL.fullmatch, module.split(".")))
