"""The interface to a destination's objects. Each operation is atomic, on one object."""

import hashlib
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from wheelyard.core import files, threads
from wheelyard.core.errors import PublishError

ABSENT = 0
"""The generation of an object that does not exist."""
CONNECTIONS = 16
RUN_AGAIN = "Run the command again."
_MAX_CONFLICTS = 100

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Sink = Callable[[bytes], object]


class Conflict(PublishError):
    """An object is not at the generation that the caller expected, or a source is gone.

    After a lost reply, the other writer may have been the caller itself.
    """

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} was changed by another run", RUN_AGAIN)


class AccessDenied(PublishError):
    """Credentials are missing, or lack a permission."""


class Retained(PublishError):
    """A bucket's retention policy, or a hold, keeps an object from being replaced or deleted."""

    def __init__(self, problem: str, location: str, *, is_hold: bool) -> None:
        bucket = "/".join(location.split("/")[:3])
        if is_hold:
            fix = (
                "Release it with `gcloud storage objects update OBJECT --no-temporary-hold "
                "--no-event-based-hold`. If new objects get a hold, run `gcloud storage buckets "
                f"update {bucket} --no-default-event-based-hold`."
            )
        else:
            fix = (
                f"Run `gcloud storage buckets update {bucket} --clear-retention-period`, and clear "
                "any retention of the object itself. If it is locked, publish to another bucket."
            )
        super().__init__(
            f"cannot use the destination {location}: {problem}",
            f"wheelyard must replace its catalog, pages and latest/, and delete its uploads. {fix}",
        )


@dataclass(frozen=True)
class ListedObject:
    """One generation of a stored object, as a listing shows it."""

    name: str
    generation: int
    size: int
    mtime: float
    recorded_sha256: str | None = None
    """The hash that wheelyard put in the object's metadata. Only a bucket stores one."""
    is_held: bool = False
    is_retained: bool = False
    """Like a hold, a bucket's retention period keeps the object from being replaced or deleted."""


@dataclass(frozen=True)
class LocalFile:
    """A file on this machine. Writing it fails if it no longer has this hash."""

    path: Path
    sha256: str


@dataclass(frozen=True)
class StoredFile:
    """An object, in this destination or another, that was found to have this hash."""

    storage: "Storage"
    entry: ListedObject
    sha256: str


Content = bytes | LocalFile | StoredFile


class Storage(ABC):
    """A store of named objects. Every change names the generation that it replaces."""

    is_bucket = False

    def __init__(self, location: str, connections: int) -> None:
        self.location = location
        self.connections = connections
        self._hashes: dict[tuple[str, int], str] = {}

    @abstractmethod
    def link(self, name: str) -> str:
        """Return the URL or path at which pip finds an object."""

    @abstractmethod
    def entries(self, prefix: str) -> dict[str, ListedObject]:
        """List objects by name. A prefix other than "" or "folder/" matches one exact name."""

    @abstractmethod
    def read(self, name: str) -> tuple[bytes, int]:
        """Return an object's content and generation, or no bytes and `ABSENT`."""

    @abstractmethod
    def download(self, entry: ListedObject, sink: Sink) -> None:
        """Stream exactly this generation to `sink`, or raise `Conflict`."""

    @abstractmethod
    def write(self, name: str, content: Content, generation: int) -> None:
        """Replace this generation of an object atomically, or raise `Conflict`."""

    @abstractmethod
    def delete(self, entry: ListedObject) -> None:
        """Delete an object, if it still exists."""

    def stat(self, name: str) -> ListedObject | None:
        return self.entries(name).get(name)

    def create(self, name: str, content: Content) -> bool:
        """Write a new object. Return False after a conflict, as when the name is taken."""
        with suppress(Conflict):
            self.write(name, content, ABSENT)
            return True
        return False

    def write_over(self, name: str, content: Content, old: ListedObject | None) -> None:
        """Replace the object as it was listed, or create one that was not."""
        self.write(name, content, old.generation if old else ABSENT)

    def require_generation(self, name: str, expected: int) -> None:
        entry = self.stat(name)
        if (entry.generation if entry else ABSENT) != expected:
            raise Conflict(name)

    def reserve_space(self) -> None:
        """Set room aside for the next change, if the storage can fill up."""
        return

    def parallel(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        return threads.parallel_map(work, list(items), self.connections)

    def retry_on_conflict(self, attempt: Callable[[], _Result]) -> _Result:
        for _ in range(_MAX_CONFLICTS):
            with suppress(Conflict):
                return attempt()
        raise PublishError(f"{self.location} keeps changing", RUN_AGAIN)

    def compute_sha256(self, entry: ListedObject) -> str:
        """Hash an object's bytes, ignoring its recorded hash."""
        key = entry.name, entry.generation
        if key not in self._hashes:
            digest = hashlib.sha256()
            self.download(entry, digest.update)
            self._hashes[key] = digest.hexdigest()
        return self._hashes[key]

    def sha256_of(self, entry: ListedObject) -> str:
        return entry.recorded_sha256 or self.compute_sha256(entry)

    def if_intact(self, entry: ListedObject | None, sha256: str) -> StoredFile | None:
        """Return the object if it exists and has this hash."""
        with suppress(Conflict):
            if entry and self.sha256_of(entry) == sha256:
                return StoredFile(self, entry, sha256)
        return None

    @contextmanager
    def local_copy(self, entry: ListedObject, file_name: str) -> Iterator[Path]:
        """Yield a temporary copy of an object, for tools that need a path."""
        with tempfile.TemporaryDirectory(prefix="wheelyard-download-") as folder:
            path = Path(folder, file_name)
            with path.open("wb") as copy:
                self.download(entry, copy.write)
            yield path

    @contextmanager
    def checked_copy(self, name: str, sha256: str, failure: Exception) -> Iterator[Path]:
        """Like `local_copy`, but raise `failure` if the object is missing or has other bytes."""
        if (entry := self.stat(name)) is None:
            raise failure
        with self.local_copy(entry, Path(name).name) as path:
            if files.sha256_of(path) != sha256:
                raise failure
            yield path

    def bytes_of(self, content: Content) -> bytes:
        chunks: list[bytes] = []
        self._stream_checked(content, chunks.append)
        return b"".join(chunks)

    @staticmethod
    def _stream_checked(content: Content, sink: Sink) -> str:
        """Stream content to `sink` and return its sha256. Fail if a source file has changed."""
        digest = hashlib.sha256()

        def hash_and_forward(chunk: bytes) -> None:
            digest.update(chunk)
            sink(chunk)

        if isinstance(content, bytes):
            hash_and_forward(content)
        elif isinstance(content, LocalFile):
            with content.path.open("rb") as file:
                while chunk := file.read(2**20):
                    hash_and_forward(chunk)
        else:
            content.storage.download(content.entry, hash_and_forward)
        if not isinstance(content, bytes) and digest.hexdigest() != content.sha256:
            source = content.path if isinstance(content, LocalFile) else content.entry.name
            raise PublishError(f"{source} changed while it was copied", RUN_AGAIN)
        return digest.hexdigest()
