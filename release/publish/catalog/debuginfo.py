"""The debug files in `buildid/`. Versions share them, so each has one copy and many users.

A prune lists a file, reads the catalog, and deletes that generation if no version uses it. So the
first version to use a file again rewrites it after its claim, which makes such a deletion fail.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.catalog.model import Catalog, File, Release, State
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Conflict, Content, ListedObject, Storage


def fill(storage: Storage, release: Release, sources: Mapping[str, Content]) -> list[File]:
    """Write a claimed release's debug files. Return those that are still missing or wrong."""
    if not release.symbols:
        return []
    entries = _stat_all(storage, release.symbols)
    catalog = catalog_files.read(storage)[0]
    unpruned = [one for one in catalog.releases if one.state != State.PRUNED]
    current = next((one for one in unpruned if one.attempt == release.attempt), None)
    if current is None:
        return []

    def ensure(file: File) -> bool:
        entry, source = entries[file], sources.get(file.sha256)
        users = [one for one in unpruned if file in one.symbols]
        if entry and current.is_published:
            return bool(storage.if_intact(entry, file.sha256))
        is_served = any(one.is_published for one in users)
        if entry and (is_served or _is_foreign(storage, catalog, entry)):
            return True
        if source is None and (source := storage.if_intact(entry, file.sha256)) is None:
            # An earlier version's file with other bytes is that version's to supply.
            return not current.is_published and users[0] != current
        path = layout.debuginfo(file.name)
        with suppress(Conflict):
            storage.write_over(path, source, entry)
            return True
        # Any later generation is safe from a prune, because it is newer than the claim.
        if now := storage.stat(path):
            return entry is None or now.generation != entry.generation
        return storage.create(path, source) or bool(storage.stat(path))

    results = storage.parallel(ensure, release.symbols)
    return [file for file, is_done in zip(release.symbols, results, strict=True) if not is_done]


def foreign(storage: Storage, claim: Release) -> list[File]:
    """Return the debug files whose paths hold another tool's file, with other bytes."""
    entries = _stat_all(storage, claim.symbols)
    taken = {file: entry for file, entry in entries.items() if entry}
    releases = catalog_files.read(storage)[0].releases if taken else ()
    known = {file.name for release in releases for file in release.symbols}
    return [
        file
        for file, entry in taken.items()
        if file.name not in known and not storage.if_intact(entry, file.sha256)
    ]


def unused(catalog: Catalog, releases: Iterable[Release]) -> dict[str, set[str]]:
    """Return the paths and hashes of the releases' debug files that only pruned versions use."""
    in_use, found = catalog.symbols_in_use, dict[str, set[str]]()
    for file in (file for release in releases for file in release.symbols):
        if file.name not in in_use:
            found.setdefault(layout.debuginfo(file.name), set()).add(file.sha256)
    return found


def delete_unused(
    storage: Storage, releases: Iterable[Release], stored: Mapping[str, ListedObject]
) -> None:
    """`stored` must have been listed before this call, which reads the catalog."""
    hashes = unused(catalog_files.read(storage)[0], releases)

    def delete(path: str) -> None:
        with suppress(Conflict):  # A new version uses it.
            if storage.sha256_of(stored[path]) in hashes[path]:
                storage.delete(stored[path])

    storage.parallel(delete, hashes.keys() & stored.keys())


def _stat_all(storage: Storage, files: tuple[File, ...]) -> dict[File, ListedObject | None]:
    paths = (layout.debuginfo(file.name) for file in files)
    return dict(zip(files, storage.parallel(storage.stat, paths), strict=True))


def _is_foreign(storage: Storage, catalog: Catalog, entry: ListedObject) -> bool:
    files = (file for release in catalog.releases for file in release.symbols)
    known = {file.sha256 for file in files if layout.debuginfo(file.name) == entry.name}
    with suppress(Conflict):
        return storage.sha256_of(entry) not in known
    return False
