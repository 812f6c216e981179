"""Find the Bazel version that a workspace requests."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from wheelyard.core import tables

DEFAULT = "7.7.1"
VARIABLE = "USE_BAZEL_VERSION"
# Identifies the .bazeliskrc files that earlier releases wrote too, so it must not change.
BAZELISKRC_HEADING = (
    "# Written by `wheelyard toolchains.configure` for this machine. Do not commit it."
)

_DEFAULT_MAJOR = int(DEFAULT.partition(".")[0])
_MIN_COMPATIBLE_MAJOR = re.compile(r"bazel_compatibility\s*=\s*\[[^\]]{0,200}?>=?(\d{1,3})\.")
_FALLBACK_VARIABLE = "USE_BAZEL_FALLBACK_VERSION"


def requested(workspace: Path) -> str:
    return requested_version(workspace, os.environ, Path.home())


def requested_version(workspace: Path, env: Mapping[str, str], home: Path | None) -> str:
    """Follow bazelisk's order of precedence. Return "" if bazelisk is to refuse.

    Unlike bazelisk, default to `DEFAULT` and not to the latest release. A module that needs a
    newer Bazel gets the oldest major version that it accepts.
    """
    sources = [
        env,
        *(_read_bazeliskrc(folder / ".bazeliskrc") for folder in (workspace, home) if folder),
    ]
    for settings in sources:
        if settings.get(VARIABLE):
            return settings[VARIABLE]
    if first_line := "".join(_lines(workspace / ".bazelversion")[:1]):
        return first_line
    # GitHub's runners set a fallback for every job, so only the project's own file counts.
    if fallback := _read_bazeliskrc(workspace / ".bazeliskrc").get(_FALLBACK_VARIABLE):
        mode, _, version = fallback.rpartition(":")
        return "" if "error" in (mode, version) else version
    module = "".join(line.partition("#")[0] for line in _lines(workspace / "MODULE.bazel"))
    oldest = _MIN_COMPATIBLE_MAJOR.search(module)
    return f"{oldest[1]}.x" if oldest and int(oldest[1]) > _DEFAULT_MAJOR else DEFAULT


def files_that_choose(workspace: Path) -> list[Path]:
    """The workspace's .bazeliskrc, if it names a version. It may also hold only a mirror."""
    path = workspace / ".bazeliskrc"
    return [path] if {VARIABLE, _FALLBACK_VARIABLE} & _read_bazeliskrc(path).keys() else []


def conda_spec(version: str) -> str | None:
    """Return None if only bazelisk can fetch it: a fork, a commit or a release candidate."""
    if version == "latest":
        return "bazel"
    if found := re.fullmatch(r"(\d+)\.[x*]", version, re.ASCII):
        return f"bazel {found[1]}.*"
    return f"bazel =={version}" if re.fullmatch(r"\d+\.\d+\.\d+", version, re.ASCII) else None


def is_generated_bazeliskrc(path: Path) -> bool:
    """Whether wheelyard wrote the file, and the user has added nothing."""
    lines = _lines(path)
    return len(lines) == 2 and lines[0] == BAZELISKRC_HEADING


def _read_bazeliskrc(path: Path) -> dict[str, str]:
    lines = _lines(path)
    if lines[:1] == [BAZELISKRC_HEADING]:
        del lines[:2]  # These point at the locked Bazel, and must not override .bazelversion.
    pairs = (line.partition("=") for line in lines)
    return {key.strip(): value.strip() for key, _, value in pairs}


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in tables.read_text(path).splitlines()] if path.is_file() else []
