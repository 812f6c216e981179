"""Rebuilds all that can be derived from what a destination still has. It discards nothing."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path

from msgspec.structs import replace
from packaging.metadata import parse_email

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.dist_files import wheel_metadata
from wheelyard.release.publish import (
    bundle,
    claims,
    dependencies,
    foreign_files,
    layout,
    manifest,
    mirror,
    yank,
)
from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish.catalog import Catalog, File, Release, State
from wheelyard.release.publish.storage import (
    ABSENT,
    Conflict,
    Content,
    Entry,
    Storage,
    Stored,
    Unsettled,
)


@dataclass(frozen=True)
class Repairs:
    """What was done, and what cannot be."""

    done: list[str]
    problems: list[str]
    warnings: list[str]


def repair(storage: Storage) -> Repairs:
    repairs = Repairs([], [], [])
    with console.step(f"Repair {storage.location}"), interrupts.postponed():
        # Listed first: a manifest is written after its claim, so none is taken for a lost one.
        stored = storage.entries("")
        _recover_catalog(storage, stored, repairs)
        before = yank.catalog_of(storage)
        repairs.problems.extend(claims.finish_all(storage, before, {}))
        for release in before.served:
            _restore(storage, stored, release, repairs)
        view = mirror.look(storage)
        finished = {one.version for one in view.catalog.served} - {r.version for r in before.served}
        repairs.done.extend(f"finished {version}" for version in sorted(finished))
        for name in view.blocked:
            if name not in view.catalog.foreign:
                repairs.done.append(_keep_a_copy(storage, view.foreign[name]))
                storage.delete(view.foreign[name])
        try:
            settled = mirror.settle(storage)
        except PublishError as error:
            repairs.problems.append(str(error))
            return repairs
        claims.discard(storage, claims.spent_attempts(settled.catalog).__contains__)
        repairs.done.extend(_changes(view, mirror.look(storage)))
        repairs.problems.extend(f"{name} is another tool's file" for name in settled.blocked)
        repairs.warnings.extend(foreign_files.in_mirror(storage, settled))
    return repairs


def _changes(before: mirror.View, after: mirror.View) -> Iterator[str]:
    for name in sorted(before.own.keys() | after.own.keys()):
        if before.own.get(name) != after.own.get(name):
            yield f"{'wrote' if name in after.own else 'removed'} {name}"


def _recover_catalog(storage: Storage, stored: dict[str, Entry], repairs: Repairs) -> None:
    catalog, generation = catalogs.read(storage)
    known = {release.version for release in catalog.releases}
    folders = {name.partition("/")[0] for name in stored if name.endswith(f"/{layout.MANIFEST}")}
    lost = storage.each(lambda folder: _recall(storage, stored, folder), sorted(folders - known))
    recalled = [release for release in lost if release]
    if not recalled:
        return

    def recalling(old: Catalog) -> Catalog:
        return reduce(Catalog.claiming, recalled, old)

    foreign = catalog.foreign
    if generation == ABSENT:  # Whether they replaced files of wheelyard's cannot be told any more.
        foreign = mirror.generations(mirror.look(storage, recalling).foreign.values())
    catalogs.update(storage, lambda old: replace(recalling(old), foreign=foreign))
    repairs.done.extend(f"listed {release.version} in the catalog again" for release in recalled)
    repairs.warnings.append("Only the catalog records a yank. Yank such versions again.")


def _recall(storage: Storage, stored: dict[str, Entry], version: str) -> Release | None:
    """The release that a folder's manifest describes, if that is one of wheelyard's."""
    if not (described := manifest.read(storage, version)) or described.version != version:
        return None
    files, of_wheels = [], {}
    for listed in described.files:
        metadata = _recall_metadata(storage, stored, f"{version}/{listed.name}", listed.sha256)
        fields = parse_email(metadata)[0]
        files.append(listed.as_file(fields.get("requires_python")))
        if metadata:
            files.append(bundle.file_of(f"{listed.name}.metadata", metadata))
            of_wheels[listed.name] = fields
    entry = stored[f"{version}/{layout.MANIFEST}"]
    files.append(bundle.file_of(layout.CHECKSUMS, manifest.checksums(described.files)))
    files.append(File(layout.MANIFEST, entry.size, storage.sha256_of(entry)))
    return Release(
        version,
        State.LIVE,
        uuid.uuid4().hex,
        tuple(files),
        published=datetime.fromtimestamp(int(entry.written), UTC),
        commit=described.commit,
        standalone=dependencies.standalone(of_wheels),
    )


def _recall_metadata(storage: Storage, stored: dict[str, Entry], path: str, sha256: str) -> bytes:
    """No manifest has its hash, so only a stamp or the wheel itself can vouch for it."""
    if not path.endswith(".whl"):
        return b""
    beside = stored.get(f"{path}.metadata")
    if not (beside and beside.stamp) and (wheel := storage.found(stored.get(path), sha256)):
        return _metadata_in(wheel)
    return storage.read(f"{path}.metadata")[0]


def _restore(
    storage: Storage, stored: dict[str, Entry], release: Release, repairs: Repairs
) -> None:
    def intact(name: str, file: File) -> Stored | None:
        return storage.found(stored.get(name), file.sha256)

    def spare_for(file: File) -> Content | None:
        wheel = release.distributions.get(file.name.removesuffix(".metadata"))
        derived = manifest.checksums(release.distributions.values())
        if wheel and wheel != file and (source := intact(release.path(wheel), wheel)):
            derived = _metadata_in(source)
        is_right = bundle.file_of(file.name, derived).sha256 == file.sha256
        return derived if is_right else intact(layout.LATEST + file.name, file)

    for file in release.files:
        path = release.path(file)
        if intact(path, file):
            continue
        entry = storage.entries(path).get(path)  # It may be younger than the listing.
        if storage.found(entry, file.sha256) or release not in catalogs.read(storage)[0].releases:
            continue  # It may have been pruned meanwhile.
        if (spare := spare_for(file)) is None:
            state = "has changed" if entry else "is missing"
            repairs.problems.append(f"{path} {state}, and no copy with its sha256 is left")
            continue
        if entry:
            repairs.done.append(_keep_a_copy(storage, entry))
        storage.write(path, spare, entry.generation if entry else ABSENT)
        repairs.done.append(f"restored {path}")


def _metadata_in(wheel: Stored) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy.whl")
        with copy.open("wb") as file:
            wheel.storage.download(wheel.entry, file.write)
        return wheel_metadata(copy)


def _keep_a_copy(storage: Storage, entry: Entry) -> str:
    """Something replaced a file of wheelyard's. Keep that too."""
    sha256 = storage.digest(entry)
    kept = f"{layout.REPLACED}{sha256[:12]}/{entry.name.rstrip('/')}"
    with suppress(Conflict):
        storage.write(kept, Stored(storage, entry, sha256), ABSENT)
    if not storage.found(storage.entries(kept).get(kept), sha256):
        raise Unsettled(entry.name)
    return f"moved the {entry.name} that wheelyard did not write to {kept}"
