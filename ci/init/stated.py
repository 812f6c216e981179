"""What a project already says of its name, version, Pythons, ABI and CUDA. Nothing is run."""

import ast
import configparser
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from wheelyard.bazel import workspace_files
from wheelyard.ci.init.sources import Sources, parsed, text_of
from wheelyard.core import git, metadata
from wheelyard.core.config import VersionSource
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import PYTHONS
from wheelyard.release import version as versions

WITH_GIL = [python for python in PYTHONS if not python.endswith("t")]

_VERSION_FILES = ("_version.py", "version.py", "__about__.py", "__init__.py")
_IN_SETUP = r"""(?i)\b_*version_*\s*=\s*["']?(\d[\w.!+-]*)"""
_IN_MODULE = r"""(?m)^module\([^)]*?\bversion\s*=\s*["']([^"']+)"""
_IN_CMAKE = r"(?im)^project\([^)]*?\bVERSION\s+([\d.]+)"
_CLASSIFIER = re.compile(r"Programming Language :: Python :: (3\.\d+)")
_LIMITED_API = re.compile(r"(?i)py[-_]limited[-_]api\W{1,5}(?:cp3(\d+)|3\.(\d+)|0x03([0-9a-f]{2}))")
_ARCH_FLAG = re.compile(r"(?im)^[^#\n]*(?:archs|compute_capabilities)=(?!@)(\S+)")
_CUDA_VERSION = re.compile(r"""(?m)^[^#\n]*HERMETIC_CUDA_VERSION=["']?(\d+\.\d+)""")


@dataclass(frozen=True)
class Stated:
    """Reads pyproject.toml, setup.py, setup.cfg, MODULE.bazel, WORKSPACE and .bazelrc."""

    sources: Sources
    pyproject: Mapping[str, Any]

    def table(self, *keys: str) -> Mapping[str, Any]:
        found: object = self.pyproject
        for key in keys:
            found = found.get(key) if isinstance(found, Mapping) else None
        return found if isinstance(found, Mapping) else {}

    def text(self, name: str) -> str:
        return text_of(self.sources.root / name)

    @cached_property
    def bazelrc(self) -> str:
        return self.sources.text(PurePosixPath(".bazelrc"))

    @cached_property
    def setup(self) -> dict[str, object]:
        """The arguments of setup(), and setup.cfg's metadata. One that is computed is None."""
        found: dict[str, object] = {}
        config = configparser.ConfigParser(interpolation=None)
        with suppress(configparser.Error):
            config.read_string(self.text("setup.cfg"))
            found |= config["metadata"] if config.has_section("metadata") else {}
        nodes, constants = list(ast.walk(parsed(self.text("setup.py")))), {}
        for node in nodes:
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    constants[name] = None if name in constants else _literal(value)
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            for given in (
                call.keywords if ast.unparse(call.func).rpartition(".")[2] == "setup" else ()
            ):
                is_name = isinstance(given.value, ast.Name)
                found[str(given.arg)] = (
                    constants.get(ast.unparse(given.value)) if is_name else _literal(given.value)
                )
        return found

    @property
    def setup_runs_bazel(self) -> bool:
        """Comments and descriptions do not count."""
        nodes = ast.walk(parsed(self.text("setup.py")))
        words = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
        return any(
            re.match(r"(?i)(\S*[/_])?bazel(isk)?(\.py|_path|_bin)?( (build|run)\b|$)", one)
            for one in words
        )

    @property
    def has_other_build(self) -> bool:
        """Whether another tool would act on a [project] table."""
        return bool(self.setup or self.text("setup.py") or self.table("build-system"))

    @cached_property
    def bazel_calls(self) -> list[tuple[str, dict[str, object]]]:
        paths = (
            self.sources.workspace / name
            for name in (workspace_files.MODULE, *workspace_files.WORKSPACES)
        )
        return [call for path in paths for call in workspace_files.literal_calls(path)]

    def of_bazel(self, calls: str, argument: str) -> list[str]:
        """`calls` is a regular expression for the functions' names."""
        found = (
            given.get(argument) for name, given in self.bazel_calls if re.fullmatch(calls, name)
        )
        return [value for value in found if isinstance(value, str)]

    @property
    def distribution(self) -> str | None:
        tables = (self.table("project"), self.setup, self.table("tool", "poetry"))
        names = (table.get("name") for table in tables)
        return next((name for name in names if isinstance(name, str)), None)

    @property
    def dependencies(self) -> list[str]:
        listed = self.table("project").get("dependencies") or self.setup.get("install_requires")
        if listed is None and "install_requires" in self.setup:
            listed = self.text("requirements.txt").splitlines()
        return valid_requirements(words_of(listed or ()))

    @property
    def pip_hubs(self) -> list[str]:
        return self.of_bazel(r"\w+\.parse", "hub_name") + self.of_bazel("pip_parse", "name")

    @property
    def pip_pythons(self) -> list[str]:
        return list(map(_minor, self.of_bazel(r"\w+\.parse", "python_version")))

    def version(self, packages: Sequence[PurePosixPath]) -> VersionSource | None:
        """The file that has it, so that it stays in one place."""
        for source in self._version_sources(packages):
            with suppress(ConfigError, InvalidVersion):
                if any(Version(metadata.dynamic_version(self.sources.root, source)).release):
                    return source
        tags = (git.query(self.sources.root, "tag", "--merged") or "").split()
        is_tagged = any(versions.in_tag(tag, "", None) for tag in tags)
        by_tags = "setuptools_scm" in self.table("tool") or "use_scm_version" in self.setup
        return VersionSource(git_tag=True) if is_tagged or by_tags else None

    def _version_sources(self, packages: Sequence[PurePosixPath]) -> Iterator[VersionSource]:
        relative = self.sources.from_root
        if self.setup.get("version"):
            yield from (VersionSource(name, _IN_SETUP) for name in ("setup.py", "setup.cfg"))
        for name in _VERSION_FILES:
            yield from (VersionSource(relative(package / name)) for package in packages)
        for name in ("VERSION", "VERSION.txt", "version.txt"):
            yield from map(VersionSource, (name, relative(PurePosixPath(name))))
        if "version" in self.table("tool", "poetry"):
            yield VersionSource("pyproject.toml", r"""(?m)^version\s*=\s*["']([^"']+)""")
        yield VersionSource(relative(PurePosixPath(workspace_files.MODULE)), _IN_MODULE)
        yield VersionSource(relative(PurePosixPath("CMakeLists.txt")), _IN_CMAKE)

    def pythons(self, classifiers: Sequence[str]) -> list[str]:
        """The first list that there is, supported or not."""
        builds = self.table("tool", "cibuildwheel").get("build", ())
        globs = [one.partition("-")[0] for one in words_of(builds) if re.match(r"cp3\d", one)]
        texts = [*classifiers, *map(self.text, ("pyproject.toml", "setup.py", "setup.cfg"))]
        return (
            [
                one
                for one in PYTHONS
                if any(fnmatchcase(f"cp{one.replace('.', '')}", glob) for glob in globs)
            ]
            or _CLASSIFIER.findall("\n".join(texts))
            or list(
                map(
                    _minor,
                    self.of_bazel(
                        r"python\.toolchain|python_register_toolchains", "python_version"
                    ),
                )
            )
        )

    def allowed_pythons(self, of_wheel: str) -> list[str]:
        wanted = (
            of_wheel
            or self.table("project").get("requires-python")
            or self.setup.get("python_requires")
        )
        with suppress(InvalidSpecifier):
            allows = SpecifierSet(str(wanted or "")).contains
            return [one for one in PYTHONS if allows(f"{one.removesuffix('t')}.99")] or list(
                PYTHONS
            )
        return list(PYTHONS)

    def cuda_version(self) -> str | None:
        found = _CUDA_VERSION.findall(self.bazelrc) + self.of_bazel(r"cuda\.\w+", "version")
        return next((_minor(one) for one in found if re.match(r"\d+\.\d+", one)), None)

    def cuda_archs(self) -> list[str]:
        flags = " ".join(_ARCH_FLAG.findall(self.bazelrc))
        found = re.findall(r"(?:sm|compute)_(\d{2,3}[af]?)|\b(\d{1,2})\.(\d)\b", flags)
        return list(dict.fromkeys("".join(parts) for parts in found))


def limited_api(text: str) -> str | None:
    """The Python of the first setting of the limited API in a text."""
    if found := _LIMITED_API.search(re.sub(r"(?m)^\s*#(?!\s*define).*", "", text)):
        return f"3.{found[1] or found[2] or int(found[3], 16)}"
    return None


def valid_requirements(lines: Iterable[str], *, with_versions: bool = True) -> list[str]:
    found = {}
    for line in lines:
        with suppress(InvalidRequirement):
            wanted = Requirement(re.sub(r"\s#.*|\\$", "", line))
            found[wanted.name] = str(wanted) if with_versions else wanted.name
    return list(found.values())


def words_of(value: object) -> list[str]:
    """cibuildwheel takes a string or a list."""
    return list(map(str, value)) if isinstance(value, list | tuple) else str(value).split()


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _literal(node: ast.expr) -> object:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None
