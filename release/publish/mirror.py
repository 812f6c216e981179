"""Brings `latest/` and the pages in line with the catalog, and touches nothing of others."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wheelyard.core import console
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish import layout, pages
from wheelyard.release.publish.catalog import Catalog, File
from wheelyard.release.publish.storage import ABSENT, Conflict, Content, Entry, Storage, Unsettled

_POINTERS = (layout.LATEST + layout.MANIFEST, layout.LATEST + layout.CHECKSUMS)


@dataclass(frozen=True)
class View:
    """What the catalog calls for, beside what is there."""

    catalog: Catalog
    generation: int
    wanted: dict[str, File | bytes]
    stored: dict[str, Entry]
    own: dict[str, Entry]
    foreign: dict[str, Entry]
    """What wheelyard did not write, in `latest/` or under the name of a page."""

    @property
    def blocked(self) -> list[str]:
        return sorted(self.foreign.keys() & self.wanted.keys())

    @property
    def outdated(self) -> list[Entry]:
        return [entry for name, entry in self.own.items() if name not in self.wanted]


def look(storage: Storage, assuming: Callable[[Catalog], Catalog] = lambda same: same) -> View:
    for _ in range(catalogs.MAX_CONFLICTS):
        # Generations are read before the catalog, so an older view never overwrites a newer one.
        listings = storage.each(storage.entries, layout.CHANGING)
        stored = {name: entry for listing in listings for name, entry in listing.items()}
        catalog, generation = catalogs.read(storage)
        try:
            return _view(storage, stored, assuming(catalog), generation)
        except Conflict:
            continue
    raise Unsettled(storage.location)


def settle(storage: Storage, *, rewrite: bool = False) -> View:
    """With `rewrite`, each pointer gets a new generation, which stops a slower run's write."""
    for _ in range(catalogs.MAX_CONFLICTS):
        view = look(storage)
        try:
            _apply(storage, view, rewrite)
        except Conflict:
            continue
        if _is_current(storage, view):
            return view
    raise Unsettled(storage.location)


def generations(entries: Iterable[Entry]) -> dict[str, str]:
    return {console.sanitize(entry.name): str(entry.generation) for entry in entries}


def sha256_of(wanted: File | bytes) -> str:
    return wanted.sha256 if isinstance(wanted, File) else hashlib.sha256(wanted).hexdigest()


def _is_current(storage: Storage, view: View) -> bool:
    entry = storage.entries(layout.CATALOG).get(layout.CATALOG)
    return (entry.generation if entry else ABSENT) == view.generation


def _view(storage: Storage, stored: dict[str, Entry], catalog: Catalog, generation: int) -> View:
    latest = catalog.latest
    wanted: dict[str, File | bytes] = dict(_pages(storage, catalog))
    wanted |= {layout.LATEST + file.name: file for file in (latest.files if latest else ())}
    released = defaultdict(set)
    for release in catalog.releases:
        for file in release.files:
            released[layout.LATEST + file.name].add(file.sha256)

    def is_own(entry: Entry) -> bool:
        if generations([entry]).items() <= catalog.foreign.items():
            return False
        if entry.name in released:
            return storage.sha256_of(entry) in released[entry.name]
        if entry.name not in wanted:
            return False
        if entry.stamp or not entry.size:  # An empty one is the console's folder marker.
            return bool(entry.stamp)
        content, current = storage.read(entry.name)
        if current != entry.generation:
            raise Conflict(entry.name)
        return content.startswith(pages.SIGNATURE)

    near = [one for name, one in stored.items() if name in wanted or name.startswith(layout.LATEST)]
    owned = dict(zip(near, storage.each(is_own, near), strict=True))
    own, foreign = ({one.name: one for one in near if owned[one] == side} for side in (True, False))
    return View(catalog, generation, wanted, stored, own, foreign)


def _apply(storage: Storage, view: View, rewrite: bool) -> None:
    def is_pointer(name: str) -> bool:
        return name in _POINTERS or isinstance(view.wanted[name], bytes)

    def is_due(name: str) -> bool:
        if name not in view.own:
            return name not in view.foreign
        is_right = storage.sha256_of(view.own[name]) == sha256_of(view.wanted[name])
        return not is_right or (rewrite and is_pointer(name))

    due = list(filter(is_due, view.wanted))
    contents = _contents(storage, view, due)

    def write(name: str) -> None:
        generation = view.own[name].generation if name in view.own else ABSENT
        storage.write(name, contents[name], generation)

    if lacking := [name.removeprefix(layout.LATEST) for name in due if name not in contents]:
        if not (view.catalog.latest and _is_current(storage, view)):
            raise Conflict(lacking[0])
        # A yank must reach the pages even so.
        storage.each(write, (name for name in due if isinstance(view.wanted[name], bytes)))
        raise PublishError(
            f"the pages are up to date, but {layout.LATEST} is not: {storage.location}/"
            f"{view.catalog.latest.version}/{lacking[0]} is missing or has changed",
            "Run `wheelyard releases.repair`, or yank that version.",
        )
    storage.each(write, (name for name in contents if not is_pointer(name)))
    storage.each(write, filter(is_pointer, contents))
    # The manifest goes before the files that it names.
    for pointers in (True, False):
        storage.each(
            storage.delete, (e for e in view.outdated if (e.name in _POINTERS) == pointers)
        )


def _contents(storage: Storage, view: View, names: list[str]) -> dict[str, Content]:
    latest = view.catalog.latest
    copies = any(isinstance(view.wanted[name], File) for name in names)
    folder = f"{latest.version}/" if latest else ""
    sources = storage.entries(folder) if copies else {}

    found = {
        name: wanted
        if isinstance(wanted := view.wanted[name], bytes)
        else storage.found(sources.get(folder + wanted.name), wanted.sha256)
        for name in names
    }
    return {name: content for name, content in found.items() if content}


def _pages(storage: Storage, catalog: Catalog) -> dict[str, bytes]:
    written = {
        layout.PAGE: pages.all_releases(catalog),
        layout.LATEST + layout.PAGE: pages.latest(catalog),
    }
    # A project keeps its page for good, so that the page always has a generation to match.
    for project in catalogs.projects_in(catalog.releases):
        names = storage.index_names(layout.SIMPLE + project)
        written |= dict.fromkeys(names, pages.project(catalog, project))
    names = storage.index_names(layout.SIMPLE.rstrip("/"))
    return written | dict.fromkeys(names, pages.project_list(catalog))
