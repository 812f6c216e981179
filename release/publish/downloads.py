"""Copy a release's stored files to this machine, for tools that need a path."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog import File, Release
from wheelyard.release.publish.storage import Storage


@contextmanager
def copies(storage: Storage, release: Release, wanted: Iterable[File]) -> Iterator[list[Path]]:
    """Yield temporary copies, with the files' own names and checked hashes."""
    with tempfile.TemporaryDirectory(prefix="wheelyard-download-") as folder:

        def fetch(file: File) -> Path:
            name, copy = release.path(file), Path(folder, file.name)
            storage.retry_on_conflict(partial(_download, storage, name, copy))
            if files.sha256_of(copy) != file.sha256:
                problem = f"{storage.location}/{name} is missing or has changed"
                raise PublishError(problem, "Run `wheelyard releases.repair`.")
            return copy

        yield storage.parallel(fetch, wanted)


def _download(storage: Storage, name: str, copy: Path) -> None:
    with copy.open("wb") as target:
        if entry := storage.stat(name):
            storage.download(entry, target.write)
