"""Keep the mirror (`latest/` and the pages) in sync with the catalog, sparing foreign files.

A pointer is a file that names other files: a page, or the manifest or checksums in `latest/`.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wheelyard.core import console
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.catalog.model import Catalog, File
from wheelyard.release.publish.site import pages
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Conflict, Content, ListedObject, Storage

_LATEST_POINTERS = (layout.LATEST + layout.MANIFEST, layout.LATEST + layout.CHECKSUMS)


@dataclass(frozen=True)
class Snapshot:
    """What the mirror should hold, and what it does hold."""

    catalog: Catalog
    catalog_generation: int
    expected: dict[str, File | bytes]
    """Each file to copy from the latest release, and each rendered page."""
    stored: dict[str, ListedObject]
    own: dict[str, ListedObject]
    foreign: dict[str, ListedObject]
    """Files that wheelyard did not write, in `latest/` or under the name of a page."""

    @property
    def blocked(self) -> list[str]:
        """The expected names that a foreign file occupies."""
        return sorted(self.foreign.keys() & self.expected.keys())

    @property
    def outdated(self) -> list[ListedObject]:
        return [entry for name, entry in self.own.items() if name not in self.expected]


def inspect(storage: Storage, assume: Callable[[Catalog], Catalog] = lambda same: same) -> Snapshot:
    """Compare the mirror with the catalog, as it would be after the change `assume`."""

    labels: list[str] = []

    def attempt() -> Snapshot:
        # The mirror is listed first, so that an older catalog never overwrites a newer one's pages.
        folders = [*layout.MIRROR, *map(layout.simple, labels)]
        listings = storage.parallel(storage.entries, folders)
        stored = {name: entry for listing in listings for name, entry in listing.items()}
        read, generation = catalog_files.read(storage)
        catalog = assume(read)
        if unlisted := [one for one in catalog.variants if one not in labels]:
            labels.extend(unlisted)
            return attempt()
        return _classify(storage, stored, catalog, generation)

    return storage.retry_on_conflict(attempt)


def sync(storage: Storage, *, rewrite_pointers: bool = False) -> Snapshot:
    """Update the mirror. Rewriting a correct pointer makes a slower run's write to it fail."""

    def attempt() -> Snapshot:
        snapshot = inspect(storage)
        _update(storage, snapshot, rewrite_pointers)
        storage.require_generation(layout.CATALOG, snapshot.catalog_generation)
        return snapshot

    try:
        return storage.retry_on_conflict(attempt)
    finally:
        storage.reserve_space()


def generations(entries: Iterable[ListedObject]) -> dict[str, str]:
    return {console.printable(entry.name): str(entry.generation) for entry in entries}


def sha256_of(expected: File | bytes) -> str:
    return expected.sha256 if isinstance(expected, File) else hashlib.sha256(expected).hexdigest()


def _classify(
    storage: Storage, stored: dict[str, ListedObject], catalog: Catalog, generation: int
) -> Snapshot:
    expected: dict[str, File | bytes] = dict(pages.render_all(catalog, is_bucket=storage.is_bucket))
    if latest := catalog.latest:
        expected |= {layout.LATEST + file.name: file for file in latest.files}
    released_hashes = defaultdict(set)
    for release in catalog.releases:
        for file in release.files:
            released_hashes[layout.LATEST + file.name].add(file.sha256)
        for sha256 in release.replaced_manifests:
            released_hashes[layout.LATEST + layout.MANIFEST].add(sha256)

    def is_own(entry: ListedObject) -> bool:
        if generations([entry]).items() <= catalog.foreign.items():
            return False
        if entry.name in released_hashes:
            return storage.sha256_of(entry) in released_hashes[entry.name]
        if entry.name not in expected:
            return False
        if entry.recorded_sha256 or not entry.size:  # Cloud Console's folder markers are empty.
            return bool(entry.recorded_sha256)
        content, current = storage.read(entry.name)
        if current != entry.generation:
            raise Conflict(entry.name)
        return content.startswith(pages.SIGNATURE)

    entries = [e for e in stored.values() if e.name in expected or e.name.startswith(layout.LATEST)]
    results = zip(entries, storage.parallel(is_own, entries), strict=True)
    own = {entry.name: entry for entry, owned in results if owned}
    foreign = {entry.name: entry for entry in entries if entry.name not in own}
    return Snapshot(catalog, generation, expected, stored, own, foreign)


def _update(storage: Storage, snapshot: Snapshot, rewrite_pointers: bool) -> None:
    expected, own, latest = snapshot.expected, snapshot.own, snapshot.catalog.latest

    def is_pointer(name: str) -> bool:
        return name in _LATEST_POINTERS or isinstance(expected[name], bytes)

    def needs_write(name: str) -> bool:
        if name not in own:
            return name not in snapshot.foreign
        is_correct = storage.sha256_of(own[name]) == sha256_of(expected[name])
        return not is_correct or (rewrite_pointers and is_pointer(name))

    def write(name: str) -> None:
        storage.write_over(name, contents[name], own.get(name))

    pending = {name: value for name, value in expected.items() if needs_write(name)}
    copies = {name: value for name, value in pending.items() if isinstance(value, File)}
    contents: dict[str, Content] = {n: one for n, one in pending.items() if isinstance(one, bytes)}
    if latest and copies:
        sources = storage.entries(f"{latest.version}/")
        for name, file in copies.items():
            if not (source := storage.if_intact(sources.get(latest.path(file)), file.sha256)):
                storage.require_generation(layout.CATALOG, snapshot.catalog_generation)
                # A yank must still reach the pages.
                storage.parallel(write, (page for page in pending if page not in copies))
                raise PublishError(
                    f"the pages are up to date, but {layout.LATEST} is not: "
                    f"{storage.location}/{latest.path(file)} is missing or has changed",
                    "Run `wheelyard releases.repair`, or yank that version.",
                )
            contents[name] = source
    # A pointer is written after the files that it names, and deleted before them.
    storage.parallel(write, (name for name in contents if not is_pointer(name)))
    storage.parallel(write, filter(is_pointer, contents))
    for pointers in (True, False):
        outdated = (one for one in snapshot.outdated if (one.name in _LATEST_POINTERS) == pointers)
        storage.parallel(storage.delete, outdated)
