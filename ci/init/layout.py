"""Plan the `files` table: which sources and Bazel outputs go into the wheel, and where."""

import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath

from wheelyard.ci.init import folders
from wheelyard.ci.init.extensions import Library
from wheelyard.ci.init.own_build import OwnBuild
from wheelyard.ci.init.sources import Sources, is_test_file
from wheelyard.ci.init.targets import Rule, Targets, path_of


class Layout:  # pylint: disable=too-many-instance-attributes  # Most are its results.
    """The contents of a wheel from `files`. Each file goes where the project's imports look for it.

    `name` is the distribution name, if the project declares one. With `own`, its sources are
    those that the project's backend packs.
    """

    def __init__(
        self,
        sources: Sources,
        targets: Targets,
        built: Sequence[Library],
        name: str | None,
        own: OwnBuild | None,
    ) -> None:
        self.files: dict[str, str] = {}
        self.packages: list[PurePosixPath] = []
        self.libraries: list[Library] = []
        self.exclude: list[str] = []
        self.stubgen: list[str] = []
        self.has_protos = False
        self._sources, self._targets, self._built = sources, targets, built
        self._rules = [rule for rule in targets.shippable(sources) if not rule.is_true("testonly")]
        self._modules: dict[PurePosixPath, PurePosixPath] = {}  # Source path to path in the wheel.
        self._places: dict[PurePosixPath, PurePosixPath] = {}  # The same, for packages.
        self.imported: set[tuple[str, ...]] = set()
        if own and own.members:
            self._add_members({place: one for place, one in own.members.items() if one})
        else:
            self._add_packages(name)
            self._add_loose_modules()
        self._add_imported_protos()
        self._add_libraries(own.extensions if own else ())
        self._add_generated()

    def has_module(self, name: str) -> bool:
        places = (*self._modules.values(), *map(PurePosixPath, self.files))
        return any(place.name.partition(".")[0] == name for place in places)

    def _add_members(self, members: folders.Places) -> None:
        entries = folders.entries(members, self._sources)
        self.files = {str(place): self._sources.config_path(one) for place, one in entries.items()}
        self.exclude = folders.excludes(members, entries, self._sources)
        for place, source in members.items():
            if source.suffix == ".py":
                self._add_module(source, place)
                if len(place.parts) == 2:
                    self._places.setdefault(source.parent, place.parent)
        self.packages = list(self._places)

    def _add_imported_protos(self) -> None:
        """A _pb2.py that is checked in is often in no package."""
        while found := [
            path
            for path in self._sources.paths
            if "_pb2" in path.name and path.suffix == ".py" and path not in self._modules
            if self._is_imported(path) and not self._path_in_package(path)
        ]:
            for path in found:
                self.files[str(path)] = self._sources.config_path(path)
                self._add_module(path, path)

    def _is_imported(self, path: PurePosixPath) -> bool:
        """Whether a packed module imports it by its path in the workspace."""
        wanted = (*path.parent.parts, path.name.partition(".")[0])
        return any(parts[: len(wanted)] == wanted for parts in self.imported)

    def _add_packages(self, name: str | None) -> None:
        """Add the packages that match the name or use a library. Others are often just scripts."""
        packages = self._sources.packages
        own = (name or "").lower().replace("-", "_")
        chosen = [one for one in packages if one.name.lower() == own or self._uses_library(one)]
        if not chosen and name:
            chosen = list(packages)
        for package in chosen:  # The loop appends the packages that these import.
            self.files[package.name] = self._sources.config_path(package)
            for path in self._python_files(package):
                self._add_module(path, path.relative_to(package.parent))
            names = {parts[0] for parts in self.imported}
            chosen += [one for one in packages if one.name in names and one not in chosen]
        self.packages, self._places = chosen, {one: PurePosixPath(one.name) for one in chosen}
        inside = [path.relative_to(one) for one in chosen for path in self._sources.below(one)]
        self.exclude = [one for one in folders.USUAL_EXCLUDES if folders.matches(one, inside)]

    def _add_loose_modules(self) -> None:
        """Add modules that use an extension but are in no package. Bazel needs no __init__.py."""
        extensions = {one.rule for one in self._built if one.is_extension}
        users = [
            rule
            for rule in self._rules
            if rule.kind == "py_library" and extensions.intersection(self._targets.closure([rule]))
        ]
        for rule in (one for one in self._targets.closure(users) if one.kind == "py_library"):
            for path in self._targets.source_files([rule]):
                if path not in self._modules and not is_test_file(path):
                    place = _import_path(path, rule)
                    self.files[str(place)] = self._sources.config_path(path)
                    self._add_module(path, place)

    def _add_libraries(self, stated: Sequence[str]) -> None:
        """Add extensions, and libraries that Python code loads. Repair bundles linked ones."""
        for library in self._built:
            path = (library.rule.package / library.rule.name).with_name(library.file_name)
            place: PurePosixPath | None
            if named := [one for one in stated if one.rpartition(".")[2] == library.module]:
                place = PurePosixPath(*named[0].split(".")).with_name(path.name)
            elif library.is_extension:
                place = self._wheel_path(path)
            elif loader := self._module_that_loads(library):
                place = self._path_in_package(path) or self._modules[loader].with_name(path.name)
            else:
                continue
            inner = path.relative_to(library.rule.package)
            place = place or PurePosixPath(*list(self._places.values())[:1], inner)
            if self.files.setdefault(str(place), library.rule.label) == library.rule.label:
                self.libraries.append(library)

    def _add_generated(self) -> None:
        shipped = {one.rule for one in self.libraries}
        for rule in (one for one in self._targets.rules.values() if "py_proto_library" in one.kind):
            self._add_protos(rule)
        for rule in self._rules:
            is_stubgen = "nanobind_stubgen" in (rule.kind, rule.value("generator_function"))
            if is_stubgen and rule.kind in ("nanobind_stubgen", "py_binary"):
                if shipped.intersection(self._targets.closure([rule])):
                    self.stubgen.append(rule.label)
            elif "py_proto_library" not in rule.kind:
                for label in (one for one in rule.outputs if one.endswith((".py", ".pyi"))):
                    path = path_of(label)
                    own = path if self._is_imported(path) else self._beside_extension(path)
                    if place := self._wheel_path(path) or own:
                        self.files.setdefault(str(place), label)

    def _add_protos(self, rule: Rule) -> None:
        """Add all of a rule's _pb2 modules, which import each other by their workspace paths."""
        modules = [
            path.with_name(f"{path.stem.replace('-', '_')}_pb2.py")
            for path in self._targets.source_files(self._targets.closure([rule]))
            if path.suffix == ".proto"
        ]
        if any(self._wheel_path(one) or self._is_imported(one) for one in modules):
            self.has_protos = True
            for path in modules:
                self.files.setdefault(str(self._wheel_path(path) or path), rule.label)

    def _wheel_path(self, path: PurePosixPath) -> PurePosixPath | None:
        """The wheel path at which the project imports a module, else its path in its package."""
        module, inside = path.name.partition(".")[0], self._path_in_package(path)
        top_level = {place.parts[0] for place in self._modules.values()}
        above = {
            parts[:index]
            for parts in self.imported
            for index, part in enumerate(parts)
            # `import tiny` names the package, even if an extension has that name too.
            if part == module and (parts[0] in top_level if index else module not in top_level)
        }
        if not above or (inside and inside.parent.parts in above):
            return inside
        return PurePosixPath(*max(above, key=lambda one: (len(one), one)), path.name)

    def _beside_extension(self, stub: PurePosixPath) -> PurePosixPath | None:
        for place in map(PurePosixPath, self.files):
            if place.name == f"{stub.stem}.so":
                return place.with_name(stub.name)
        return None

    def _path_in_package(self, path: PurePosixPath) -> PurePosixPath | None:
        for package, place in self._places.items():
            if package in path.parents:
                return place / path.relative_to(package)
        return None

    def _module_that_loads(self, library: Library) -> PurePosixPath | None:
        for path in self._modules:
            if library.module in self._sources.read(path):
                return path
        return None

    def _uses_library(self, package: PurePosixPath) -> bool:
        paths = self._python_files(package)
        names = {part for path in paths for parts in self._sources.imports(path) for part in parts}
        for extension in (one for one in self._built if one.is_extension):
            if extension.module in names or extension.rule.package.is_relative_to(package):
                return True
        plain = [one.module for one in self._built if not one.is_extension]
        ffi = (one for one in map(self._sources.read, paths) if "ctypes" in one or "cffi" in one)
        return any(name in text for text in ffi for name in plain)

    def _add_module(self, path: PurePosixPath, place: PurePosixPath) -> None:
        self._modules[path] = place
        self.imported.update(self._sources.imports(path, place.parent.parts))

    def _python_files(self, package: PurePosixPath) -> list[PurePosixPath]:
        paths = self._sources.below(package)
        return [path for path in paths if path.suffix == ".py" and not is_test_file(path)]


def _import_path(path: PurePosixPath, library: Rule) -> PurePosixPath:
    roots = (posixpath.normpath(library.package / one) for one in library.values("imports"))
    return next((path.relative_to(root) for root in roots if path.is_relative_to(root)), path)
