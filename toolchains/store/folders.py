"""Keep folders in the store: each appears whole, and is made again if it is damaged.

Each component lists its files' hashes. Outside the store, each file's status is remembered from
when it was last hashed. So a check hashes only what has changed, or everything after a restore.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from wheelyard.core import console, cores, files, threads

_HASHES = ".wheelyard-hashes.json"
_Status = tuple[int, int, int]  # Inode, size and ctime, which no program can set back.
_Value = TypeVar("_Value")


def root() -> Path:
    return files.cache_folder() / "toolchains"


def has_intact(folder: Path, name: str) -> bool:
    """A damaged folder is removed."""
    if folder.is_dir() and (damage := _find_damage(folder)):
        console.warn(f"{name} is installed again, because {damage} in {folder}")
        with suppress(FileNotFoundError):  # Another process found it too.
            files.discard(folder)
        # This task's downloads are hard links to the same files.
        for downloads in files.folder_until_exit(files.cache_folder() / "downloads").iterdir():
            shutil.rmtree(downloads)
    return folder.is_dir()


def add(folder: Path, fill: Callable[[Path], None]) -> None:
    def fill_and_hash(new: Path) -> None:
        fill(new)
        hashes = _hash_all(new, list(_scan(new).keys() - {_HASHES}))
        files.replace_file(new / _HASHES, json.dumps(hashes, sort_keys=True).encode())

    files.make_once(folder, fill_and_hash)


def _find_damage(folder: Path) -> str | None:
    """Describe the first file that differs from what was installed."""
    statuses = _scan(folder)
    memory = files.cache_folder() / "verified" / f"{folder.name}.json"
    if (verified := _read(memory, dict[str, _Status])) == statuses and verified:
        return None
    expected, present = _read(folder / _HASHES, dict[str, str]), statuses.keys() - {_HASHES}
    if not expected and (present or _HASHES not in statuses):
        return "its list of hashes is missing"
    if missing := expected.keys() - present:
        return f"{min(missing)} is missing"
    # Bazel locks its own folder.
    if added := {name for name in present - expected.keys() if not name.endswith(".lock")}:
        return f"{min(added)} was added"
    changed = [name for name in expected if verified.get(name) != statuses[name]]
    for name, found in _hash_all(folder, changed).items():
        if found != expected[name]:
            return f"{name} has changed"
    with suppress(OSError):  # The cache may be read-only.
        memory.parent.mkdir(exist_ok=True)
        files.replace_file(memory, json.dumps(statuses).encode())
    return None


def _scan(folder: Path) -> dict[str, _Status]:
    """Each file's status. Python rewrites its own bytecode, so that is left out."""
    found, pending = {}, [""]
    while pending:
        prefix = pending.pop()
        # Every task pays for this loop, and a relative lookup is faster than a full path.
        descriptor = os.open(folder / prefix, os.O_RDONLY)
        try:
            for entry in os.scandir(descriptor):
                if not entry.is_dir(follow_symlinks=False):
                    status = entry.stat(follow_symlinks=False)
                    found[prefix + entry.name] = status.st_ino, status.st_size, status.st_ctime_ns
                elif entry.name != "__pycache__":
                    pending.append(f"{prefix}{entry.name}/")
        finally:
            os.close(descriptor)
    return found


def _hash_all(folder: Path, names: list[str]) -> dict[str, str]:
    def hash_one(name: str) -> str:
        path = folder / name
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return hashlib.sha256(os.fsencode(path.readlink())).hexdigest()
        return files.sha256_of(path) + ("x" if mode & stat.S_IXUSR else "")

    workers = cores.usable()
    shares = [names[start::workers] for start in range(workers)]
    hashed = threads.parallel_map(lambda share: {n: hash_one(n) for n in share}, shares, workers)
    return {name: digest for share in hashed for name, digest in share.items()}


def _read(path: Path, kind: type[dict[str, _Value]]) -> dict[str, _Value]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=kind)
    return {}
