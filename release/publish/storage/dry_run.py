"""A view of a destination that keeps its changes in memory, for a dry run."""

import hashlib
import itertools
import time

from wheelyard.release.publish.storage.interface import (
    ABSENT,
    Conflict,
    Content,
    ListedObject,
    Sink,
    Storage,
    StoredFile,
)


class DryRunStorage(Storage):
    """Reads see the earlier writes, so the real code runs. A copied file is held by reference."""

    def __init__(self, real: Storage) -> None:
        super().__init__(real.location, real.connections)
        self.is_bucket, self._real = real.is_bucket, real
        self._changes: dict[str, tuple[ListedObject, Content] | None] = {}
        self._generations = itertools.count(-1, -1)

    def link(self, name: str) -> str:
        return self._real.link(name)

    def entries(self, prefix: str) -> dict[str, ListedObject]:
        found, is_folder = self._real.entries(prefix), not prefix or prefix.endswith("/")
        for name, change in list(self._changes.items()):
            if change is None:
                found.pop(name, None)
            elif name == prefix or (is_folder and name.startswith(prefix)):
                found[name] = change[0]
        return found

    def read(self, name: str) -> tuple[bytes, int]:
        if name not in self._changes:
            return self._real.read(name)
        if (change := self._changes[name]) is None:
            return b"", ABSENT
        return self.bytes_of(change[1]), change[0].generation

    def download(self, entry: ListedObject, sink: Sink) -> None:
        if entry.generation > 0:
            self._real.download(entry, sink)
        elif change := self._changes[entry.name]:
            self._stream_checked(change[1], sink)
        else:
            raise Conflict(entry.name)

    def write(self, name: str, content: Content, generation: int) -> None:
        self.require_generation(name, generation)
        if isinstance(content, bytes):
            size, sha256 = len(content), hashlib.sha256(content).hexdigest()
        else:
            assert isinstance(content, StoredFile), "a repair copies only stored files"
            size, sha256 = content.entry.size, content.sha256
        entry = ListedObject(name, next(self._generations), size, time.time(), sha256)
        self._changes[name] = entry, content

    def delete(self, entry: ListedObject) -> None:
        self._changes[entry.name] = None
