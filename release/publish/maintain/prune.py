"""Delete old nightlies, and the uploads that killed runs left behind."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace
from packaging.version import Version

from wheelyard.release.publish import changes, claims
from wheelyard.release.publish.catalog import debuginfo, lookup
from wheelyard.release.publish.catalog.model import Catalog, Release, State
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import ListedObject, Storage

_ABANDONED_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class Retention:
    """Which nightlies to keep. One stays if either rule keeps it. With no rule, all stay."""

    keep: int | None
    days: int | None

    def expired(self, catalog: Catalog, now: datetime) -> list[Release]:
        if self.keep is None and self.days is None:
            return []
        nightlies = [one for one in catalog.published if Version(one.version).is_devrelease]
        newest = [one for one in nightlies if one.state == State.LIVE][: self.keep or 0]
        kept = {one.version for one in (*newest, catalog.latest) if one}
        return [one for one in nightlies if one.version not in kept and self._is_old(one, now)]

    def _is_old(self, release: Release, now: datetime) -> bool:
        if self.days is None:
            return True
        return release.published is not None and (now - release.published).days >= self.days


@dataclass(frozen=True)
class Plan:
    """What a prune would delete. `size` is in bytes."""

    versions: list[str]
    abandoned_uploads: list[str]
    size: int
    symbols: "Plan | None" = None
    """The plan for the destination that `publish.symbols` names."""

    @property
    def is_empty(self) -> bool:
        has_symbols = self.symbols is not None and not self.symbols.is_empty
        return not (self.versions or self.abandoned_uploads or has_symbols)


def make_plan(storage: Storage, retention: Retention) -> Plan:
    return plan_for(storage, lambda catalog: retention.expired(catalog, datetime.now(UTC)))


def plan_for(storage: Storage, expired: Callable[[Catalog], list[Release]]) -> Plan:
    # Listed first, so that the catalog shows every attempt that has claimed since.
    stored, now = storage.entries(""), datetime.now(UTC)
    catalog = lookup.require_catalog(storage)
    staged = defaultdict(list)
    for entry in stored.values():
        if entry.name.startswith(layout.STAGING):
            staged[claims.attempt_of(entry)].append(entry)
    cutoff = (now - _ABANDONED_AFTER).timestamp()
    idle = {attempt for attempt in staged if all(one.mtime < cutoff for one in staged[attempt])}
    abandoned = (idle - catalog.attempts) | (staged.keys() & catalog.closed_attempts)
    releases = expired(catalog) + _unfinished(catalog, stored)
    after = catalog.with_updated(replace(one, state=State.PRUNED) for one in releases)
    to_delete = [entry for release in releases for entry in _entries_of(release, stored)]
    to_delete += [stored[path] for path in debuginfo.unused(after, releases) if path in stored]
    to_delete += [entry for attempt in abandoned for entry in staged[attempt]]
    versions = [release.version for release in releases]
    return Plan(versions, sorted(abandoned), sum(entry.size for entry in to_delete))


def execute(storage: Storage, plan: Plan) -> list[str]:
    """Delete no more than was planned. Return the versions that were deleted."""
    versions = set(plan.versions)

    def change(catalog: Catalog) -> Catalog:
        # A yank since the plan may have made one of these versions the latest.
        latest, known = catalog.latest, catalog.attempts | set(catalog.fenced)
        expired = (one for one in catalog.published if one.version in versions and one != latest)
        fenced = (*catalog.fenced, *(one for one in plan.abandoned_uploads if one not in known))
        pruned = catalog.with_updated(replace(one, state=State.PRUNED) for one in expired)
        return replace(pruned, fenced=fenced)

    # No page may name a file by the time that it is deleted.
    catalog = changes.apply(storage, change, rewrite_pointers=bool(versions))
    claims.delete_staged(storage, catalog.closed_attempts)
    gone = [r for r in catalog.newest_first if r.state == State.PRUNED and r.version in versions]
    claims.delete_files(storage, gone)
    return [release.version for release in gone]


def _unfinished(catalog: Catalog, stored: dict[str, ListedObject]) -> list[Release]:
    """The pruned releases whose files a killed prune has left."""
    pruned = [release for release in catalog.releases if release.state == State.PRUNED]
    left = debuginfo.unused(catalog, pruned).keys() & stored.keys()
    return [
        release
        for release in pruned
        if _entries_of(release, stored) or not left.isdisjoint(map(release.path, release.symbols))
    ]


def _entries_of(release: Release, stored: dict[str, ListedObject]) -> list[ListedObject]:
    return [stored[path] for path in map(release.path, release.files) if path in stored]
