"""A cache that is empty but for downloaded packages."""

import os
import signal
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelyard.core.files import cache_folder

_USERS_CACHE = cache_folder()


@contextmanager
def scratch_cache():
    """It lies in the user's cache, so that hard links into the packages work."""
    (_USERS_CACHE / "packages").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_USERS_CACHE, prefix="caché for tests ") as name:
        cache = Path(name)
        (cache / "packages").symlink_to(_USERS_CACHE / "packages")
        try:
            yield cache
        finally:
            stop_bazel_servers(cache)


def stop_bazel_servers(cache):
    for pid_file in cache.glob("bazel/*/*/server/server.pid.txt"):
        with suppress(ProcessLookupError, FileNotFoundError):
            os.kill(int(pid_file.read_text()), signal.SIGTERM)
        deadline = time.monotonic() + 10
        while pid_file.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
