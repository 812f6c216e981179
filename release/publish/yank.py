"""Finds releases in a destination that exists, and yanks them."""

from collections.abc import Callable

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError, UsageError
from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish import claims, foreign_files, layout, manifest, mirror
from wheelyard.release.publish.catalog import Catalog, Release, State
from wheelyard.release.publish.storage import ABSENT, Storage

_LONGEST_REASON = 1000
_VERSIONS_SHOWN = 10


class NothingPublished(PublishError):
    """The destination can be read, and has no catalog."""


def catalog_of(storage: Storage) -> Catalog:
    catalog, generation = catalogs.read(storage)
    if generation == ABSENT:
        storage.entries(layout.CATALOG)  # Unlike a read, this tells a missing bucket apart.
        raise NothingPublished(
            f"{storage.location} has no {layout.CATALOG}, so nothing is published there",
            "Check --at. If the catalog was lost, run `wheelyard releases.repair`.",
        )
    return catalog


def require_current_catalog(storage: Storage, view: mirror.View) -> None:
    """Pages that are made from a lost or an older catalog would drop releases."""
    if view.own and view.generation == ABSENT:
        problem = f"has wheelyard's pages, but has lost {layout.CATALOG}"
    elif (shown := _unknown_latest(storage, view)) is not None:
        problem = f"has {shown} as latest, which its catalog has lost"
    else:
        return
    advice = "Restore the newest copy of the catalog, if any. Then run `wheelyard releases.repair`."
    raise PublishError(f"{storage.location} {problem}", advice)


def _unknown_latest(storage: Storage, view: mirror.View) -> str | None:
    is_odd = layout.LATEST + layout.MANIFEST in view.foreign
    shown = manifest.read(storage, layout.LATEST.rstrip("/")) if is_odd else None
    if shown and manifest.read(storage, shown.version) == shown:
        known = (release.version for release in catalogs.read(storage)[0].releases)
        return None if shown.version in known else shown.version
    return None


def find(storage: Storage, catalog: Catalog, typed: str) -> Release:
    """A version that is live or yanked."""
    try:
        release = catalog.find(Version(typed))
    except InvalidVersion as error:
        raise UsageError(f"{typed!r} is not a version", "Write it like 1.4.0.") from error
    if release is None:
        newest = ", ".join(one.version for one in catalog.served[:_VERSIONS_SHOWN])
        raise PublishError(f"{storage.location} has no version {typed}", f"It has: {newest}.")
    if not release.is_served:
        advice = "Run `wheelyard releases.repair`." if release.state == State.CLAIMED else ""
        raise PublishError(f"{release.version} in {storage.location} is {release.state}", advice)
    return release


def yank(storage: Storage, version: str, reason: str | None, *, dry_run: bool) -> Catalog:
    """With no reason, not even an empty one, the yank is undone."""
    if len(reason or "") > _LONGEST_REASON:
        raise UsageError(f"--reason is past the limit of {_LONGEST_REASON} characters")
    text = " ".join(console.sanitize(reason or "").split())

    def change(catalog: Catalog) -> Catalog:
        release = find(storage, catalog, version)
        if reason is None:
            return catalog.replacing([replace(release, state=State.LIVE, yank_reason="")])
        given = text or release.yank_reason
        return catalog.replacing([replace(release, state=State.YANKED, yank_reason=given)])

    return change(catalog_of(storage)) if dry_run else apply(storage, change)


def apply(
    storage: Storage, change: Callable[[Catalog], Catalog], *, rewrite: bool = False
) -> Catalog:
    """Finish what a killed run began, change the catalog, and have the mirror follow."""
    require_current_catalog(storage, mirror.look(storage))
    with interrupts.postponed():
        warnings = claims.finish_all(storage, catalog_of(storage), {})
        catalogs.update(storage, change)
        view = mirror.settle(storage, rewrite=rewrite)
    for warning in warnings + foreign_files.in_mirror(storage, view):
        console.say(f"warning: {warning}")
    return view.catalog
