"""Change an existing catalog safely, and make the mirror follow."""

from collections.abc import Callable

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish import claims, foreign_files, layout, lookup, manifest, mirror
from wheelyard.release.publish.catalog import Catalog
from wheelyard.release.publish.storage import ABSENT, Storage


def apply(
    storage: Storage, change: Callable[[Catalog], Catalog], *, rewrite_pointers: bool = False
) -> Catalog:
    """Finish open claims, change the catalog, and sync the mirror."""
    require_current_catalog(storage, mirror.inspect(storage))
    with interrupts.postponed():
        warnings = claims.finish_all(storage, lookup.require_catalog(storage), {})
        catalogs.update(storage, change)
        snapshot = mirror.sync(storage, rewrite_pointers=rewrite_pointers)
    for warning in warnings + foreign_files.mirror_warnings(storage, snapshot):
        console.warn(warning)
    return snapshot.catalog


def require_current_catalog(storage: Storage, snapshot: mirror.Snapshot) -> None:
    """Refuse a lost or outdated catalog, because pages rendered from it would drop releases."""
    if snapshot.own and snapshot.catalog_generation == ABSENT:
        problem = f"has wheelyard's pages, but has lost {layout.CATALOG}"
    elif version := _latest_missing_from_catalog(storage, snapshot):
        problem = f"has {version} as latest, which its catalog has lost"
    else:
        return
    advice = "Restore the newest copy of the catalog, if any. Then run `wheelyard releases.repair`."
    raise PublishError(f"{storage.location} {problem}", advice)


def _latest_missing_from_catalog(storage: Storage, snapshot: mirror.Snapshot) -> str | None:
    if layout.LATEST + layout.MANIFEST not in snapshot.foreign:
        return None
    latest = manifest.read(storage, layout.LATEST.rstrip("/"))
    if latest and manifest.read(storage, latest.version) == latest:
        known = (release.version for release in catalogs.read(storage)[0].releases)
        return None if latest.version in known else latest.version
    return None
