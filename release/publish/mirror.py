"""Brings `latest/` and the pages in line with the catalog."""

import hashlib

from wheelyard.core.errors import PublishError
from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish import layout, pages
from wheelyard.release.publish.catalog import Catalog
from wheelyard.release.publish.storage import ABSENT, Conflict, Entry, Storage

_NOTHING = Entry(ABSENT, None)


def changing_objects(storage: Storage) -> dict[str, Entry]:
    listings = map(storage.entries, layout.CHANGING)
    return {name: entry for listing in listings for name, entry in listing.items()}


def settle(storage: Storage) -> Catalog:
    """Return the catalog that the mirror now shows."""
    conflict = None
    for _ in range(catalogs.MAX_CONFLICTS):
        # Generations are read before the catalog, so an older view never overwrites a newer one.
        stored = changing_objects(storage)
        catalog, generation = catalogs.read(storage)
        try:
            _apply(storage, catalog, stored)
        except Conflict as error:
            conflict = error
            continue
        if catalogs.read(storage)[1] == generation:
            return catalog
    raise PublishError(
        f"the mirror in {storage.location} is unsettled: {conflict} is missing or keeps changing",
        "If it is missing, restore it from a copy. Then run the command again.",
    )


def _apply(storage: Storage, catalog: Catalog, stored: dict[str, Entry]) -> None:
    latest = catalog.latest
    wanted = {layout.LATEST + file.name: file for file in latest.files} if latest else {}
    for name, file in wanted.items():  # The manifest is last.
        entry = stored.get(name, _NOTHING)
        if latest and entry.sha256 != file.sha256:
            storage.copy(f"{latest.version}/{file.name}", name, entry.generation)
    for name, page in _pages(storage, catalog).items():
        entry = stored.get(name, _NOTHING)
        if entry.sha256 != hashlib.sha256(page).hexdigest():
            storage.write(name, page, entry.generation)
    # Only copies of released files are removed, never something that a person put there.
    copies = {layout.LATEST + file.name for release in catalog.releases for file in release.files}
    for name in sorted(stored.keys() & copies - wanted.keys()):
        storage.delete(name, stored[name].generation)


def _pages(storage: Storage, catalog: Catalog) -> dict[str, bytes]:
    written = {layout.PAGE: pages.all_releases(catalog)}
    if catalog.latest:
        written[layout.LATEST + layout.PAGE] = pages.latest(catalog.latest)
    for project in pages.projects_in(catalog.live):
        names = storage.index_names(layout.SIMPLE + project)
        written |= dict.fromkeys(names, pages.project(catalog, project))
    names = storage.index_names(layout.SIMPLE.rstrip("/"))
    return written | dict.fromkeys(names, pages.project_list(catalog))
