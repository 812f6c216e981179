"""Read a destination from a job that may have no credentials."""

from pathlib import Path

from wheelyard.release.publish import layout, lookup
from wheelyard.release.publish.catalog import Catalog
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.storage import AccessDenied


def read(dest: str, relative_to: Path = Path()) -> tuple[Catalog, str | None]:
    """Return the catalog, and the URL of the index page if that is public."""
    # An anonymous request needs no set-up, and its success shows that a bucket is public.
    storage = open_destination(dest, relative_to, anonymous=True)
    try:
        public_page = storage.link(layout.PAGE) if storage.is_bucket else None
        return lookup.require_catalog(storage), public_page
    except AccessDenied:
        return lookup.require_catalog(open_destination(dest, relative_to)), None
