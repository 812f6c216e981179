"""Read a project's existing name, version, Pythons and CUDA settings, from their files."""

import ast
import configparser
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelyard.bazel import workspace_files
from wheelyard.ci.init.sources import Sources, parse_python
from wheelyard.core import git, metadata
from wheelyard.core import version as versions
from wheelyard.core.config import BACKEND
from wheelyard.core.config_tables import VersionSource
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import PYTHONS

_VERSION_FILES = ("_version.py", "version.py", "__about__.py", "__init__.py")
_SETUP_VERSION = r"""(?i)\b_*version_*\s*=\s*["']?(\d[\w.!+-]*)"""
_MODULE_VERSION = r"""(?m)^module\([^)]*?\bversion\s*=\s*["']([^"']+)"""
_CMAKE_VERSION = r"(?im)^project\([^)]*?\bVERSION\s+([\d.]+)"
_CLASSIFIER = re.compile(r"Programming Language :: Python :: (3\.\d+)")
_BAZEL_COMMAND = re.compile(r"(?i)(\S*[/_])?bazel(isk)?(\.py|_path|_bin)?( (build|run)\b|$)")
_ARCH_FLAG = re.compile(r"(?im)^[^#\n]*(?:archs|compute_capabilities)=(?!@)(\S+)")
_CUDA_VERSION = re.compile(r"""(?m)^[^#\n]*HERMETIC_CUDA_VERSION=["']?(\d+\.\d+)""")


@dataclass(frozen=True)
class ProjectFiles:
    """The settings in pyproject.toml, setup.py, setup.cfg, MODULE.bazel, WORKSPACE and .bazelrc."""

    sources: Sources
    pyproject: Mapping[str, Any]

    def table(self, *keys: str) -> Mapping[str, Any]:
        found: object = self.pyproject
        for key in keys:
            found = found.get(key) if isinstance(found, Mapping) else None
        return found if isinstance(found, Mapping) else {}

    def read(self, name: str) -> str:
        return self.sources.read(self.sources.folder / name)

    @cached_property
    def bazelrc(self) -> str:
        return self.sources.read(".bazelrc")

    @cached_property
    def setup(self) -> dict[str, object]:
        """The arguments of setup(), and setup.cfg's settings. A computed value is None."""
        found: dict[str, object] = {}
        config = configparser.ConfigParser(interpolation=None)
        with suppress(configparser.Error):
            config.read_string(self.read("setup.cfg"))
            for section in filter(config.has_section, ("metadata", "options")):
                found |= config[section]
        nodes, constants = list(ast.walk(parse_python(self.read("setup.py")))), {}
        for node in nodes:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    constants[name] = None if name in constants else _literal(value)
        for node in nodes:
            if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup":
                for keyword in node.keywords:
                    if isinstance(keyword.value, ast.Name):
                        found[str(keyword.arg)] = constants.get(keyword.value.id)
                    else:
                        found[str(keyword.arg)] = _literal(keyword.value)
        return found

    @property
    def setup_runs_bazel(self) -> bool:
        """Whether setup.py has a Bazel command in a string. Mentions in prose do not count."""
        nodes = ast.walk(parse_python(self.read("setup.py")))
        strings = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
        return any(map(_BAZEL_COMMAND.match, strings))

    @property
    def has_build_backend(self) -> bool:
        """Whether another tool would act on a [project] table."""
        return bool(self.setup or self.read("setup.py") or self.table("build-system"))

    @property
    def own_backend(self) -> str | None:
        has_setup = self.setup or self.read("setup.py")
        default = "setuptools.build_meta:__legacy__" if has_setup else None
        backend = self.table("build-system").get("build-backend", default)
        return backend if isinstance(backend, str) and backend != BACKEND else None

    @property
    def build_requirements(self) -> list[str]:
        listed = as_list(self.table("build-system").get("requires", ()))
        is_setuptools = (self.own_backend or "").startswith("setuptools.")
        return valid_requirements([*["setuptools"] * is_setuptools, *listed])

    @cached_property
    def _bazel_calls(self) -> list[tuple[str, dict[str, object]]]:
        paths = (
            self.sources.workspace / name
            for name in (workspace_files.MODULE, *workspace_files.WORKSPACES)
        )
        return [call for path in paths for call in workspace_files.literal_calls(path)]

    def bazel_arguments(self, function: str, argument: str) -> list[str]:
        """An argument's values in the MODULE.bazel and WORKSPACE calls that match a regex."""
        calls = (keywords for name, keywords in self._bazel_calls if re.fullmatch(function, name))
        return [value for call in calls if isinstance(value := call.get(argument), str)]

    @property
    def name(self) -> str | None:
        tables = (self.table("project"), self.setup, self.table("tool", "poetry"))
        names = (table.get("name") for table in tables)
        return next((name for name in names if isinstance(name, str)), None)

    @property
    def dependencies(self) -> list[str]:
        listed = self.table("project").get("dependencies") or self.setup.get("install_requires")
        if listed is None and "install_requires" in self.setup:
            listed = self.read("requirements.txt")
        if isinstance(listed, str):
            if listed.startswith("file:"):
                listed = "\n".join(self.read(name.strip()) for name in listed[5:].split(","))
            listed = listed.splitlines()
        return valid_requirements(as_list(listed or ()))

    @property
    def pip_hubs(self) -> list[str]:
        hubs = self.bazel_arguments(r"\w+\.parse", "hub_name")
        return hubs + self.bazel_arguments("pip_parse", "name")

    @property
    def pip_pythons(self) -> list[str]:
        return list(map(_major_minor, self.bazel_arguments(r"\w+\.parse", "python_version")))

    def stated_versions(self, packages: Sequence[PurePosixPath]) -> dict[VersionSource, Version]:
        """Each file that holds a version, the likeliest first. 0.0.0 is often a placeholder."""
        found = {}
        for source in self._version_sources(packages):
            with suppress(ConfigError, InvalidVersion):
                found[source] = Version(metadata.dynamic_version(self.sources.root, source))
        real = {source: version for source, version in found.items() if any(version.release)}
        return real or ({} if self.uses_git_tags else found)

    @cached_property
    def uses_git_tags(self) -> bool:
        tags = (git.query(self.sources.root, "tag", "--merged") or "").split()
        return self.has_scm_version or any(versions.in_tag(tag, "", None) for tag in tags)

    @property
    def has_scm_version(self) -> bool:
        is_hatch = self.table("tool", "hatch", "version").get("source") == "vcs"
        return is_hatch or "setuptools_scm" in self.table("tool") or "use_scm_version" in self.setup

    def _version_sources(self, packages: Sequence[PurePosixPath]) -> Iterator[VersionSource]:
        relative = self.sources.config_path
        if self.setup.get("version"):
            yield from (VersionSource(name, _SETUP_VERSION) for name in ("setup.py", "setup.cfg"))
        for name in _VERSION_FILES:
            folders = (*packages, self.sources.folder)
            yield from (VersionSource(relative(folder / name)) for folder in folders)
        for path in self.sources.paths:
            if path.name in _VERSION_FILES[:2] and self.sources.may_ship(path):
                yield VersionSource(relative(path))
        for name in ("VERSION", "VERSION.txt", "version.txt"):
            yield from map(VersionSource, (name, relative(name)))
        if "version" in self.table("tool", "poetry"):
            yield VersionSource("pyproject.toml", r"""(?m)^version\s*=\s*["']([^"']+)""")
        yield VersionSource(relative(workspace_files.MODULE), _MODULE_VERSION)
        yield VersionSource(relative("CMakeLists.txt"), _CMAKE_VERSION)

    def listed_pythons(self, classifiers: Sequence[str]) -> list[str]:
        """The Pythons of the classifiers, or else of rules_python's toolchains."""
        texts = [*classifiers, *map(self.read, ("pyproject.toml", "setup.py", "setup.cfg"))]
        registrations = r"python\.toolchain|python_register_toolchains"
        toolchains = map(_major_minor, self.bazel_arguments(registrations, "python_version"))
        return list(dict.fromkeys(_CLASSIFIER.findall("\n".join(texts)) or toolchains))

    def allowed_pythons(self, target_requires: str) -> list[str]:
        """The supported Pythons within `requires-python`, or all of them if none is."""
        requires = target_requires or self.table("project").get("requires-python")
        with suppress(InvalidSpecifier):
            specifier = SpecifierSet(str(requires or self.setup.get("python_requires") or ""))
            if allowed := [one for one in PYTHONS if f"{one.removesuffix('t')}.99" in specifier]:
                return allowed
        return list(PYTHONS)

    def cuda_version(self) -> str | None:
        found = _CUDA_VERSION.findall(self.bazelrc) + self.bazel_arguments(r"cuda\.\w+", "version")
        return next((_major_minor(one) for one in found if re.match(r"\d+\.\d+", one)), None)

    def cuda_archs(self) -> list[str]:
        flags = " ".join(_ARCH_FLAG.findall(self.bazelrc))
        found = re.findall(r"(?:sm|compute)_(\d{2,3}[af]?)|\b(\d{1,2})\.(\d)\b", flags)
        return list(dict.fromkeys("".join(parts) for parts in found))


def valid_requirements(lines: Iterable[str], *, with_versions: bool = True) -> list[str]:
    found = {}
    for line in lines:
        with suppress(InvalidRequirement):
            wanted = Requirement(re.sub(r"\s#.*|\\$", "", line))
            found[wanted.name, wanted.marker] = str(wanted) if with_versions else wanted.name
    return list(dict.fromkeys(found.values()))


def as_list(value: object) -> list[str]:
    """A list's items, or a string's words: tools such as cibuildwheel accept both."""
    return list(map(str, value)) if isinstance(value, list | tuple) else str(value).split()


def _major_minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _literal(node: ast.expr) -> object:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None
