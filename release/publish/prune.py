"""Deletes old nightlies, and the uploads that killed runs left behind."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace
from packaging.version import Version

from wheelyard.release.publish import claims, layout, yank
from wheelyard.release.publish.catalog import Catalog, Release, State
from wheelyard.release.publish.storage import Entry, Storage

_ABANDONED_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class Retention:
    """A nightly stays if any rule that is given keeps it. With no rule, all stay."""

    keep: int | None
    days: int | None

    def expired(self, catalog: Catalog, now: datetime) -> list[Release]:
        if self.keep is None and self.days is None:
            return []
        nightlies = [one for one in catalog.served if Version(one.version).is_devrelease]
        kept = [one for one in nightlies if one.state == State.LIVE][: self.keep or 0]
        safe = {one.version for one in (*kept, catalog.latest) if one}
        return [one for one in nightlies if one.version not in safe and self._is_old(one, now)]

    def _is_old(self, release: Release, now: datetime) -> bool:
        if self.days is None:
            return True
        return release.published is not None and (now - release.published).days >= self.days


@dataclass(frozen=True)
class Plan:
    """`size` is in bytes."""

    versions: list[str]
    abandoned_uploads: list[str]
    size: int


def plan(storage: Storage, retention: Retention) -> Plan:
    # Listed first, so that each attempt which has claimed since is in the catalog.
    stored, now = storage.entries(""), datetime.now(UTC)
    catalog = yank.catalog_of(storage)
    staged = defaultdict(list)
    for entry in stored.values():
        if entry.name.startswith(layout.STAGING):
            staged[claims.attempt_of(entry)].append(entry)
    spent, cutoff = claims.spent_attempts(catalog), (now - _ABANDONED_AFTER).timestamp()
    claimed = {release.attempt for release in catalog.releases}
    abandoned = [
        attempt
        for attempt, entries in staged.items()
        if attempt in spent
        or (attempt not in claimed and all(entry.written < cutoff for entry in entries))
    ]
    half_pruned = [r for r in catalog.releases if r.state == State.PRUNED and _files(stored, r)]
    releases = retention.expired(catalog, now) + half_pruned
    doomed = [entry for release in releases for entry in _files(stored, release)]
    doomed += [entry for attempt in abandoned for entry in staged[attempt]]
    versions = [release.version for release in releases]
    return Plan(versions, sorted(abandoned), sum(entry.size for entry in doomed))


def execute(storage: Storage, planned: Plan) -> list[str]:
    """Deletes no more than was planned. Returns the versions that are gone."""
    versions = set(planned.versions)

    def change(catalog: Catalog) -> Catalog:
        # A yank since the plan may have made one of them the latest.
        latest = catalog.latest
        doomed = (one for one in catalog.served if one.version in versions and one != latest)
        known = {*catalog.fenced, *(release.attempt for release in catalog.releases)}
        fenced = (*catalog.fenced, *(one for one in planned.abandoned_uploads if one not in known))
        pruned = catalog.replacing(replace(one, state=State.PRUNED) for one in doomed)
        return replace(pruned, fenced=fenced)

    # No page may name a file by the time that it is deleted.
    catalog = yank.apply(storage, change, rewrite=bool(versions))
    claims.discard(storage, claims.spent_attempts(catalog).__contains__)
    gone = [r for r in catalog.newest_first if r.state == State.PRUNED and r.version in versions]
    stored = storage.entries("") if gone else {}
    doomed = [(file, stored.get(release.path(file))) for release in gone for file in release.files]
    for manifests in (True, False):  # A folder that has its manifest is whole.
        turn = [pair for pair in doomed if (pair[0].name == layout.MANIFEST) == manifests]
        found = storage.each(lambda pair: storage.found(pair[1], pair[0].sha256), turn)
        storage.each(storage.delete, (one.entry for one in found if one))
    return [release.version for release in gone]


def _files(stored: dict[str, Entry], release: Release) -> list[Entry]:
    return [stored[path] for path in map(release.path, release.files) if path in stored]
