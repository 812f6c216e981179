"""Finds and loads the project that a task works on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version
from pyproject_metadata import StandardMetadata

from wheelyard.core import console, git, metadata, tables, validation
from wheelyard.core.config import KEY, Config, Publish, is_label
from wheelyard.core.errors import ConfigError, NoProjectError
from wheelyard.core.platforms import platforms_named

_WORKSPACE_MARKERS = ("MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE")


@dataclass(frozen=True)
class Project:
    """A checked `pyproject.toml` and the folder that holds it, or one of its `products`."""

    root: Path
    config: Config
    whole_config: Config
    name: str | None
    """Canonical. None, like the version, where only an adopted wheel will tell."""
    version: Version | None
    metadata: StandardMetadata | None = None
    """None unless wheelyard packs this distribution."""
    listed: tuple["Project", ...] = ()

    @property
    def products(self) -> tuple["Project", ...]:
        """The project as each of its distributions sees it."""
        return self.listed or (self,)

    @property
    def names(self) -> set[str]:
        """Those that are known of all the distributions of a release."""
        listed = set[str](map(canonicalize_name, self.whole_config.wheels))
        return listed or set(filter(None, [self.name]))

    @property
    def siblings(self) -> set[str]:
        return self.names - {self.name}

    def require_wheel(self) -> None:
        try:
            validation.require_wheel(self.whole_config)
        except ConfigError as error:
            raise ConfigError(
                str(self.root / "pyproject.toml"), str(error), error.advice
            ) from error

    def may_be(self, name: str) -> bool:
        """A distribution whose name only its wheel will tell may be any."""
        return self.name in (None, name)

    def title(self, subject: object) -> str:
        """Among several distributions, a build or a platform alone would be ambiguous."""
        return f"{self.name} {subject}" if self.whole_config.wheels else str(subject)

    def logs(self, subject: object) -> Path:
        return self.artifacts.joinpath(*self.title(subject).split())

    @property
    def workspace(self) -> Path:
        return workspace_of(self.root)

    @property
    def checkout(self) -> Path:
        """All that can go into a wheel: the Bazel workspace, or less if git knows less."""
        return self.workspace if git.ask(self.workspace, "rev-parse") is not None else self.root

    @property
    def labels(self) -> dict[str, str]:
        """The entries of `files` that Bazel makes."""
        entries = self.config.files.items()
        return {entry: self.absolute(source) for entry, source in entries if is_label(source)}

    def absolute(self, label: str) -> str:
        """`:name` is in the project's own package."""
        package = "//" + "/".join(self.root.relative_to(self.workspace).parts)
        return package * label.startswith(":") + label

    @property
    def lock_path(self) -> Path:
        return self.root / "wheelyard.lock"

    @property
    def artifacts(self) -> Path:
        return self.root / "wheelyard-artifacts"


def find(start: Path) -> Project:
    """The nearest project at or above `start`."""
    if nearest := nearest_pyproject(start):
        return _load(*nearest)
    raise NoProjectError(
        str(start.resolve()),
        f"no pyproject.toml here or above has a [{KEY}] table",
        "Run `wheelyard init` in the Bazel workspace.",
    )


def is_in_workspace(start: Path) -> bool:
    return any(map(is_workspace, (start, *start.parents)))


def is_workspace(folder: Path) -> bool:
    return any((folder / marker).is_file() for marker in _WORKSPACE_MARKERS)


def workspace_of(start: Path) -> Path:
    for folder in (start, *start.parents):
        if is_workspace(folder):
            return folder
    raise ConfigError(str(start), "not in a Bazel workspace", "Add a MODULE.bazel.")


def publishing_of(start: Path, names: Collection[str]) -> Publish:
    """The `publish` table of the nearest project, unless its names show it to be another."""
    try:
        path, pyproject = nearest_pyproject(start) or (start, {})
    except ConfigError as error:
        console.say(f"warning: no config is used: {error}")
        return Publish()
    match pyproject:
        case {"tool": {"wheelyard": {"wheels": dict() as listed}}} if listed:
            own = list(listed)
        case {"tool": {"wheelyard": {"project": {"name": str() as name}}}} | {
            "project": {"name": str() as name}
        }:
            own = [name]
        case _:
            own = list(names)
    match pyproject:
        case {"tool": {"wheelyard": {"publish": table}}} if any(
            canonicalize_name(name) in names for name in own
        ):
            return tables.convert(table, Publish, f"{path}: {KEY}.publish")
    return Publish()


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


def _load(path: Path, pyproject: dict[str, Any]) -> Project:
    try:
        settings = validation.parse(pyproject["tool"]["wheelyard"])
        for name in settings.glibc:
            if not set(platforms_named(name)) & set(settings.target_platforms):
                console.say(f"warning: {KEY}.glibc.{name} is for none of the platforms")
        return _assemble(path.parent, pyproject, settings)
    except ConfigError as error:
        raise ConfigError(str(path), str(error), error.advice) from error


def _assemble(root: Path, pyproject: dict[str, Any], settings: Config) -> Project:
    if settings.project:
        shared = pyproject.get("project")
        pyproject = pyproject | {
            "project": (shared if isinstance(shared, dict) else {}) | settings.project
        }
    whole = Project(root, settings, settings, *metadata.identity(root, pyproject, settings))
    products = []
    for name, own in settings.products.items():
        product = replace(whole, config=own, name=canonicalize_name(name) or whole.name)
        if own.files:
            changes = settings.wheels[name].project | {"name": name} if name else {}
            product = replace(product, metadata=metadata.read(root, pyproject, own, changes))
        products.append(product)
    if whole.version is None and any("version" in one.config.placeholders for one in products):
        raise metadata.unknown_version("{version}")
    if whole.version is None and settings.publish.if_version_taken == "post-release":
        raise metadata.unknown_version("a post-release")
    return replace(whole, listed=tuple(products)) if settings.wheels else products[0]
