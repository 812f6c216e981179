"""Yank a release, or undo a yank."""

from msgspec.structs import replace

from wheelyard.core import console
from wheelyard.core.errors import UsageError
from wheelyard.release.publish import changes
from wheelyard.release.publish.catalog import lookup
from wheelyard.release.publish.catalog.model import Catalog, State
from wheelyard.release.publish.storage.interface import Storage

_MAX_REASON_LENGTH = 1000


def yank(storage: Storage, version: str, reason: str | None, *, dry_run: bool) -> Catalog:
    """An empty `reason` keeps any earlier one, and None undoes the yank."""
    if len(reason or "") > _MAX_REASON_LENGTH:
        raise UsageError(f"--reason is past the limit of {_MAX_REASON_LENGTH} characters")

    def change(catalog: Catalog) -> Catalog:
        release = lookup.require_release(storage, catalog, version)
        if reason is None:
            return catalog.with_updated([replace(release, state=State.LIVE, yank_reason="")])
        text = " ".join(console.printable(reason).split()) or release.yank_reason
        return catalog.with_updated([replace(release, state=State.YANKED, yank_reason=text)])

    return change(lookup.require_catalog(storage)) if dry_run else changes.apply(storage, change)
