"""Rebuild whatever can be derived from the files that a destination still has. Discard nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import (
    catalog_files,
    claims,
    foreign_files,
    layout,
    manifest,
    mirror,
    recovery,
)
from wheelyard.release.publish.catalog import File, Release
from wheelyard.release.publish.dry_run import DryRunStorage
from wheelyard.release.publish.lookup import require_catalog
from wheelyard.release.publish.storage import ABSENT, Conflict, Content, Entry, Storage, StoredFile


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


def _repair_files(storage: Storage, result: RepairResult) -> None:
    """After a conflict with another run, what was done stays done, and problems are found anew."""
    stored, before = storage.entries(""), require_catalog(storage)
    result.problems[:] = claims.finish_all(storage, before, {})
    for release in before.served:
        _restore_files(storage, stored, release, result)
    snapshot = mirror.inspect(storage)
    finished = {r.version for r in snapshot.catalog.served} - {r.version for r in before.served}
    result.done.extend(f"finished {version}" for version in sorted(finished))
    for name in snapshot.blocked:
        if name not in snapshot.catalog.foreign:
            _back_up(storage, snapshot.foreign[name], result)
            storage.delete(snapshot.foreign[name])
    try:
        synced = mirror.sync(storage)
    except PublishError as error:
        result.problems.append(str(error))
        return
    claims.delete_staged(storage, synced.catalog.closed_attempts)
    result.done.extend(_describe_changes(snapshot, mirror.inspect(storage)))
    result.problems.extend(f"{name} is another tool's file" for name in synced.blocked)
    result.warnings.extend(foreign_files.mirror_warnings(storage, synced))


def _describe_changes(before: mirror.Snapshot, after: mirror.Snapshot) -> Iterator[str]:
    for name in sorted(before.own.keys() | after.own.keys()):
        if before.own.get(name) != after.own.get(name):
            yield f"{'wrote' if name in after.own else 'removed'} {name}"


def _restore_files(
    storage: Storage, stored: dict[str, Entry], release: Release, result: RepairResult
) -> None:
    def intact(name: str, file: File) -> StoredFile | None:
        return storage.if_intact(stored.get(name), file.sha256)

    def find_replacement(file: File) -> Content | None:
        wheel = release.dist_files.get(file.name.removesuffix(".metadata"))
        derived = manifest.checksums(release.dist_files.values())
        if file.name == layout.SYMBOLS:
            derived = release.symbol_list
        if wheel and wheel != file and (source := intact(release.path(wheel), wheel)):
            derived = recovery.extract_metadata(source)
        is_correct = mirror.sha256_of(derived) == file.sha256
        return derived if is_correct else intact(layout.LATEST + file.name, file)

    for file in release.all_files:
        path = release.path(file)
        # Since the listing, the file may have been written, or the release pruned.
        if intact(path, file) or storage.if_intact(entry := storage.stat(path), file.sha256):
            continue
        if release not in catalog_files.read(storage)[0].releases:
            continue
        if (replacement := find_replacement(file)) is None:
            state = "has changed" if entry else "is missing"
            problem = f"{path} {state}, and no copy with its sha256 is left"
            if problem not in result.problems:  # Versions share debug files.
                result.problems.append(problem)
            continue
        if entry:
            _back_up(storage, entry, result)
        storage.write(path, replacement, entry.generation if entry else ABSENT)
        result.done.append(f"restored {path}")


def _back_up(storage: Storage, entry: Entry, result: RepairResult) -> None:
    """Keep a copy of a foreign file that replaced one of wheelyard's."""
    sha256 = storage.compute_sha256(entry)
    backup = f"{layout.REPLACED}{sha256[:12]}/{entry.name.rstrip('/')}"
    storage.create(backup, StoredFile(storage, entry, sha256))
    if not storage.if_intact(storage.stat(backup), sha256):
        raise Conflict(entry.name)
    result.done.append(f"moved the {entry.name} that wheelyard did not write to {backup}")
