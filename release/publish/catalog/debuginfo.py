"""The debug files in `buildid/`. Versions share them, so each has one copy and many users.

A prune lists a file, reads the catalog, and deletes that generation if no version uses it. So the
first version to use a file again rewrites it after its claim, which makes such a deletion fail.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.catalog.model import Catalog, File, Release, State
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import (
    ABSENT,
    Conflict,
    Content,
    ListedObject,
    Storage,
)


def fill(storage: Storage, release: Release, sources: Mapping[str, Content]) -> list[File]:
    """Write a claimed release's debug files. Return those that are still missing or wrong."""
    if not release.symbols:
        return []
    entries = _stat_all(storage, release.symbols)
    catalog = catalog_files.read(storage)[0]
    current = next((one for one in catalog.releases if one.attempt == release.attempt), None)
    if current is None or current.state == State.PRUNED:
        return []
    ensure = partial(_ensure, storage, catalog, current)
    results = storage.parallel(
        lambda file: ensure(file, entries[file], sources.get(file.sha256)), release.symbols
    )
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


def _ensure(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    storage: Storage,
    catalog: Catalog,
    release: Release,
    file: File,
    entry: ListedObject | None,
    source: Content | None,
) -> bool:
    users = [one for one in catalog.releases if file in one.symbols and one.state != State.PRUNED]
    if entry and release.is_published:
        return bool(storage.if_intact(entry, file.sha256))
    if entry and (any(one.is_published for one in users) or _is_foreign(storage, catalog, entry)):
        return True
    if source is None and (source := storage.if_intact(entry, file.sha256)) is None:
        # An earlier version's file with other bytes is that version's to supply.
        return not release.is_published and users[0] != release
    path = layout.debuginfo(file.name)
    with suppress(Conflict):
        storage.write(path, source, entry.generation if entry else ABSENT)
        return True
    # Any later generation is safe from a prune, because it is newer than the claim.
    if now := storage.stat(path):
        return entry is None or now.generation != entry.generation
    return storage.create(path, source) or bool(storage.stat(path))


def _is_foreign(storage: Storage, catalog: Catalog, entry: ListedObject) -> bool:
    files = (file for release in catalog.releases for file in release.symbols)
    known = {file.sha256 for file in files if layout.debuginfo(file.name) == entry.name}
    with suppress(Conflict):
        return storage.sha256_of(entry) not in known
    return False
