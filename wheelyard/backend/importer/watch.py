"""Tell whether any input of the build has changed, without starting Bazel."""

import os
from collections.abc import Iterable
from typing import Any

# ruff: noqa: PTH116, PTH120, PTH122  # Every import pays for these loops, and pathlib is slow.

_COMPILED = (".c", ".cc", ".cpp", ".cu", ".cuh", ".cxx", ".h", ".hh", ".hpp", ".inc")


def describe(inputs: Iterable[str], started: int) -> dict[str, Any]:
    """Note each file's status, and each folder's names, which a glob() may have read."""
    files = {path: _status(path) for path in inputs}
    suffixes = sorted({*_COMPILED, *(os.path.splitext(path)[1] for path in files)} - {""})
    folders = {os.path.dirname(path) for path, status in files.items() if status}
    return {
        # A file that was saved during the build may have been read before that.
        "files": {path: [] if now and now[0] >= started else now for path, now in files.items()},
        "folders": {folder: _names(folder, tuple(suffixes)) for folder in folders},
        "suffixes": suffixes,
    }


def has_changed(watched: dict[str, Any]) -> bool:
    suffixes = tuple(watched["suffixes"])
    return any(_status(path) != known for path, known in watched["files"].items()) or any(
        _names(folder, suffixes) != known for folder, known in watched["folders"].items()
    )


def _status(path: str) -> list[int] | None:
    """The ctime also moves when a tool puts an old file back with its old mtime."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ctime_ns, status.st_size, status.st_ino]


def _names(folder: str, suffixes: tuple[str, ...]) -> list[str]:
    try:
        entries = [one for one in os.scandir(folder) if not one.name.startswith((".", "__pyc"))]
    except OSError:
        return []
    return sorted(
        entry.name
        for entry in entries
        if entry.name.endswith(suffixes) or entry.is_dir(follow_symlinks=False)
    )
