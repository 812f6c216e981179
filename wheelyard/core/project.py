"""Find and load the project that a task works on."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from pyproject_metadata import StandardMetadata

from wheelyard.core import (
    console,
    files,
    git,
    metadata,
    nightlies,
    sdist_marker,
    tables,
    validation,
)
from wheelyard.core.config import KEY, Config, DistributionConfig, is_label
from wheelyard.core.config_tables import Api, Publish
from wheelyard.core.errors import ConfigError, NoProjectError
from wheelyard.core.platforms import Platform, platforms_named

_WORKSPACE_MARKERS = ("MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE")


@dataclass(frozen=True)
class Policy:
    """The part of a project's config that decides what may be published, and how."""

    publish: Publish = field(default_factory=Publish)
    api: Api | None = None
    root: Path | None = None


@dataclass(frozen=True)
class Project:
    """A validated `pyproject.toml` and the folder that holds it."""

    root: Path
    config: Config
    stated_name: str | None
    """The canonical name. Like the version, it is None where only an adopted wheel states it."""
    version: Version | None
    metadata: Mapping[str, StandardMetadata] = field(default_factory=dict)
    """Of each distribution that wheelyard packs from `files`, keyed like `config.distributions`."""
    sdist: sdist_marker.Marker | None = None
    """Set if the sources are an unpacked sdist, which has no git repository."""
    artifacts_folder: Path | None = None
    """The build backend keeps its logs out of the source tree."""
    is_nightly: bool = False
    """Its distributions then go by `publish.nightly-name`."""

    @property
    def name(self) -> str | None:
        return self.stated_name and self.renamed(self.stated_name)

    def renamed(self, name: str) -> str:
        """The name of one of its distributions in this build. Any other name stays."""
        own = {self.stated_name, *map(_name_in, self.config.distributions)}
        if self.is_nightly and self.config.publish.nightly_name and canonicalize_name(name) in own:
            return self.config.publish.name_of_nightly(name)
        return name

    def for_nightly(self, is_nightly: bool = True) -> "Project":
        if self.is_nightly or not (is_nightly and self.config.publish.nightly_name):
            return self
        if not self.names:
            advice = "Set project.name."
            raise ConfigError(f"{KEY}.publish.nightly-name", "needs the usual name", advice)
        nightly, listed = replace(self, is_nightly=True), self.metadata.items()
        renamed = {key: nightlies.renamed_metadata(one, nightly.renamed) for key, one in listed}
        return replace(nightly, metadata=renamed)

    @cached_property
    def distributions(self) -> list["Distribution"]:
        return [
            Distribution(
                self,
                config,
                self.renamed(_name_in(key)) if _name_in(key) else self.name,
                self.metadata.get(key),
            )
            for key, config in self.config.distributions.items()
        ]

    @property
    def names(self) -> set[str]:
        """The distribution names that the config states."""
        return {one.name for one in self.distributions if one.name}

    @property
    def policy(self) -> Policy:
        return Policy(self.config.publish, self.config.api, self.root)

    def require_wheel(self) -> None:
        with _errors_in(self.root / "pyproject.toml"):
            validation.require_wheel(self.config)

    def logs(self, subject: object) -> Path:
        return self.artifacts.joinpath(*str(subject).split())

    @property
    def workspace(self) -> Path:
        return workspace_of(self.root)

    @property
    def checkout(self) -> Path:
        """The folder whose changes count: the Bazel workspace if git tracks it, else the root."""
        return self.workspace if git.is_repository(self.workspace) else self.root

    def absolute(self, label: str) -> str:
        """Resolve `:name` against the project's own Bazel package."""
        package = "//" + "/".join(self.root.relative_to(self.workspace).parts)
        return package + label if label.startswith(":") else label

    @property
    def lock_path(self) -> Path:
        return self.root / "wheelyard.lock"

    @property
    def artifacts(self) -> Path:
        return self.artifacts_folder or self.root / "wheelyard-artifacts"

    def with_artifacts_in_cache(self) -> "Project":
        key = files.digest(os.fsencode(self.root))[:20]
        return replace(self, artifacts_folder=files.cache_folder() / "artifacts" / key)

    def files_in(self, folder: Path) -> list[Path]:
        """The source files below a folder. An sdist or an export has none to ignore."""
        if self.sdist is None and not git.is_absent(self.root):
            return git.unignored_files(self.root, folder)
        walked = os.walk(folder, followlinks=True)
        return sorted(Path(parent, name) for parent, _, names in walked for name in names)

    def read_pyproject(self) -> dict[str, Any]:
        return _with_overrides(tables.read_toml(self.root / "pyproject.toml"), self.config)


@dataclass(frozen=True)
class Distribution:
    """One installable name of a project, in one variant. Most projects have exactly one."""

    project: Project
    config: DistributionConfig
    name: str | None
    metadata: StandardMetadata | None = None
    """None for an adopted wheel, which brings its own."""

    @property
    def siblings(self) -> set[str]:
        """The names of the project's other distributions."""
        return self.project.names - {self.name}

    @property
    def labels(self) -> dict[str, str]:
        """The entries of `files` that Bazel builds."""
        entries = self.config.files.items()
        return {key: self.project.absolute(source) for key, source in entries if is_label(source)}

    def config_files(self) -> set[Path]:
        """The files that wheelyard itself reads to build it."""
        config, shared, stated = self.config, self.project.config, self.metadata
        names = ["pyproject.toml", self.project.lock_path.name]
        names += [source.file for source in (shared.version, shared.dependencies) if source]
        names += [name for glibc in config.glibc.values() for name in glibc.series]
        paths: list[Path | None] = [self.project.root / name for name in names if name]
        if stated:
            paths += [self.project.root / path for path in stated.license_files or ()]
            paths += [getattr(one, "file", None) for one in (stated.readme, stated.license)]
        before_build = config.before_build.requires if config.before_build else ()
        for line in (*config.requires, *before_build):
            if (url := urlsplit(Requirement(line).url or "")).scheme == "file":
                paths.append(Path(unquote(url.path)))
        return {path for path in paths if path}

    def may_be(self, name: str) -> bool:
        """Whether a wheel of this name can be ours. With no name in the config, any can."""
        return self.name in (None, name)

    def labelled(self, version: Version) -> Version:
        """The version of its wheels in a release."""
        is_plain = self.config.is_default or not self.config.variant
        return version if is_plain else Version(f"{version.public}+{self.config.variant}")

    def title(self, subject: object) -> str:
        """A build or platform as messages name it: after our name, if there are several."""
        if isinstance(subject, Platform) and self.config.variant:
            subject = f"{subject}+{self.config.variant}"
        return f"{self.name} {subject}" if self.project.config.wheels else str(subject)

    def logs(self, subject: object) -> Path:
        return self.project.logs(self.title(subject))


def find(start: Path) -> Project:
    """The nearest project at or above `start`."""
    if (nearest := nearest_pyproject(start)) is None:
        problem = f"no pyproject.toml here or above has a [{KEY}] table"
        advice = "Run `wheelyard init` in the Bazel workspace."
        raise NoProjectError(str(start.resolve()), problem, advice)
    path, pyproject = nearest
    with _errors_in(path):
        return _load(path.parent, pyproject)


def is_in_workspace(start: Path) -> bool:
    return any(map(is_workspace, (start, *start.parents)))


def is_workspace(folder: Path) -> bool:
    return any((folder / marker).is_file() for marker in _WORKSPACE_MARKERS)


def workspace_of(start: Path) -> Path:
    for folder in (start, *start.parents):
        if is_workspace(folder):
            return folder
    raise ConfigError(str(start), "not in a Bazel workspace", "Add a MODULE.bazel.")


def policy_of(starts: Iterable[Path], names: Collection[str]) -> Policy | None:
    """The rules of the first project, at or above one of `starts`, that builds any of `names`."""
    for path, pyproject in filter(None, map(nearest_pyproject, starts)):
        match pyproject:
            case {"tool": {"wheelyard": {"wheels": dict() as listed}}} if listed:
                own = list(listed)
            case {"tool": {"wheelyard": {"project": {"name": str() as name}}}} | {
                "project": {"name": str() as name}
            }:
                own = [name]
            case _:
                own = list(names)
        table = pyproject["tool"]["wheelyard"]
        match table:
            case {"publish": {"nightly-name": str() as pattern}}:
                own += [pattern.replace("{name}", name) for name in own]
        if isinstance(table, dict) and any(canonicalize_name(name) in names for name in own):
            publish = tables.convert(table.get("publish", {}), Publish, f"{path}: {KEY}.publish")
            api = tables.convert(table.get("api", {}), Api, f"{path}: {KEY}.api")
            return Policy(publish, api, path.parent)
    return None


def nearest_pyproject(start: Path) -> tuple[Path, dict[str, Any]] | None:
    start = start.resolve()
    for folder in (start, *start.parents):
        path = folder / "pyproject.toml"
        if path.is_file():
            pyproject = tables.read_toml(path)
            tools = pyproject.get("tool")
            if isinstance(tools, dict) and "wheelyard" in tools:
                return path, pyproject
    return None


def _name_in(key: str) -> str:
    return canonicalize_name(key.partition("+")[0])


def _with_overrides(pyproject: dict[str, Any], config: Config) -> dict[str, Any]:
    if not config.project:
        return pyproject
    shared = pyproject.get("project")
    return pyproject | {"project": (shared if isinstance(shared, dict) else {}) | config.project}


def _load(root: Path, pyproject: dict[str, Any]) -> Project:
    config = validation.parse(pyproject["tool"]["wheelyard"])
    for table in config.glibc:
        if not set(platforms_named(table)) & set(config.target_platforms):
            console.warn(f"{KEY}.glibc.{table} is for none of the platforms")
    pyproject = _with_overrides(pyproject, config)
    if config.sdist:
        validation.require_own_backend(config, pyproject)
    name, version = metadata.identity(root, pyproject, config)
    packed = {}
    for key, own in config.distributions.items():
        if own.files:
            listed = key.partition("+")[0]
            overrides = config.wheels[listed].project | {"name": listed} if listed else {}
            packed[key] = metadata.read(root, pyproject, config, overrides, own.wheel_test.extras)
    if version and version.local and config.labels:
        problem = f"{version} has a local part, where each variant puts its label"
        raise ConfigError("project.version", problem, f"Remove +{version.local}.")
    if version is None:
        if any("version" in own.placeholders for own in config.distributions.values()):
            raise metadata.unknown_version("{version}")
        if config.publish.makes_post_releases:
            raise metadata.unknown_version("a post-release")
    marker = sdist_marker.read(root)
    is_nightly = bool(marker and nightlies.is_nightly(Version(marker.version)))
    return Project(root, config, name, version, packed, marker).for_nightly(is_nightly)


@contextmanager
def _errors_in(path: Path) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(str(path), str(error), error.advice) from error
