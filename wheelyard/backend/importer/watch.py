"""Tell whether any input of the build may have changed, without starting Bazel."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

# ruff: noqa: PTH116  # Every import pays for these loops, and pathlib is slow.

_OF_EDITORS = (".swp", ".swo", ".swx", "~", "#", "4913")
_OF_TOOLS = ("__pycache__", ".git", ".DS_Store", "node_modules", "wheelyard-artifacts")
_PYTHON = (".py", ".pyi")


def is_litter(name: str) -> bool:
    is_cache = name.startswith(".") and name.endswith("_cache")
    return is_cache or name in _OF_TOOLS or name.startswith(".#") or name.endswith(_OF_EDITORS)


def describe(files: Iterable[str], folders: dict[str, bool], started: int) -> dict[str, Any]:
    """A glob() may have read `folders`. Each is True if Bazel takes no Python file from it."""
    statuses = {path: _status(path) for path in files}
    listings = {
        path: (_status(path), _names(path, skips), skips) for path, skips in folders.items()
    }
    # What changed during the build may have been read before that.
    return {
        "files": {path: [] if now and now[0] >= started else now for path, now in statuses.items()},
        "folders": {
            path: [None, [""] if _is_newer(path, names, started) else names, skips]
            if now and now[0] >= started
            else [now, names, skips]
            for path, (now, names, skips) in listings.items()
        },
    }


def has_changed(watched: dict[str, Any]) -> bool:
    return any(_status(path) != known for path, known in watched["files"].items()) or any(
        _status(path) != known and _names(path, skips) != names
        for path, (known, names, skips) in watched["folders"].items()
    )


def _is_newer(folder: str, names: list[str], started: int) -> bool:
    files = (f"{folder}/{name}" for name in names if not name.endswith("/"))
    return any(status[0] >= started for status in map(_status, files) if status)


def _status(path: str) -> list[int] | None:
    """The ctime also moves when a tool puts an old file back with its old mtime."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ctime_ns, status.st_size, status.st_ino]


def _names(folder: str, skips_python: bool) -> list[str]:
    try:
        entries = [one for one in os.scandir(folder) if not is_litter(one.name)]
    except OSError:
        return []
    wanted = (one for one in entries if not (skips_python and one.name.endswith(_PYTHON)))
    return sorted(one.name + "/" * one.is_dir() for one in wanted)
