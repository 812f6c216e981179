"""Size Bazel's disk cache, and trim it. Bazel does so only while idle, which in CI is never."""

import os
from contextlib import suppress
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.config import bytes_in
from wheelyard.core.errors import UsageError

_VARIABLE = "WHEELYARD_DISK_CACHE_SIZE"
# GitHub keeps 10 GB of caches for a repository, and each group of builds has its own.
_DEFAULT, _ON_GITHUB = "20 GiB", "2 GiB"


def folder() -> Path:
    return files.cache_folder() / "actions"


def max_bytes() -> int:
    is_own_runner = os.environ.get("RUNNER_ENVIRONMENT") == "self-hosted"
    on_github = os.environ.get("GITHUB_ACTIONS") and not is_own_runner
    size = os.environ.get(_VARIABLE) or (_ON_GITHUB if on_github else _DEFAULT)
    if found := bytes_in(size):
        return found
    raise UsageError(f"{_VARIABLE} cannot be {size!r}", 'Write it like "5 GB".')


def trim_in_ci() -> None:
    """Delete the least recently used entries. Bazel treats an incomplete result as a miss."""
    if not (os.environ.get("CI") or os.environ.get("GITHUB_ACTIONS")):
        return
    entries = []
    for path in (*folder().glob("ac/*/*"), *folder().glob("cas/*/*")):
        with suppress(FileNotFoundError):
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    room = max_bytes()
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)
