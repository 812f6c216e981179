"""Store each step's result on disk, with the fingerprint of its inputs."""

import pickle
import shutil
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.snapshot import Fingerprint, combine
from wheelyard.core import console, files

_MAX_UNUSED_SECONDS = 30 * 24 * 3600


def folder_for(invocation: Invocation) -> Path:
    """The name covers this package's source, so that no version unpickles another's entries."""
    code = [file.read_text("utf-8") for file in sorted(Path(__file__).parent.rglob("*.py"))]
    command = str(invocation.folder), str(invocation.python), *invocation.args
    key = combine(*command, sys.prefix, *code)
    return files.cache_folder() / "lint" / key.digest.hex()[:20]


class CacheEntry(NamedTuple):
    """A cached value, and the digest of its inputs."""

    digest: bytes
    value: Any


class Cache:
    """One run's view of the cache, disabled if `folder` is None.

    Each key holds only its latest entry, so the size follows the number of files.
    """

    def __init__(self, folder: Path | None, section: str) -> None:
        self._opened_ns = time.time_ns()
        self.folder = folder / section if folder else None
        try:
            if folder:
                (folder / section).mkdir(parents=True, exist_ok=True)
                folder.touch()
                _remove_unused(folder.parent)
        except OSError as error:
            self._disable(error)

    def get(self, key: str) -> CacheEntry | None:
        if self.folder:
            with suppress(OSError, zlib.error):  # zlib's checksum makes a damaged entry a miss.
                packed = (self.folder / _file_name(key)).read_bytes()
                return CacheEntry(*pickle.loads(zlib.decompress(packed)))
        return None

    def put(self, key: str, fingerprint: Fingerprint, value: object) -> None:
        # If an input was written during the run, pylint may have read either version.
        if self.folder and fingerprint.written_ns < self._opened_ns:
            packed = zlib.compress(pickle.dumps((fingerprint.digest, value)), level=1)
            try:
                files.replace_file(self.folder / _file_name(key), packed)
            except OSError as error:
                self._disable(error)

    def _disable(self, error: OSError) -> None:
        console.warn(f"results are not cached: {error}")
        self.folder = None


def _file_name(key: str) -> str:
    return combine(key).digest.hex()[:32]


def _remove_unused(parent: Path) -> None:
    for folder in parent.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _MAX_UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
