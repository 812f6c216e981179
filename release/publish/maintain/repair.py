"""Rebuild whatever can be derived from the files that a destination still has. Discard nothing."""

from dataclasses import dataclass

from packaging.version import Version

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import claims, recovery
from wheelyard.release.publish.catalog import manifest
from wheelyard.release.publish.catalog.lookup import NothingPublished, require_catalog
from wheelyard.release.publish.restore import Restorer
from wheelyard.release.publish.site import foreign_files, mirror
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.dry_run import DryRunStorage
from wheelyard.release.publish.storage.interface import Storage


@dataclass(frozen=True)
class RepairResult:
    """The JSON of `releases.repair`. `problems` are what it could not repair."""

    done: list[str]
    problems: list[str]
    warnings: list[str]
    dry_run: bool

    def plus(self, other: "RepairResult", location: str) -> "RepairResult":
        return RepairResult(
            self.done + [f"in {location}, {line}" for line in other.done],
            self.problems + [f"in {location}, {line}" for line in other.problems],
            self.warnings + [f"in {location}, {line}" for line in other.warnings],
            self.dry_run,
        )


def repair(storage: Storage, abandon: str | None = None, *, dry_run: bool = False) -> RepairResult:
    """`abandon` is a version whose claim cannot be finished."""
    result = RepairResult([], [], [], dry_run)
    if dry_run:
        storage = DryRunStorage(storage)
    with console.step(f"Repair {storage.location}"), interrupts.postponed():
        storage.retry_on_conflict(lambda: _recover_catalog(storage, result))
        if abandon:
            result.done.append(claims.abandon(storage, abandon))
        storage.retry_on_conflict(lambda: _repair_files(storage, result))
    return result


def _recover_catalog(storage: Storage, result: RepairResult) -> None:
    # Listed first: a manifest is written after its claim, so no new release looks lost.
    recovery.recover_catalog(storage, storage.entries(""), result.done, result.warnings)
    try:
        require_catalog(storage)
    except NothingPublished as error:  # Its own advice is to run this repair.
        problem = f"{storage.location} holds no catalog or manifest, so nothing is published there"
        raise NothingPublished(problem, "Check --at.") from error


def _repair_files(storage: Storage, result: RepairResult) -> None:
    """After a conflict with another run, what was done stays done, and problems are found anew."""
    stored, before = storage.entries(""), require_catalog(storage)
    result.problems[:] = claims.finish_all(storage, before, {})
    restorer = Restorer(storage, result.done)
    for release in before.published:
        for problem in restorer.restore(release, stored):
            if problem not in result.problems:  # Versions share debug files.
                result.problems.append(problem)
    for one in manifest.unlisted(storage, stored, before):
        if twin := before.find(Version(one.version)):
            move = foreign_files.how_to_move(storage, f"{one.version}/{layout.MANIFEST}")
            result.problems.append(f"{one.version}/ is a second folder of {twin.version}. {move}")
    snapshot = mirror.inspect(storage)
    finished = {release.version for release in snapshot.catalog.published}
    finished -= {release.version for release in before.published}
    result.done.extend(f"finished {version}" for version in sorted(finished))
    for name in snapshot.blocked:
        if name not in snapshot.catalog.foreign:
            restorer.back_up(snapshot.foreign[name])
            storage.delete(snapshot.foreign[name])
    try:
        synced = mirror.sync(storage)
    except PublishError as error:
        result.problems.append(str(error))
        return
    claims.delete_staged(storage, synced.catalog.closed_attempts)
    own = mirror.inspect(storage).own
    for name in sorted(snapshot.own.keys() | own.keys()):
        if snapshot.own.get(name) != own.get(name):
            result.done.append(f"{'wrote' if name in own else 'removed'} {name}")
    result.problems.extend(f"{name} is another tool's file" for name in synced.blocked)
    result.warnings.extend(foreign_files.mirror_warnings(storage, synced))
