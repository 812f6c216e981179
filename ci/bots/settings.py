"""Load the `github` and `publish` config tables. The bots need no other config."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import config, config_tables, github_config, project, tables
from wheelyard.core.errors import ConfigError
from wheelyard.core.github_config import GitHub


@dataclass(frozen=True)
class BotConfig:
    """The bots' config. `destination` is relative to `root`."""

    github: GitHub
    destination: str
    root: Path


def load(start: Path) -> BotConfig:
    nearest = project.nearest_pyproject(start)
    if nearest is None:
        return BotConfig(GitHub(), config_tables.DEFAULT_DESTINATION, start.resolve())
    path, pyproject = nearest
    try:
        return _parse(pyproject["tool"]["wheelyard"], path.parent)
    except ConfigError as error:
        raise ConfigError(str(path), str(error), error.advice) from error


def _parse(table: object, root: Path) -> BotConfig:
    if not isinstance(table, dict):
        raise ConfigError(config.KEY, "expected a table")
    for key in table.keys() - {"github", "publish"}:
        # Nothing else validates these keys here, and a typo would silently turn the bots off.
        if meant := difflib.get_close_matches(key.lower(), ["github", "publish"], cutoff=0.8):
            raise ConfigError(f"{config.KEY}.{key}", "unknown key", f'Did you mean "{meant[0]}"?')
    github = tables.convert(table.get("github", {}), GitHub, github_config.KEY)
    publish = tables.convert(
        table.get("publish", {}), config_tables.Publish, f"{config.KEY}.publish"
    )
    return BotConfig(github, publish.to, root)
