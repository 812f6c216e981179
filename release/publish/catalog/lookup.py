"""Look up a destination's catalog or one of its releases, and explain why one is missing."""

from pathlib import Path

from packaging.version import InvalidVersion, Version

from wheelyard.core.errors import PublishError, UsageError
from wheelyard.release.publish.catalog import catalog_files, manifest
from wheelyard.release.publish.catalog.model import Catalog, Release, State
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import AccessDenied, ListedObject, Storage
from wheelyard.release.publish.storage.layout import BUILD_IDS, CATALOG, PAGE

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


def read_anonymously(dest: str, relative_to: Path = Path()) -> tuple[Catalog, str | None]:
    """For a job that may have no credentials. Also return the index page's URL, if public."""
    # An anonymous request needs no set-up, and its success shows that a bucket is public.
    storage = open_destination(dest, relative_to, anonymous=True)
    try:
        public_page = storage.link(PAGE) if storage.is_bucket else None
        return require_catalog(storage), public_page
    except AccessDenied:
        return require_catalog(open_destination(dest, relative_to)), None


def parse_version(typed: str) -> Version:
    try:
        return Version(typed)
    except InvalidVersion as error:
        raise UsageError(f"{typed!r} is not a version", "Write it like 1.4.0.") from error


def require_release(storage: Storage, catalog: Catalog, version: str) -> Release:
    """Return the live or yanked release with the version that the user typed."""
    release = catalog.find(parse_version(version))
    if release is None:
        newest = ", ".join(one.version for one in catalog.published[:_VERSIONS_SHOWN])
        advice = f"It has: {newest}." if newest else "Nothing is published there."
        raise PublishError(f"{storage.location} has no version {version}", advice)
    if not release.is_published:
        advice = "Run `wheelyard releases.repair`." if release.state == State.CLAIMED else ""
        raise PublishError(f"{release.version} in {storage.location} is {release.state}", advice)
    return release


def require_live(storage: Storage, version: str) -> Release:
    found = require_release(storage, require_catalog(storage), version)
    if found.state != State.LIVE:
        problem = f"{found.version} in {storage.location} is {found.state}"
        raise PublishError(problem, "Run `wheelyard releases.yank --undo` first.")
    return found


def commit_of(storage: Storage, release: Release) -> str:
    """In an older catalog, only the version's manifest has the commit."""
    described = release if release.commit else manifest.read(storage, release.version)
    return (described.commit if described else None) or ""


def entries_of(storage: Storage, release: Release) -> dict[str, ListedObject]:
    """List a version's folder and, if it has symbols, the debug files."""
    stored = storage.entries(f"{release.version}/")
    return stored | storage.entries(BUILD_IDS) if release.symbols else stored
