"""Reads a destination for a job that may have no credentials."""

from dataclasses import dataclass
from pathlib import Path

from wheelyard.release.publish import layout, yank
from wheelyard.release.publish.catalog import Catalog
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.storage import Denied


@dataclass(frozen=True)
class Published:
    """What a destination holds."""

    catalog: Catalog
    public_page: str | None = None
    """The URL of its index page, if anyone may read that."""


def read(dest: str, relative_to: Path = Path()) -> Published:
    """A stranger's request comes first: it needs no set-up, and shows that a bucket is public."""
    storage = open_destination(dest, relative_to, anonymous=True)
    try:
        page = storage.link(layout.PAGE) if storage.is_bucket else None
        return Published(yank.catalog_of(storage), page)
    except Denied:
        return Published(yank.catalog_of(open_destination(dest, relative_to)))
