"""Look up a destination's catalog or one of its releases, and explain why one is missing."""

from packaging.version import InvalidVersion, Version

from wheelyard.core.errors import PublishError, UsageError
from wheelyard.release.publish import catalog_files
from wheelyard.release.publish.catalog import Catalog, Release, State
from wheelyard.release.publish.layout import CATALOG
from wheelyard.release.publish.storage import Storage

_VERSIONS_SHOWN = 10


class NothingPublished(PublishError):
    """The destination can be read, and has no catalog."""


def require_catalog(storage: Storage) -> Catalog:
    catalog, generation = catalog_files.read(storage)
    if not catalog_files.exists(catalog, generation):
        storage.stat(CATALOG)  # Unlike a read, a listing fails if the bucket is missing.
        raise NothingPublished(
            f"{storage.location} has no {CATALOG}, so nothing is published there",
            "Check --at. If the catalog was lost, run `wheelyard releases.repair`.",
        )
    return catalog


def parse_version(typed: str) -> Version:
    try:
        return Version(typed)
    except InvalidVersion as error:
        raise UsageError(f"{typed!r} is not a version", "Write it like 1.4.0.") from error


def require_release(storage: Storage, catalog: Catalog, version: str) -> Release:
    """Return the live or yanked release with the version that the user typed."""
    release = catalog.find(parse_version(version))
    if release is None:
        newest = ", ".join(one.version for one in catalog.served[:_VERSIONS_SHOWN])
        raise PublishError(f"{storage.location} has no version {version}", f"It has: {newest}.")
    if not release.is_served:
        advice = "Run `wheelyard releases.repair`." if release.state == State.CLAIMED else ""
        raise PublishError(f"{release.version} in {storage.location} is {release.state}", advice)
    return release
