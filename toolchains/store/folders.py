"""Keep folders in the store: each appears whole, and is made again if it is damaged."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wheelyard.core import console, files
from wheelyard.toolchains.store import integrity


def root() -> Path:
    return files.cache_folder() / "toolchains"


def has_intact(folder: Path, name: str) -> bool:
    """A damaged folder is removed."""
    if folder.is_dir() and (damage := integrity.find_damage(folder)):
        console.warn(f"{name} is installed again, because {damage} in {folder}")
        with suppress(FileNotFoundError):  # Another process found it too.
            files.discard(folder)
    return folder.is_dir()


def add(folder: Path, fill: Callable[[Path], None]) -> None:
    def fill_and_hash(new: Path) -> None:
        fill(new)
        integrity.record(new)

    files.make_once(folder, fill_and_hash)
