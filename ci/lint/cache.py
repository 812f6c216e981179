"""Keeps the results of steps, each with a seal of what it rested on."""

import pickle
import shutil
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wheelyard.ci.lint.setting import Setting
from wheelyard.ci.lint.snapshot import State, combine
from wheelyard.core import console, files

_UNUSED_SECONDS = 30 * 24 * 3600


def home_for(setting: Setting) -> Path:
    """One for each way of running pylint, and for each version of the code that fills it."""
    code = [
        path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.rglob("*.py"))
    ]
    key = combine(str(setting.folder), str(setting.python), *setting.words, sys.prefix, *code)
    return files.cache_folder() / "lint" / key.digest.hex()[:20]


class Entry(NamedTuple):
    """A result, and the digest of its seal."""

    seal: bytes
    result: Any


class Cache:
    """For one run. With no `home`, nothing is found or kept.

    An entry replaces the last one of its name, so the size follows the number of files.
    """

    def __init__(self, home: Path | None, part: str) -> None:
        self._opened_ns = time.time_ns()
        self._folder = home / part if home else None
        try:
            if home:
                (home / part).mkdir(parents=True, exist_ok=True)
                home.touch()
                _remove_unused(home.parent)
        except OSError as error:
            self._give_up(error)

    def __bool__(self) -> bool:
        return self._folder is not None

    def get(self, name: str) -> Entry | None:
        if self._folder:
            with suppress(OSError, zlib.error):  # Its checksum makes a damaged entry a miss.
                packed = (self._folder / _file_name(name)).read_bytes()
                return Entry(*pickle.loads(zlib.decompress(packed)))
        return None

    def put(self, name: str, seal: State, result: object) -> None:
        # Of a file that was written during the run, pylint may have read either version.
        if self._folder and seal.written_ns < self._opened_ns:
            packed = zlib.compress(pickle.dumps((seal.digest, result)), level=1)
            try:
                files.replace_file(self._folder / _file_name(name), packed)
            except OSError as error:
                self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        console.say(f"warning: results are not cached: {error}")
        self._folder = None


def _file_name(name: str) -> str:
    return combine(name).digest.hex()[:32]


def _remove_unused(homes: Path) -> None:
    for folder in homes.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
