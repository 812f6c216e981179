"""Change an existing catalog safely, and make the mirror follow."""

from collections.abc import Callable

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import claims
from wheelyard.release.publish.catalog import catalog_files, lookup, manifest
from wheelyard.release.publish.catalog.model import Catalog
from wheelyard.release.publish.site import foreign_files, mirror, pages
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Retained, Storage


def apply(
    storage: Storage, change: Callable[[Catalog], Catalog], *, rewrite_pointers: bool = False
) -> Catalog:
    """Finish open claims, change the catalog, and sync the mirror."""
    inspect(storage)
    with interrupts.postponed():
        warnings = claims.finish_all(storage, lookup.require_catalog(storage), {})
        catalog_files.update(storage, change)
        snapshot = mirror.sync(storage, rewrite_pointers=rewrite_pointers)
    for warning in warnings + foreign_files.mirror_warnings(storage, snapshot):
        console.warn(warning)
    return snapshot.catalog


def inspect(storage: Storage) -> mirror.Snapshot:
    """Look at a destination that is about to change, and refuse one that cannot take a change."""

    def attempt() -> mirror.Snapshot:
        snapshot = mirror.inspect(storage)
        _require_current_catalog(storage, snapshot)
        if storage.is_bucket:
            _require_replaceable(storage, snapshot)
        return snapshot

    return storage.retry_on_conflict(attempt)


def _require_replaceable(storage: Storage, snapshot: mirror.Snapshot) -> None:
    """A test write does not find a hold on one object, which would stop a change halfway."""
    catalogs = storage.parallel(storage.stat, (layout.CATALOG, layout.CATALOG_COPY))
    for entry in (*catalogs, *snapshot.own.values()):
        if entry and (entry.is_held or entry.is_retained):
            cause = "a hold" if entry.is_held else "a retention policy"
            problem = f"{cause} keeps {entry.name} from being replaced"
            raise Retained(problem, storage.location, is_hold=entry.is_held)


def _require_current_catalog(storage: Storage, snapshot: mirror.Snapshot) -> None:
    """Refuse a lost or outdated catalog, because pages rendered from it would drop releases."""
    if snapshot.own and not catalog_files.exists(snapshot.catalog, snapshot.catalog_generation):
        problem = f"has wheelyard's pages, but has lost {layout.CATALOG}"
    elif lost := sorted(_versions_missing_from_catalog(storage, snapshot)):
        problem = f"serves {', '.join(lost)}, which its catalog has lost"
    elif _is_page_outdated(storage, snapshot) and pages.read(storage).is_newer_than(
        catalog_files.read(storage)[0]
    ):
        problem = "has pages that are newer than its catalog"
    else:
        return
    raise PublishError(f"{storage.location} {problem}", "Run `wheelyard releases.repair`.")


def _is_page_outdated(storage: Storage, snapshot: mirror.Snapshot) -> bool:
    page, expected = snapshot.own.get(layout.PAGE), snapshot.expected[layout.PAGE]
    return page is not None and storage.sha256_of(page) != mirror.sha256_of(expected)


def _versions_missing_from_catalog(storage: Storage, snapshot: mirror.Snapshot) -> set[str]:
    shown = set(pages.read(storage).versions if _is_page_outdated(storage, snapshot) else ())
    if layout.LATEST + layout.MANIFEST in snapshot.foreign:
        latest = manifest.read(storage, layout.LATEST.rstrip("/"))
        shown |= {latest.version} if latest else set()
    # The catalog is read again, because another run may have published since the snapshot.
    known = catalog_files.read(storage)[0].releases if shown else ()
    unknown = shown - {release.version for release in known}
    return {version for version in unknown if manifest.read(storage, version)}
