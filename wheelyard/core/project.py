"""Finds and loads the project that a task works on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyproject_metadata import StandardMetadata

from wheelyard.core import config, metadata, tables
from wheelyard.core.errors import ConfigError

_WORKSPACE_MARKERS = ("MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE")


@dataclass(frozen=True)
class Project:
    """A checked `pyproject.toml`, and the folder that holds it."""

    root: Path
    config: config.Config
    metadata: StandardMetadata

    @property
    def workspace(self) -> Path:
        for folder in (self.root, *self.root.parents):
            if any((folder / marker).is_file() for marker in _WORKSPACE_MARKERS):
                return folder
        raise ConfigError(str(self.root), "not in a Bazel workspace", "Add a MODULE.bazel.")

    @property
    def labels(self) -> dict[str, str]:
        """The entries of `files` that Bazel makes. `:name` is in the project's own package."""
        package = "//" + "/".join(self.root.relative_to(self.workspace).parts)
        return {
            entry: package * source.startswith(":") + source
            for entry, source in self.config.files.items()
            if config.is_label(source)
        }

    @property
    def lock_path(self) -> Path:
        return self.root / "wheelyard.lock"

    @property
    def artifacts(self) -> Path:
        return self.root / "wheelyard-artifacts"


def find(start: Path) -> Project:
    """The nearest project at or above `start`."""
    start = start.resolve()
    for folder in (start, *start.parents):
        path = folder / "pyproject.toml"
        if path.is_file():
            pyproject = tables.read_toml(path)
            tools = pyproject.get("tool")
            if isinstance(tools, dict) and "wheelyard" in tools:
                return _load(path, pyproject)
    raise ConfigError(
        str(start),
        f"no pyproject.toml here or above has a [{config.KEY}] table",
        "Add one with `pythons`, `platforms` and `files`.",
    )


def _load(path: Path, pyproject: dict[str, Any]) -> Project:
    try:
        settings = config.parse(pyproject["tool"]["wheelyard"])
        return Project(path.parent, settings, metadata.read(path.parent, pyproject, settings))
    except ConfigError as error:
        raise ConfigError(str(path), str(error), error.advice) from error
