"""A destination on a file system: a lock and a rename stand in for a generation match."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from wheelyard.core import files
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.layout import PRIVATE, STAGING
from wheelyard.release.publish.storage import ABSENT, Conflict, Entry


class FolderStorage:
    """Implements `Storage`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.location = str(root)

    def link(self, name: str) -> str:
        return str(self._root / name)

    def index_names(self, folder: str) -> list[str]:
        return [f"{folder}/index.html"]

    def entries(self, prefix: str) -> dict[str, Entry]:
        with self._explained():
            paths = [self._root / prefix]
            if prefix.endswith("/"):
                paths = [Path(top, name) for top, _, names in os.walk(paths[0]) for name in names]
            found = {}
            for path in paths:
                # The generation is read first: with a later hash, a change that uses it fails.
                with suppress(FileNotFoundError):
                    entry = Entry(_generation(path.stat()), files.sha256_of(path))
                    found[path.relative_to(self._root).as_posix()] = entry
            return found

    def read(self, name: str) -> tuple[bytes, int]:
        with self._explained(), suppress(FileNotFoundError), (self._root / name).open("rb") as file:
            return file.read(), _generation(os.fstat(file.fileno()))
        return b"", ABSENT

    def write(self, name: str, content: bytes | Path, generation: int) -> None:
        with self._explained():
            self._write(name, content, generation)

    def copy(self, source: str, name: str, generation: int) -> None:
        with self._explained():
            try:
                self._write(name, self._root / source, generation)
            except FileNotFoundError as error:
                raise Conflict(source) from error

    def delete(self, name: str, generation: int) -> None:
        path = self._root / name
        with self._explained(), self._lock():
            if path.exists():
                _require_generation(path, generation)
                path.unlink()
                if name.startswith(STAGING) and not any(path.parent.iterdir()):
                    path.parent.rmdir()

    def _write(self, name: str, content: bytes | Path, generation: int) -> None:
        path, partial = self._root / name, self._root / PRIVATE / f"{uuid.uuid4().hex}.partial"
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            if isinstance(content, Path):
                shutil.copyfile(content, partial)
            else:
                partial.write_bytes(content)
            # The kernel's own stamps are too coarse to tell two quick writes apart.
            os.utime(partial, ns=(time.time_ns(),) * 2)
            _flush(partial)
            with self._lock():
                _require_generation(path, generation)
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.replace(path)
                _flush(path.parent)
        finally:
            partial.unlink(missing_ok=True)

    def _lock(self) -> FileLock:
        return FileLock(self._root / PRIVATE / "lock")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PublishError(
                f"cannot use the destination {self._root}: {error}",
                "Name a folder that you can write to, on a disk with room.",
            ) from error


def _generation(status: os.stat_result) -> int:
    return status.st_ino << 64 | status.st_mtime_ns


def _require_generation(path: Path, expected: int) -> None:
    if (_generation(path.stat()) if path.exists() else ABSENT) != expected:
        raise Conflict(path.name)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
