"""Rebuild whatever can be derived from the files that a destination still has. Discard nothing."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path

from msgspec.structs import replace

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.dist_files import wheel_metadata
from wheelyard.release.publish import bundle, claims, foreign_files, layout, manifest, mirror
from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish.catalog import Catalog, File, Release, State
from wheelyard.release.publish.lookup import require_catalog
from wheelyard.release.publish.storage import ABSENT, RUN_AGAIN, Content, Entry, Storage, StoredFile


@dataclass(frozen=True)
class RepairResult:
    """The JSON of `releases.repair`. `problems` are what it could not repair."""

    done: list[str]
    problems: list[str]
    warnings: list[str]


def repair(storage: Storage) -> RepairResult:
    result = RepairResult([], [], [])
    with console.step(f"Repair {storage.location}"), interrupts.postponed():
        # Listed first: a manifest is written after its claim, so no new release looks lost.
        stored = storage.entries("")
        _recover_catalog(storage, stored, result)
        before = require_catalog(storage)
        result.problems.extend(claims.finish_all(storage, before, {}))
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
            return result
        claims.delete_staged(storage, synced.catalog.closed_attempts)
        result.done.extend(_describe_changes(snapshot, mirror.inspect(storage)))
        result.problems.extend(f"{name} is another tool's file" for name in synced.blocked)
        result.warnings.extend(foreign_files.mirror_warnings(storage, synced))
    return result


def _describe_changes(before: mirror.Snapshot, after: mirror.Snapshot) -> Iterator[str]:
    for name in sorted(before.own.keys() | after.own.keys()):
        if before.own.get(name) != after.own.get(name):
            yield f"{'wrote' if name in after.own else 'removed'} {name}"


def _recover_catalog(storage: Storage, stored: dict[str, Entry], result: RepairResult) -> None:
    """Add each release that has a manifest and is not in the catalog."""
    catalog, generation = catalogs.read(storage)
    folders = {name.partition("/")[0] for name in stored if name.endswith(f"/{layout.MANIFEST}")}
    unlisted = sorted(folders - {release.version for release in catalog.releases})
    found = storage.parallel(lambda folder: _recover_release(storage, stored, folder), unlisted)
    recovered = [release for release in found if release]
    if not recovered:
        return

    def add_recovered(old: Catalog) -> Catalog:
        return reduce(Catalog.with_claim, recovered, old)

    foreign = catalog.foreign
    if generation == ABSENT:  # Nothing shows any more whether these replaced wheelyard's files.
        foreign = mirror.generations(mirror.inspect(storage, add_recovered).foreign.values())
    catalogs.update(storage, lambda old: replace(add_recovered(old), foreign=foreign))
    result.done.extend(f"listed {release.version} in the catalog again" for release in recovered)
    result.warnings.append("Only the catalog records a yank. Yank such versions again.")


def _recover_release(storage: Storage, stored: dict[str, Entry], folder: str) -> Release | None:
    """Rebuild a catalog entry from a folder's manifest, if wheelyard wrote that."""
    if not (described := manifest.read(storage, folder)) or described.version != folder:
        return None
    metadata = [
        _recover_metadata(storage, stored, f"{folder}/{listed.name}", listed.sha256)
        for listed in described.files
    ]
    entry = stored[f"{folder}/{layout.MANIFEST}"]
    manifest_file = File(layout.MANIFEST, entry.size, storage.sha256_of(entry))
    claim = bundle.claim_for(described, manifest_file, metadata)
    return replace(claim, state=State.LIVE, published=datetime.fromtimestamp(int(entry.mtime), UTC))


def _recover_metadata(storage: Storage, stored: dict[str, Entry], path: str, sha256: str) -> bytes:
    """Read a wheel's metadata. No manifest has the `.metadata` file's hash, so prefer the wheel."""
    if not path.endswith(".whl"):
        return b""
    sidecar = stored.get(f"{path}.metadata")
    is_trusted = sidecar and sidecar.recorded_sha256
    if not is_trusted and (wheel := storage.if_intact(stored.get(path), sha256)):
        return _extract_metadata(wheel)
    return storage.read(f"{path}.metadata")[0]


def _restore_files(
    storage: Storage, stored: dict[str, Entry], release: Release, result: RepairResult
) -> None:
    def intact(name: str, file: File) -> StoredFile | None:
        return storage.if_intact(stored.get(name), file.sha256)

    def find_replacement(file: File) -> Content | None:
        wheel = release.dist_files.get(file.name.removesuffix(".metadata"))
        derived = manifest.checksums(release.dist_files.values())
        if wheel and wheel != file and (source := intact(release.path(wheel), wheel)):
            derived = _extract_metadata(source)
        is_correct = mirror.sha256_of(derived) == file.sha256
        return derived if is_correct else intact(layout.LATEST + file.name, file)

    for file in release.files:
        path = release.path(file)
        # Since the listing, the file may have been written, or the release pruned.
        if intact(path, file) or storage.if_intact(entry := storage.stat(path), file.sha256):
            continue
        if release not in catalogs.read(storage)[0].releases:
            continue
        if (replacement := find_replacement(file)) is None:
            state = "has changed" if entry else "is missing"
            result.problems.append(f"{path} {state}, and no copy with its sha256 is left")
            continue
        if entry:
            _back_up(storage, entry, result)
        storage.write(path, replacement, entry.generation if entry else ABSENT)
        result.done.append(f"restored {path}")


def _extract_metadata(wheel: StoredFile) -> bytes:
    with tempfile.NamedTemporaryFile(suffix=".whl") as copy:
        wheel.storage.download(wheel.entry, copy.write)
        copy.flush()
        return wheel_metadata(Path(copy.name))


def _back_up(storage: Storage, entry: Entry, result: RepairResult) -> None:
    """Keep a copy of a foreign file that replaced one of wheelyard's."""
    sha256 = storage.compute_sha256(entry)
    backup = f"{layout.REPLACED}{sha256[:12]}/{entry.name.rstrip('/')}"
    storage.create(backup, StoredFile(storage, entry, sha256))
    if not storage.if_intact(storage.stat(backup), sha256):
        raise PublishError(f"{entry.name} keeps changing", RUN_AGAIN)
    result.done.append(f"moved the {entry.name} that wheelyard did not write to {backup}")
