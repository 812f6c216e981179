"""Track which projects use each folder of the store, and clear the unused ones."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from wheelyard.core import files, tables
from wheelyard.core.errors import ToolchainError
from wheelyard.toolchains.store.folders import root as store_root

_FORMAT = 1


class _Use(msgspec.Struct, frozen=True):
    """What one project needed when it last ran a task."""

    format: int
    root: bytes
    folders: dict[str, str]
    """Component names, by folder name."""


class StoredComponent(msgspec.Struct, frozen=True):
    """One folder of the store."""

    name: str
    path: str
    size: int
    used_by: list[str]


class Listing(msgspec.Struct, frozen=True):
    """The store, and what has just been cleared from it."""

    toolchains: list[StoredComponent]
    size: int
    """Hard-linked files count once."""
    cleared: list[StoredComponent]
    freed: int


def record(root: Path, purpose: str, folders: Mapping[str, str]) -> None:
    use = _Use(_FORMAT, os.fsencode(root), dict(folders))
    path = _uses_folder() / f"{files.digest(use.root, purpose)[:20]}.json"
    content = tables.encode_stored(use)
    if not path.exists() or path.read_bytes() != content:
        with _lock():
            files.replace_file(path, content)


def list_store(*, clear_unused: bool) -> Listing:
    with _lock():  # No project can record a use between the check and the deletion.
        uses = list(_uses_of_existing_projects())
        entries = [_entry(folder, uses) for folder in _subfolders(store_root())]
        before = _size_of(store_root())
        if not clear_unused:
            return Listing(entries, before, [], 0)
        unused = [entry for entry in entries if not entry.used_by]
        for entry in unused:
            files.discard(Path(entry.path))
        _clear_leftovers()
        after = _size_of(store_root())
    return Listing([entry for entry in entries if entry.used_by], after, unused, before - after)


def _uses_folder() -> Path:
    return files.cache_folder() / "uses"


def _lock() -> FileLock:
    return FileLock(_uses_folder() / ".lock")


def _uses_of_existing_projects() -> Iterator[_Use]:
    for path in sorted(_uses_folder().glob("*.json")):
        try:
            use = tables.decode_stored(path.read_bytes(), _Use, _FORMAT, str(path), ToolchainError)
        except ToolchainError as error:
            error.advice = "Delete it. Its project's next task writes it again."
            raise
        if Path(os.fsdecode(use.root), "wheelyard.lock").is_file():
            yield use


def _entry(folder: Path, uses: list[_Use]) -> StoredComponent:
    users = [use for use in uses if folder.name in use.folders]
    name = users[0].folders[folder.name] if users else folder.name.rpartition("-")[0]
    roots = sorted({use.root.decode(errors="replace") for use in users})
    return StoredComponent(name, str(folder), _size_of(folder), roots)


def _clear_leftovers() -> None:
    """Remove killed installs, and Bazel packages with dangling symlinks."""
    files.remove_partial_folders(store_root())
    for package_path in _subfolders(files.cache_folder() / "bazel-packages"):
        if not all(link.exists() for link in package_path.glob("*/*")):
            files.discard(package_path)


def _subfolders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("[!.]*") if path.is_dir())


def _size_of(root: Path) -> int:
    sizes = {}
    for folder, _, names in os.walk(root):
        for name in names:
            with suppress(FileNotFoundError):  # Another process is installing.
                status = os.lstat(f"{folder}/{name}")
                sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())
