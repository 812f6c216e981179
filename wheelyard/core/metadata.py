"""The `[project]` table, with its dynamic fields filled in."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pyproject_metadata import ConfigurationError, StandardMetadata

from wheelyard.core import tables
from wheelyard.core.config import KEY, Config
from wheelyard.core.config_tables import DependencySource, VersionSource
from wheelyard.core.errors import ConfigError, suggest

_IDENTITY = ("name", "version")
_ANNOTATION = r":[ \t\w.|]{1,80}(?:\[[^=\n]{1,80}\][ \t]*)?"
_ASSIGNMENT = rf"(?:export[ \t]+)?(?i:__version__|version)[ \t]*(?:{_ANNOTATION}|[:?])?="
# More names may follow, as in `__version__ = version = "1.4"`. Shells and make need no quotes,
# but a bare number without a dot may be only the major version, or a variable's name.
_ASSIGNED_VERSION = (
    rf"""^{_ASSIGNMENT}(?:[ \t]*\w+[ \t]*=){{0,8}}[ \t]*(?:["']|(?=v?\d))"""
    r"""((?<=["'])[^"'\n]+(?=["'])|(?<!["'])v?\d+\.\d[\w.+-]*)["']?[ \t]*(?:#.*)?$"""
)
_ANY_ASSIGNMENT = rf"^(?:{_ASSIGNMENT}|[^#\n]{{0,80}}\b(?:__version__|VERSION)[ \t]*\+?=(?!=)).*"


class _Metadata(StandardMetadata):
    """Allows `license-files` beside a licence that is no SPDX expression, as setuptools does."""

    def validate(self, *, warn: bool = True) -> None:
        listed = self.license_files
        self.license_files = listed if isinstance(self.license, str | None) else None
        super().validate(warn=warn)
        self.license_files = listed


def identity(
    root: Path, pyproject: dict[str, Any], config: Config
) -> tuple[str | None, Version | None]:
    """Read only the name and the version, since another build tool may own the other keys."""
    table = pyproject.get("project")
    name, version = (table.get(key) if isinstance(table, dict) else None for key in _IDENTITY)
    if config.version:
        version = dynamic_version(root, config.version)
    try:
        return (
            canonicalize_name(name) if isinstance(name, str) else None,
            None if version is None else Version(str(version)),
        )
    except InvalidVersion as error:
        raise ConfigError("project.version", str(error), 'Write it like "1.4.0".') from error


def unknown_version(needed_for: str) -> ConfigError:
    return ConfigError(
        f"{KEY}.version",
        f"missing, and {needed_for} needs the version before a wheel is built",
        "Set version.file, or version.git-tag = true, or project.version.",
    )


def read(
    root: Path,
    pyproject: dict[str, Any],
    config: Config,
    changes: dict[str, Any],
    extras: Sequence[str] = (),
) -> StandardMetadata:
    """Read the whole table. `changes` and the `extras` to test are one distribution's."""
    table = pyproject.get("project")
    if not isinstance(table, dict):
        raise ConfigError("project", "missing", "Add a [project] table with a name and a version.")
    static = _fill_dynamic_fields(root, table, config) | changes
    _check_text_files(root, static)
    try:
        metadata = _Metadata.from_pyproject({"project": static}, root, allow_extra_keys=False)
    except ConfigurationError as error:
        raise ConfigError(error.key or "project", str(error)) from error
    _check_against(metadata, config, extras)
    if readme := metadata.readme:
        metadata.readme = dataclasses.replace(readme, text=readme.text.removeprefix("\ufeff"))
    return metadata


def _fill_dynamic_fields(root: Path, table: dict[str, Any], config: Config) -> dict[str, Any]:
    filled: dict[str, Any] = {}
    if config.version:
        filled["version"] = dynamic_version(root, config.version)
    if config.dependencies:
        filled["dependencies"] = _read_dependencies(root, config.dependencies)
    dynamic = table.get("dynamic", [])
    if not isinstance(dynamic, list):
        raise ConfigError("project.dynamic", "expected a list", 'Write it like ["version"].')
    for field in filled:
        if field in table or field not in dynamic:
            advice = f'List "{field}" in project.dynamic, and give project.{field} no value.'
            raise ConfigError(f"{KEY}.{field}", f"project.{field} is not dynamic", advice)
    for field in map(str, dynamic):
        if field not in filled:
            from_file = field in ("version", "dependencies")
            advice = f"Set {KEY}.{field}.file." if from_file else f"Write out project.{field}."
            raise ConfigError("project.dynamic", f'nothing gives "{field}" a value', advice)
    return {**table, **filled, "dynamic": []}


def dynamic_version(root: Path, source: VersionSource) -> str:
    if source.git_tag:
        return "0"  # A placeholder. `wheelyard/core/version.py` reads the tag.
    text = tables.read_text(root / source.file)
    if source.pattern is None and len(text.split()) == 1 and "=" not in text:
        return text.strip()
    key = f"{KEY}.version.pattern"
    advice = "Set the pattern to a regular expression whose one group is the version."
    try:
        pattern = re.compile(source.pattern or _ASSIGNED_VERSION, re.MULTILINE)
    except re.error as error:
        raise ConfigError(key, str(error), advice) from error
    if pattern.groups != 1:
        raise ConfigError(key, f"has {pattern.groups} groups", advice)
    for line in re.findall(_ANY_ASSIGNMENT, text, re.MULTILINE):
        if not source.pattern and not pattern.match(line):
            problem = f"{source.file} is never run, and computes its version: {line.strip()}"
            raise ConfigError(key, problem, advice)
    found = sorted(set(pattern.findall(text)))
    if len(found) != 1:
        problem = f"several versions ({', '.join(found)})" if found else "no version"
        raise ConfigError(key, f"finds {problem} in {source.file}", advice)
    return str(found[0])


def _read_dependencies(root: Path, source: DependencySource) -> list[str]:
    requirements, continued = [], ""
    for number, line in enumerate([*tables.read_text(root / source.file).splitlines(), ""], 1):
        if line.endswith("\\") and not line.lstrip().startswith("#"):
            continued += line[:-1]
            continue
        requirement, continued = re.sub(r"(^|\s)#.*", "", continued + line).strip(), ""
        if re.search(r"^-|\s--\w", requirement):
            problem = "a wheel's dependencies cannot hold pip options"
            raise ConfigError(f"{source.file}:{number}", problem, "List one requirement a line.")
        try:
            requirements += [str(Requirement(requirement))] if requirement else []
        except InvalidRequirement as error:
            raise ConfigError(f"{source.file}:{number}", str(error)) from error
    return requirements


def _check_text_files(root: Path, table: dict[str, Any]) -> None:
    """pyproject-metadata reads these itself, and would not say which one is not UTF-8."""
    for key in ("readme", "license"):
        value = table.get(key)
        name = value.get("file") if isinstance(value, dict) else value
        if isinstance(name, str) and (root / name).is_file():
            tables.read_text(root / name)


def _check_against(metadata: StandardMetadata, config: Config, tested: Sequence[str]) -> None:
    for python in dict.fromkeys(build.python for build in config.matrix):
        allowed = metadata.requires_python
        # A high patch number satisfies a minimum such as >=3.12.4.
        releases = (Version(f"{python.removesuffix('t')}.{patch}") for patch in (0, 99))
        if allowed and not any(release in allowed for release in releases):
            problem = f'"{python}" is ruled out by project.requires-python ({allowed})'
            raise ConfigError(f"{KEY}.pythons", problem, "Change one of the two.")
    extras = [str(canonicalize_name(extra)) for extra in metadata.optional_dependencies]
    for extra in tested:
        if canonicalize_name(extra) not in extras:
            problem = f'"{extra}" is not in project.optional-dependencies'
            advice = suggest(extra, extras) if extras else ""
            raise ConfigError(f"{KEY}.try.extras", problem, advice)
