"""The few operations that a destination offers. Each is atomic, on one object."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

ABSENT = 0
"""The generation of an object that does not exist."""


class Conflict(Exception):
    """An object is not at the generation that the caller expected, or a source is gone.

    After a lost reply, the other writer may have been the caller itself.
    """


@dataclass(frozen=True)
class Entry:
    """One state of a stored object."""

    generation: int
    sha256: str | None
    """None where wheelyard did not write it, and only a download could tell."""


class Storage(Protocol):
    """Objects by name. Every change names the generation that it replaces."""

    location: str
    """As users name it."""

    def link(self, name: str) -> str:
        """Where pip finds an object."""

    def index_names(self, folder: str) -> list[str]:
        """The objects that must hold a page for it to be served at `folder/`."""

    def entries(self, prefix: str) -> dict[str, Entry]:
        """The objects below a prefix that ends in a slash; otherwise the one of that name."""
        raise NotImplementedError

    def read(self, name: str) -> tuple[bytes, int]:
        """The content and its generation, or nothing and `ABSENT`."""

    def write(self, name: str, content: bytes | Path, generation: int) -> None:
        """Store bytes or a file."""

    def copy(self, source: str, name: str, generation: int) -> None:
        """Copy one object to another."""

    def delete(self, name: str, generation: int) -> None:
        """Remove an object, if it is still there."""
