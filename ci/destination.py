"""Read a destination, for the tasks that only look at what is published."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.catalog.model import Catalog, File, Release
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import AccessDenied, Storage


@dataclass(frozen=True)
class Source:
    """A destination, and whether anyone can read it."""

    storage: Storage
    catalog: Catalog
    is_public: bool

    @classmethod
    def open(cls, dest: str, relative_to: Path) -> "Source":
        """A job without credentials can read a public bucket."""
        with suppress(AccessDenied):
            storage = open_destination(dest, relative_to, anonymous=True)
            return cls(storage, catalog_files.read(storage)[0], storage.is_bucket)
        storage = open_destination(dest, relative_to)
        return cls(storage, catalog_files.read(storage)[0], False)


def checked_copy(storage: Storage, release: Release, file: File) -> AbstractContextManager[Path]:
    damaged = PublishError(f"{file.name} is damaged", "Run `wheelyard releases.verify`.")
    return storage.checked_copy(release.path(file), file.sha256, damaged)
