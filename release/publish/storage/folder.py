"""A destination on a file system: a lock and a rename stand in for a generation match."""

import errno
import filecmp
import glob
import os
import shlex
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from wheelyard.core.errors import PublishError
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.git_clean import Backup
from wheelyard.release.publish.storage.interface import (
    ABSENT,
    Conflict,
    Content,
    ListedObject,
    Sink,
    Storage,
    StoredFile,
)

_RESERVE_BYTES, _RESERVE_PER_CATALOG_BYTE = 2**18, 8  # For the catalog twice, and the pages.
_WORTH_LINKING_BYTES = 2**16


class FolderStorage(Storage):
    """Storage in a folder. The kernel holds the lock, so a killed process cannot leave it held."""

    def __init__(self, root: Path, connections: int) -> None:
        super().__init__(str(root), connections)
        self._root = root
        self._copying = threading.Lock()
        self._is_backup_current = False
        with self._translate_errors():
            self._backup = Backup.of(root)
            if self._backup:
                self._backup.restore()

    def link(self, name: str) -> str:
        return str(self._root / name)

    def entries(self, prefix: str) -> dict[str, ListedObject]:
        with self._translate_errors():
            self._require_plain_folders(prefix)
            paths = [self._root / prefix]
            if not prefix or prefix.endswith("/"):
                paths = list(_files_below(paths[0]))
            found = {}
            for path in paths:
                with suppress(FileNotFoundError):
                    name, status = path.relative_to(self._root).as_posix(), path.stat()
                    found[name] = ListedObject(
                        name, _generation(status), status.st_size, status.st_mtime
                    )
            found.pop(layout.RESERVE, None)
            return found

    def read(self, name: str) -> tuple[bytes, int]:
        path = self._root / name
        with self._translate_errors(), suppress(FileNotFoundError), path.open("rb") as file:
            return file.read(), _generation(os.fstat(file.fileno()))
        return b"", ABSENT

    def download(self, entry: ListedObject, sink: Sink) -> None:
        path = self._root / entry.name
        # Errors are not translated, because `write` must recognise a full disk in its `sink`.
        with suppress(FileNotFoundError), path.open("rb") as file:
            if _generation(os.fstat(file.fileno())) == entry.generation:
                while chunk := file.read(2**20):
                    sink(chunk)
                return
        raise Conflict(entry.name)

    def write(self, name: str, content: Content, generation: int) -> None:
        path = self._root / name
        partial = self._root / layout.STAGING / f"{uuid.uuid4().hex}.partial"

        def attempt() -> None:
            partial.parent.mkdir(parents=True, exist_ok=True)
            try:
                sha256 = self._fill(partial, name, content)
                with self._lock():
                    self._require_plain_folders(name)
                    self._require_generation(name, generation)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    partial.replace(path)
                    _fsync(path.parent)
                    self._hashes[name, _generation(path.stat())] = sha256
                    self._update_backup(name)
            finally:
                partial.unlink(missing_ok=True)

        with self._translate_errors():
            for is_last in (False, False, True):  # There are two ways to free space.
                try:
                    attempt()
                    return
                except OSError as error:
                    # An upload must not use up the room that a yank or a prune would need.
                    if is_last or not _is_full(error) or name.startswith(layout.STAGING):
                        raise
                with self._lock():
                    _free_space(self._root)
                    self._is_backup_current = False  # Its links would keep the freed copies.
                    self._update_backup(name)

    def reserve_space(self) -> None:
        """Allocate a file, or what fits of it, so that a yank or a prune works on a full disk."""
        with suppress(OSError), (self._root / layout.RESERVE).open("ab", buffering=0) as file:
            catalog_bytes = (self._root / layout.CATALOG).stat().st_size
            missing = _RESERVE_BYTES + _RESERVE_PER_CATALOG_BYTE * catalog_bytes - file.tell()
            file.write(os.urandom(max(missing, 0)))  # A file system could compress zeros.

    def _fill(self, partial: Path, name: str, content: Content) -> str:
        """Write the content and return its sha256. Use a hard link where a copy would be waste."""
        if not (isinstance(content, StoredFile) and content.storage is self):
            return self._copy(partial, content)
        # `latest/` gets real copies while there is room, because repair restores files from them.
        if not content.entry.name.startswith(layout.STAGING):
            try:
                with self._copying:  # One at a time, so that a large one starves no small one.
                    return self._copy(partial, content)
            except OSError as error:
                if not (_is_full(error) and name.startswith(layout.LATEST)):
                    raise
        try:
            partial.hardlink_to(self._root / content.entry.name)
        except OSError:  # The file system has no hard links, or the source is gone.
            return self._copy(partial, content)
        if _generation(partial.stat()) != content.entry.generation:
            raise Conflict(content.entry.name)
        return content.sha256

    def _copy(self, partial: Path, content: Content) -> str:
        try:
            with partial.open("wb") as file:
                sha256 = self._stream_checked(content, file.write)
            # The kernel's own timestamps are too coarse to distinguish two quick writes.
            os.utime(partial, ns=(time.time_ns(),) * 2)
            _fsync(partial)
        except OSError:
            partial.unlink(missing_ok=True)
            raise
        return sha256

    def delete(self, entry: ListedObject) -> None:
        path = self._root / entry.name
        with self._translate_errors(), self._lock():
            if path.exists():
                self._require_generation(entry.name, entry.generation)
                path.unlink()
                if path.parent not in (self._root, self._root / layout.STAGING):
                    with suppress(OSError):  # It is not empty yet.
                        path.parent.rmdir()
                self._update_backup(entry.name)

    def _update_backup(self, name: str) -> None:
        """The first change updates every file, as a run may have been killed before its update."""
        if self._backup and self._backup.is_active:
            was_current, self._is_backup_current = self._is_backup_current, False
            if was_current:
                self._backup.update(name)
            else:
                self._backup.update_all()
            self._is_backup_current = True

    def _require_plain_folders(self, name: str) -> None:
        """Refuse a link such as `latest -> 1.0`, through which a write would change a release."""
        if name.startswith(layout.PRIVATE):
            return
        path = self._root
        for folder in name.split("/")[:-1]:
            path /= folder
            if path.is_symlink() or path.is_file():
                kind = "link" if path.is_symlink() else "file"
                move = shlex.join(["mv", str(path), f"{path}.older"])
                advice = f"Run `{move}`, and then the command again."
                raise PublishError(f"{path} is a {kind}, where wheelyard needs a folder", advice)

    def _require_generation(self, name: str, expected: int) -> None:
        path = self._root / name
        if (_generation(path.stat()) if path.exists() else ABSENT) != expected:
            raise Conflict(name)

    def _lock(self) -> FileLock:
        return FileLock(self._root / layout.LOCK)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PublishError(
                f"cannot use the destination {self._root}: {error}",
                "Name a folder that you can write to, on a disk with room.",
            ) from error


def _files_below(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=_raise_unless_absent):
        if ".git" in folders:
            folders.remove(".git")
        for name in names:
            yield Path(parent, name)


def _raise_unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _generation(status: os.stat_result) -> int:
    return status.st_ino << 64 | status.st_mtime_ns


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def _free_space(root: Path) -> None:
    """Delete the reserve. Without one, turn the copies in `latest/` into hard links."""
    with suppress(FileNotFoundError):
        (root / layout.RESERVE).unlink()
        return
    for copy in (root / layout.LATEST).glob("*"):
        originals = (one for one in root.glob(f"*/{glob.escape(copy.name)}") if one != copy)
        is_large = copy.stat().st_size > _WORTH_LINKING_BYTES
        for original in originals if is_large else ():
            if not original.samefile(copy) and filecmp.cmp(original, copy, shallow=False):
                link = root / layout.PRIVATE / "link.partial"
                link.unlink(missing_ok=True)
                link.hardlink_to(original)
                link.replace(copy)
                break
