"""The few operations that a destination offers. Each is atomic, on one object."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from wheelyard.core import threads
from wheelyard.core.errors import PublishError

ABSENT = 0
"""The generation of an object that does not exist."""
CONNECTIONS = 16

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Sink = Callable[[bytes], object]


class Conflict(PublishError):
    """An object is not at the generation that the caller expected, or a source is gone.

    After a lost reply, the other writer may have been the caller itself.
    """

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} was changed by another run", "Run the command again.")


class Unsettled(PublishError):
    """Each attempt met a conflict."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} keeps changing", "Run the command again.")


class Changed(PublishError):
    """A source no longer has the hash that it was chosen for."""

    def __init__(self, what: object) -> None:
        super().__init__(f"{what} changed while it was copied", "Run the command again.")


class Denied(PublishError):
    """Credentials are missing, or do not allow it."""


@dataclass(frozen=True)
class Entry:
    """One state of a stored object."""

    name: str
    generation: int
    size: int
    written: float
    """In seconds since 1970."""
    stamp: str | None = None
    """The sha256 that wheelyard gave it when it wrote it, where objects can carry one."""


@dataclass(frozen=True)
class Local:
    """A file of this machine. Writing it fails if it no longer has this hash."""

    path: Path
    sha256: str


@dataclass(frozen=True)
class Stored:
    """An object, of this destination or another, that was found to have this hash."""

    storage: "Storage"
    entry: Entry
    sha256: str


Content = bytes | Local | Stored


class Storage(ABC):
    """Objects by name. Every change names the generation that it replaces."""

    is_bucket = False

    def __init__(self, location: str, connections: int) -> None:
        self.location = location
        self._connections = connections
        self._digests: dict[tuple[str, int], str] = {}

    @abstractmethod
    def link(self, name: str) -> str:
        """Where pip finds an object."""

    @abstractmethod
    def index_names(self, folder: str) -> list[str]:
        """The objects that must hold a page for it to be served at `folder/`."""

    @abstractmethod
    def entries(self, prefix: str) -> dict[str, Entry]:
        """Those below a prefix that is empty or ends in a slash; otherwise the one of that name."""

    @abstractmethod
    def read(self, name: str) -> tuple[bytes, int]:
        """The content and its generation, or nothing and `ABSENT`."""

    @abstractmethod
    def download(self, entry: Entry, sink: Sink) -> None:
        """Pass on the content of just that generation, piece by piece."""

    @abstractmethod
    def write(self, name: str, content: Content, generation: int) -> None:
        """Store an object, whole or not at all."""

    @abstractmethod
    def delete(self, entry: Entry) -> None:
        """Remove an object, if it is still there."""

    def each(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        return threads.parallel_map(work, list(items), self._connections)

    def digest(self, entry: Entry) -> str:
        """The sha256 of the bytes themselves."""
        key = entry.name, entry.generation
        if key not in self._digests:
            digest = hashlib.sha256()
            self.download(entry, digest.update)
            self._digests[key] = digest.hexdigest()
        return self._digests[key]

    def sha256_of(self, entry: Entry) -> str:
        return entry.stamp or self.digest(entry)

    def found(self, entry: Entry | None, sha256: str) -> Stored | None:
        """The object, if it is there and has that hash."""
        with suppress(Conflict):
            if entry and self.sha256_of(entry) == sha256:
                return Stored(self, entry, sha256)
        return None
