"""Store the catalog twice, so that it survives the loss or rollback of either object.

`catalog.json` changes by compare-and-swap. The copy follows it, and never moves back. A reader
takes the higher revision, and the next change rewrites the other object.
"""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from wheelyard.core import tables
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog.model import FORMAT, Catalog, File
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import ABSENT, Storage


class _Object(NamedTuple):
    name: str
    content: bytes
    generation: int
    catalog: Catalog | None
    """None if the object is missing or damaged."""
    damage: str = ""

    def problem(self, newest: Catalog) -> str | None:
        if self.catalog is None:
            return f"{self.name} is {f'damaged: {self.damage}' if self.damage else 'missing'}"
        return None if self.catalog == newest else f"{self.name} is out of date"


def read(storage: Storage) -> tuple[Catalog, int]:
    """Return the catalog, which is empty if there is none, and the generation of catalog.json."""
    main, _, newest = _read_both(storage)
    return newest, main.generation


def exists(catalog: Catalog, generation: int) -> bool:
    return generation != ABSENT or catalog.revision > 0


def problems(storage: Storage) -> list[str]:
    main, copy, newest = _read_both(storage)
    # Before format 4 there was no copy.
    expected = (main, copy) if newest.revision else ()
    return [problem for one in expected if (problem := one.problem(newest))]


def update(storage: Storage, change: Callable[[Catalog], Catalog]) -> Catalog:
    """Change the catalog. `change` must be idempotent, as it may be retried."""

    def attempt() -> Catalog:
        main, copy, catalog = _read_both(storage)
        changed = change(catalog)
        if not (exists(catalog, main.generation) or changed != catalog):
            return catalog
        # The revision also rises on a repair, and on an upgrade, so that the copy is written.
        if changed != main.catalog or not catalog.revision:
            changed = replace(changed, revision=changed.revision + 1)
            if changed.published != catalog.published:
                changed = replace(changed, pages_revision=changed.revision)
            _write(storage, main, changed)
        # The copy was read first. If another run has moved it on since, this write conflicts.
        if changed != copy.catalog:
            _write(storage, copy, changed)
        return changed

    return storage.retry_on_conflict(attempt)


def set_aside_if_unreadable(storage: Storage) -> list[str]:
    """Move damaged objects away if neither can be read, and return their names."""
    stored = [_read_object(storage, name) for name in (layout.CATALOG, layout.CATALOG_COPY)]
    if any(one.catalog for one in stored):
        return []
    for one in stored:
        _keep_if_damaged(storage, one)
        if (entry := storage.stat(one.name)) and entry.generation == one.generation:
            storage.delete(entry)
    return [one.name for one in stored if one.damage]


def _read_both(storage: Storage) -> tuple[_Object, _Object, Catalog]:
    copy, main = (_read_object(storage, name) for name in (layout.CATALOG_COPY, layout.CATALOG))
    readable = [one.catalog for one in (main, copy) if one.catalog]
    if not readable and (damaged := next((one for one in (main, copy) if one.damage), None)):
        raise PublishError(
            f"{storage.location}/{damaged.name} is damaged: {damaged.damage}",
            "Run `wheelyard releases.repair`, which rebuilds it from the manifests and pages.",
        )
    return main, copy, max(readable, key=lambda one: one.revision, default=Catalog())


def _read_object(storage: Storage, name: str) -> _Object:
    content, generation = storage.read(name)
    if generation == ABSENT:
        return _Object(name, content, generation, None)
    try:
        found = msgspec.json.decode(content, type=tables.Stored).format
        # A later format is not damage, so it must never be overwritten.
        tables.require_format(found, FORMAT, f"{storage.location}/{name}", PublishError)
        catalog = msgspec.json.decode(content, type=Catalog)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        return _Object(name, content, generation, None, str(error))
    return _Object(name, content, generation, replace(catalog, format=FORMAT))


def _write(storage: Storage, old: _Object, catalog: Catalog) -> None:
    _keep_if_damaged(storage, old)
    storage.write(old.name, tables.encode_stored(catalog), old.generation)


def _keep_if_damaged(storage: Storage, stored: _Object) -> None:
    if stored.damage:
        sha256 = File.of(stored.name, stored.content).sha256
        storage.create(f"{layout.REPLACED}{sha256[:12]}/{stored.name}", stored.content)
