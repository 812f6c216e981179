"""A wheel's modules as Python would see them: follow imports, and tell public names from others."""

import re
import sys
from collections.abc import Iterator, Sequence

import griffe

from wheelyard.release.compare import source as sources
from wheelyard.release.compare.contents import Modules
from wheelyard.release.compare.parse_ahead import File, Parsed
from wheelyard.release.compare.source import INCIDENTAL, Source

RECORDED = "recorded"
"""The label of an object that only the import test has seen."""

Found = griffe.Object | str
"""A definition, or the dotted path of one that cannot be read."""

_PLUMBING = re.compile(r"\b(TypeVar|TypeVarTuple|ParamSpec|getLogger|get_logger)$")


def is_private(path: str) -> bool:
    return any(part.startswith("_") for part in path.split("."))


def is_test(module: str) -> bool:
    return not {"tests", "conftest"}.isdisjoint(module.split("."))


def names_in(modules: Modules) -> set[str]:
    """With the namespace packages above them."""
    listed = (*modules.sources, *modules.stubs, *modules.compiled)
    paths = (name.removesuffix(".__init__").split(".") for name in listed)
    return {".".join(parts[: end + 1]) for parts in paths for end in range(len(parts))}


class Namespace(griffe.ModulesCollection):
    """Parses modules on demand. griffe's own loader needs files, and skips what it cannot parse."""

    def __init__(self, modules: Modules, *, prefer_stubs: bool = False) -> None:
        super().__init__()
        self.names = names_in(modules)
        self.unreadable: dict[str, tuple[str, str]] = {}
        """By module, its file and the cause."""
        self.parsed_ahead: dict[File, Parsed] = {}
        self._modules, self._prefer_stubs = modules, prefer_stubs
        self._loaded: dict[str, Source] = {}
        self._with_dataclasses: set[str] = set()
        self._is_parsing = False

    def get_member(self, key: str | Sequence[str]) -> griffe.Object:
        """griffe calls this to find base classes. While it parses, modules could loop."""
        path = key if isinstance(key, str) else ".".join(key)
        found = None if self._is_parsing else self.find(path)
        if not isinstance(found, griffe.Object):
            raise KeyError(key)
        return found

    def source(self, name: str) -> Source:
        if name not in self._loaded:
            self._is_parsing = True
            self._loaded[name] = self._load(name)
            self._is_parsing = False
            self._expand_wildcards(self._loaded[name])
        return self._loaded[name]

    def may_attach(self, owner: str, name: str) -> bool:
        """Whether any module may set this attribute on a class so named, after its definition."""
        direct = re.compile(rf"\b{owner}\.{name} *=|setattr\(\s*(\w+\.)*{owner}\b".encode())
        quoted = re.compile(rf"""["']{name}["']""".encode())
        texts = (one for one in self._modules.sources.values() if owner.encode() in one)
        return any(
            direct.search(one) or (b"setattr(" in one and quoted.search(one)) for one in texts
        )

    def add_dataclass_constructors(self, module: griffe.Module) -> None:
        if module.path not in self._with_dataclasses:
            self._with_dataclasses.add(module.path)
            griffe.DataclassesExtension().on_package(pkg=module)

    def find(self, path: str, seen: frozenset[str] = frozenset()) -> Found | None:
        """Follow a dotted path. None means that the wheel surely lacks it."""
        parts = path.split(".")
        if parts[0] not in self.names or path in seen:
            return path
        # In `from pkg.run import run`, pkg.run is the module, though the function replaces it.
        prefixes = (".".join(parts[:end]) for end in range(max(len(parts) - 1, 1), 0, -1))
        module = next(prefix for prefix in prefixes if prefix in self.names)
        found: Found | None = self.source(module).module
        for part in parts[module.count(".") + 1 :]:
            if not isinstance(found, griffe.Object):
                return found and path
            found = self.member(found, part, seen | {path})
        return found

    def member(
        self, scope: griffe.Object, name: str, seen: frozenset[str] = frozenset()
    ) -> Found | None:
        path, member = f"{scope.path}.{name}", scope.members.get(name)
        found = self.follow(member, seen) if member is not None else None
        if found is None or (isinstance(found, str) and path in self.names):
            if path in self.names:
                return self.source(path).module
            source = self.source(scope.path) if scope.is_module else None
            if source is None or source.is_open or source.is_dynamic or source.is_recorded:
                return path
        return found

    def follow(
        self, member: griffe.Object | griffe.Alias, seen: frozenset[str] = frozenset()
    ) -> Found | None:
        """Follow an import, or an assignment such as `OldName = NewName`."""
        if isinstance(member, griffe.Alias):
            return self.find(member.target_path, seen)
        value = member.value if isinstance(member, griffe.Attribute) else None
        is_name = isinstance(value, (griffe.ExprName, griffe.ExprAttribute))
        if is_name and isinstance(value, griffe.Expr) and not _is_set_per_instance(member):
            return self.find(value.canonical_path, seen | {member.path}) or member
        return member

    def exports(self, source: Source, seen: frozenset[str] = frozenset()) -> set[str] | None:
        """`__all__`, or None if there is none or it cannot be worked out."""
        module, names = source.module, set()
        if module.exports is None or source.computed_exports or module.path in seen:
            return None
        for entry in module.exports:
            if isinstance(entry, str):
                names.add(entry)
                continue
            path = entry.canonical_path.removesuffix(".__all__")
            if path not in self.names:
                path = f"{module.path}.{path}"  # griffe binds nothing for `from . import sub`.
            if path not in self.names:
                return None
            if (inner := self.exports(self.source(path), seen | {module.path})) is None:
                return None
            names |= inner
        return names

    def public_names(self, source: Source) -> set[str]:
        names = self.exports(source)
        if names is None:
            names = source.listed_exports
            members = source.module.members.items()
            names |= {name for name, member in members if self._is_public(source, member)}
        names |= source.supplied
        return {name for name in names if name == "__version__" or not name.startswith("_")}

    def _is_public(self, source: Source, member: griffe.Object | griffe.Alias) -> bool:
        if member.name in source.reexports or not member.runtime:
            return member.name in source.reexports
        if not isinstance(member, griffe.Alias):
            value = getattr(member, "value", None)
            called = str(value.function) if isinstance(value, griffe.ExprCall) else ""
            return not (_PLUMBING.search(called) or INCIDENTAL in member.labels)
        target = member.target_path
        if member.wildcard_imported:
            origin = self.source(target.rpartition(".")[0])
            inner = origin.module.members.get(member.name)
            if inner is None or self.exports(origin) is not None:
                return True
            if not isinstance(inner, griffe.Alias) or inner.wildcard_imported:
                return self._is_public(origin, inner)
            target = inner.target_path
        if target.partition(".")[0] not in self.names:
            return False
        if target in self.names and isinstance(self.follow(member), griffe.Module):
            return source.module.is_init_module and is_private(target)
        # Elsewhere than in __init__.py, most imports are for the module's own use.
        return (
            source.module.is_init_module
            or member.wildcard_imported
            or (is_private(target) and member.name not in source.used)
        )

    def file_of(self, name: str) -> File | None:
        modules, key = self._modules, self._key_of(name)
        is_stub = key in modules.stubs and (self._prefer_stubs or key not in modules.sources)
        content = (modules.stubs if is_stub else modules.sources).get(key)
        path = key.replace(".", "/") + (".pyi" if is_stub else ".py")
        return None if content is None else File(name, path, content)

    def _key_of(self, name: str) -> str:
        key, modules = f"{name}.__init__", self._modules
        is_package = any(key in one for one in (modules.sources, modules.stubs, modules.compiled))
        return key if is_package else name

    def _load(self, name: str) -> Source:
        modules, key = self._modules, self._key_of(name)
        source = Source(sources.empty(name, self), is_open=key in modules.compiled)
        if file := self.file_of(name):
            try:
                source = self._parse(file)
            except sources.PARSE_ERRORS as error:
                self.unreadable[name] = file.path, _describe(error)
                source.is_open = True
                return source
        recorded = modules.compiled.get(key)
        has_chosen_stub = self._prefer_stubs and key in modules.stubs
        if recorded is not None and not (key in modules.sources or has_chosen_stub):
            _apply_recorded(source, recorded)
        return source

    def _parse(self, file: File) -> Source:
        if (parsed := self.parsed_ahead.pop(file, None)) and parsed.fits(self.names):
            return parsed.load(file, self)
        return sources.parse(*file, self, self.names)

    def _expand_wildcards(self, source: Source) -> None:
        module = source.module
        for star in [one for name, one in module.members.items() if name.endswith("/*")]:
            assert isinstance(star, griffe.Alias)
            del module.members[star.name]
            if star.target_path not in self.names:
                source.is_open = True
                continue
            origin = self.source(star.target_path)
            names = self.exports(origin)
            if names is None:
                source.is_open |= origin.is_open
                names = set(_wildcard_names(origin))
                if origin.computed_exports:  # It may list its submodules.
                    paths = (one.rpartition(".") for one in self.names)
                    names |= {last for above, _, last in paths if above == star.target_path}
            for name in names:
                alias = griffe.Alias(name, f"{star.target_path}.{name}", runtime=star.runtime)
                alias.wildcard_imported = True
                if name not in module.members:
                    module.set_member(name, alias)


def _is_set_per_instance(member: griffe.Object) -> bool:
    return "instance-attribute" in member.labels and "class-attribute" not in member.labels


def _wildcard_names(source: Source) -> Iterator[str]:
    yield from source.listed_exports
    for name, member in source.module.members.items():
        if member.runtime and name.isidentifier() and not name.startswith("_"):
            yield name


def _apply_recorded(source: Source, recorded: Sequence[str]) -> None:
    """The import test decides which names exist. A stub adds their signatures."""
    module = source.module
    module.exports = [name for name in recorded if "." not in name]
    source.is_open, source.computed_exports, source.is_recorded = False, frozenset(), True
    names, scopes = set(recorded), {name.rpartition(".")[0] for name in recorded}
    for name, member in module.members.items():
        member.runtime = name in names
        if isinstance(member, griffe.Class) and name in scopes:
            for inner, method in list(member.members.items()):
                is_method = isinstance(method, griffe.Function) and not inner.startswith("_")
                if is_method and f"{name}.{inner}" not in names:
                    del member.members[inner]
    made: dict[str, griffe.Object | griffe.Alias] = {"": module, **module.members}
    for path in sorted(names - made.keys()):
        above, _, name = path.rpartition(".")
        scope = made.get(above)
        if isinstance(scope, (griffe.Module, griffe.Class)) and name.isidentifier():
            is_stubbed_class = scope.is_class and RECORDED not in scope.labels
            if not is_stubbed_class or not (name in scope.members or getattr(scope, "bases", None)):
                made[path] = griffe.Class(name) if path in scopes else griffe.Attribute(name)
                made[path].labels.add(RECORDED)
                scope.set_member(name, made[path])


def _describe(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
        return f"{python} cannot parse line {error.lineno or 1}: {error.msg}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
