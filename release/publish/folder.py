"""A destination on a file system: a lock and a rename stand in for a generation match."""

import os
import shlex
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from wheelyard.core.errors import PublishError
from wheelyard.release.publish.layout import PRIVATE, STAGING
from wheelyard.release.publish.storage import ABSENT, Conflict, Content, Entry, Sink, Storage


class FolderStorage(Storage):
    """Storage in a folder. The kernel holds the lock, so a killed process cannot leave it held."""

    def __init__(self, root: Path, connections: int) -> None:
        super().__init__(str(root), connections)
        self._root = root

    def link(self, name: str) -> str:
        return str(self._root / name)

    def entries(self, prefix: str) -> dict[str, Entry]:
        with self._translate_errors():
            self._require_plain_folders(prefix)
            paths = [self._root / prefix]
            if not prefix or prefix.endswith("/"):
                walk = os.walk(paths[0], onerror=_raise_unless_absent)
                paths = [Path(top, name) for top, _, names in walk for name in names]
            found = {}
            for path in paths:
                with suppress(FileNotFoundError):
                    name, status = path.relative_to(self._root).as_posix(), path.stat()
                    found[name] = Entry(name, _generation(status), status.st_size, status.st_mtime)
            return found

    def read(self, name: str) -> tuple[bytes, int]:
        path = self._root / name
        with self._translate_errors(), suppress(FileNotFoundError), path.open("rb") as file:
            return file.read(), _generation(os.fstat(file.fileno()))
        return b"", ABSENT

    def download(self, entry: Entry, sink: Sink) -> None:
        path = self._root / entry.name
        with self._translate_errors(), suppress(FileNotFoundError), path.open("rb") as file:
            if _generation(os.fstat(file.fileno())) == entry.generation:
                while chunk := file.read(2**20):
                    sink(chunk)
                return
        raise Conflict(entry.name)

    def write(self, name: str, content: Content, generation: int) -> None:
        path, partial = self._root / name, self._root / STAGING / f"{uuid.uuid4().hex}.partial"
        with self._translate_errors():
            partial.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    sha256 = self._stream_checked(content, file.write)
                # The kernel's own timestamps are too coarse to distinguish two quick writes.
                os.utime(partial, ns=(time.time_ns(),) * 2)
                _fsync(partial)
                with self._lock():
                    self._require_plain_folders(name)
                    self._require_generation(name, generation)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    partial.replace(path)
                    _fsync(path.parent)
                    self._hashes[name, _generation(path.stat())] = sha256
            finally:
                partial.unlink(missing_ok=True)

    def delete(self, entry: Entry) -> None:
        path = self._root / entry.name
        with self._translate_errors(), self._lock():
            if path.exists():
                self._require_generation(entry.name, entry.generation)
                path.unlink()
                if path.parent not in (self._root, self._root / STAGING):
                    with suppress(OSError):  # It is not empty yet.
                        path.parent.rmdir()

    def _require_plain_folders(self, name: str) -> None:
        """Refuse a link such as `latest -> 1.0`, through which a write would change a release."""
        if name.startswith(PRIVATE):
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
        return FileLock(self._root / PRIVATE / "lock")

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PublishError(
                f"cannot use the destination {self._root}: {error}",
                "Name a folder that you can write to, on a disk with room.",
            ) from error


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
