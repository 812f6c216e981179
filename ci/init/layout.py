"""Works out `files`: which sources and outputs go into the wheel, and where."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from wheelyard.ci.init.extensions import Library
from wheelyard.ci.init.sources import Sources, is_test
from wheelyard.ci.init.targets import Rule, Targets, path_of

# Where a package is also a Bazel package, these lie beside its modules.
_NOT_FOR_USERS = (
    *("BUILD", "BUILD.bazel", "*.bzl", "*.c", "*.cc", "*.cpp", "*.cxx", "*.cu", "*.cuh", "*.h"),
    *("*.hpp", "tests/", "test/", "*_test.py", "test_*.py", "conftest.py"),
)


@dataclass
class Layout:
    """The keys of a wheel that wheelyard packs."""

    files: dict[str, str] = field(default_factory=dict)
    packages: list[PurePosixPath] = field(default_factory=list)
    libraries: list[Library] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    stubgen: list[str] = field(default_factory=list)
    has_protos: bool = False


def of(
    sources: Sources, targets: Targets, libraries: Sequence[Library], name: str | None
) -> Layout:
    """`name` is that of the Python distribution, if the project says that it is one."""
    planner = _Planner(sources, targets, libraries)
    planner.add_packages(name)
    planner.add_loose_modules()
    planner.add_libraries()
    planner.add_generated()
    return planner.layout


class _Planner:
    """Places each file where the project's own imports look for it."""

    def __init__(self, sources: Sources, targets: Targets, libraries: Sequence[Library]) -> None:
        self._sources, self._targets, self._libraries = sources, targets, libraries
        self._extensions = [one for one in libraries if one.is_extension]
        self._modules: dict[PurePosixPath, PurePosixPath] = {}
        self._imported: set[tuple[str, ...]] = set()
        self.layout = Layout()

    def add_packages(self, name: str | None) -> None:
        """Other packages are often a C++ project's scripts."""
        packages = self._sources.packages
        own = (name or "").lower().replace("-", "_")
        chosen = [one for one in packages if one.name.lower() == own or self._uses_library(one)]
        if not chosen and name:
            chosen = list(packages)
        for package in chosen:  # It grows by the packages that these import.
            self.layout.files[package.name] = self._sources.from_root(package)
            for path in self._python_files(package):
                self._add_module(path, path.relative_to(package.parent))
            names = {parts[0] for parts in self._imported}
            chosen += [one for one in packages if one.name in names and one not in chosen]
        self.layout.packages = chosen
        inside = [
            path.relative_to(one)
            for path in self._sources.paths
            for one in chosen
            if one in path.parents
        ]
        matching = {one: GitIgnoreSpec.from_lines([one]).match_file for one in _NOT_FOR_USERS}
        self.layout.exclude = [
            one for one, matches in matching.items() if any(map(matches, inside))
        ]

    def add_loose_modules(self) -> None:
        """Bazel needs no __init__.py, so a py_library with an extension may be in no package."""
        extensions = {one.rule for one in self._extensions}
        users = [
            rule
            for rule in self._own_rules()
            if rule.kind == "py_library" and extensions.intersection(self._targets.closure([rule]))
        ]
        for rule in (one for one in self._targets.closure(users) if one.kind == "py_library"):
            for path in self._targets.files_of(rule.values("srcs")):
                if path not in self._modules and not is_test(path):
                    place = _import_path(path, rule)
                    self.layout.files[str(place)] = self._sources.from_root(path)
                    self._add_module(path, place)

    def add_libraries(self) -> None:
        """A plain library that an extension links is bundled with no entry."""
        packages = self.layout.packages
        for library in self._libraries:
            path = library.rule.package / library.file_name
            if library.is_extension:
                place = self._place(path)
            elif loader := self._loader_of(library):
                place = self._in_package(path) or self._modules[loader].with_name(path.name)
            else:
                continue
            place = place or PurePosixPath(*[one.name for one in packages[:1]], path.name)
            if self.layout.files.setdefault(str(place), library.rule.label) == library.rule.label:
                self.layout.libraries.append(library)

    def add_generated(self) -> None:
        shipped = {one.rule for one in self.layout.libraries}
        for rule in self._own_rules():
            is_stubgen = "nanobind_stubgen" in (rule.kind, rule.value("generator_function"))
            if is_stubgen and rule.kind in ("nanobind_stubgen", "py_binary"):
                if shipped.intersection(self._targets.closure([rule])):
                    self.layout.stubgen.append(rule.label)
            elif "py_proto_library" in rule.kind:
                self._add_protos(rule)
            else:
                for label in (one for one in rule.outputs if one.endswith((".py", ".pyi"))):
                    if place := self._place(path_of(label)) or self._beside_extension(
                        path_of(label)
                    ):
                        self.layout.files.setdefault(str(place), label)

    def _add_protos(self, rule: Rule) -> None:
        """A generated module imports the others by their paths in the workspace."""
        modules = list(self._generated_from(self._targets.closure([rule])))
        if any(map(self._place, modules)):
            self.layout.has_protos = True
            for path in modules:
                self.layout.files.setdefault(str(self._place(path) or path), rule.label)

    def _generated_from(self, rules: Sequence[Rule]) -> Iterator[PurePosixPath]:
        for path in self._targets.files_of(label for one in rules for label in one.values("srcs")):
            if path.suffix == ".proto":
                yield path.with_name(f"{path.stem.replace('-', '_')}_pb2.py")

    def _place(self, path: PurePosixPath) -> PurePosixPath | None:
        module, inside = path.name.partition(".")[0], self._in_package(path)
        tops = {place.parts[0] for place in self._modules.values()}
        folders = {
            parts[:at]
            for parts in self._imported
            for at, part in enumerate(parts)
            # `import tiny` names the package, even if an extension has that name too.
            if part == module and (parts[0] in tops if at else module not in tops)
        }
        if not folders or (inside and inside.parent.parts in folders):
            return inside
        return PurePosixPath(*max(folders, key=lambda one: (len(one), one)), path.name)

    def _beside_extension(self, stub: PurePosixPath) -> PurePosixPath | None:
        places = map(PurePosixPath, self.layout.files)
        return next(
            (one.with_name(stub.name) for one in places if one.name == f"{stub.stem}.so"), None
        )

    def _in_package(self, path: PurePosixPath) -> PurePosixPath | None:
        above = (one for one in self.layout.packages if one in path.parents)
        return next((path.relative_to(package.parent) for package in above), None)

    def _loader_of(self, library: Library) -> PurePosixPath | None:
        return next(
            (one for one in self._modules if library.module in self._sources.text(one)), None
        )

    def _uses_library(self, package: PurePosixPath) -> bool:
        paths = self._python_files(package)
        names = {part for path in paths for parts in self._sources.imports(path) for part in parts}
        if any(
            one.module in names or one.rule.package.is_relative_to(package)
            for one in self._extensions
        ):
            return True
        plain = [one.module for one in self._libraries if not one.is_extension]
        texts = map(self._sources.text, paths)
        return any(
            name in text for text in texts if "ctypes" in text or "cffi" in text for name in plain
        )

    def _add_module(self, path: PurePosixPath, place: PurePosixPath) -> None:
        self._modules[path] = place
        self._imported.update(self._sources.imports(path, place.parent.parts))

    def _python_files(self, package: PurePosixPath) -> list[PurePosixPath]:
        inside = (one for one in self._sources.paths if package in one.parents)
        return [one for one in inside if one.suffix == ".py" and not is_test(one)]

    def _own_rules(self) -> Iterator[Rule]:
        for rule in self._targets.below(self._sources.folder):
            if self._sources.may_ship(rule.package / "BUILD") and not rule.is_set("testonly"):
                yield rule


def _import_path(path: PurePosixPath, library: Rule) -> PurePosixPath:
    roots = (posixpath.normpath(library.package / one) for one in library.values("imports"))
    return next((path.relative_to(root) for root in roots if path.is_relative_to(root)), path)
