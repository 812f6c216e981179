"""Restore the catalog: from its other copy, or else from the manifests and the index's pages."""

from datetime import UTC, datetime
from functools import reduce
from urllib.parse import quote

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from wheelyard.core import tables
from wheelyard.release.dist.files import identify, wheel_metadata
from wheelyard.release.dist.record import Status
from wheelyard.release.publish import bundle
from wheelyard.release.publish.catalog import catalog_files, manifest
from wheelyard.release.publish.catalog.manifest import ALWAYS_LISTED, ListedFile, Manifest
from wheelyard.release.publish.catalog.model import Catalog, File, Release, State, SymbolList
from wheelyard.release.publish.site import mirror, pages
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import ListedObject, Storage, StoredFile


def recover_catalog(
    storage: Storage, stored: dict[str, ListedObject], done: list[str], warnings: list[str]
) -> None:
    """Add to `done` and `warnings` what was restored, and what could not be."""
    for name in catalog_files.set_aside_if_unreadable(storage):
        done.append(f"moved the unreadable {name} to {layout.REPLACED}")
    done += [f"rewrote the catalog, as {problem}" for problem in catalog_files.problems(storage)]
    shown = pages.read(storage, stored)
    catalog, generation = catalog_files.read(storage)
    unlisted = manifest.unlisted(storage, stored, catalog)
    unlisted = [one for one in unlisted if not catalog.find(Version(one.version))]
    recovered = storage.parallel(lambda one: _recover_release(storage, stored, one), unlisted)
    known = {one.version for one in (*catalog.releases, *recovered)}
    for version in sorted(shown.versions.keys() - known):
        if release := _recover_from_pages(storage, stored, version, shown.hashes[version]):
            recovered.append(release)
    recovered = [_with_listed_symbols(storage, stored, one, warnings) for one in recovered]
    is_behind = shown.is_newer_than(catalog)

    def add_recovered(old: Catalog) -> Catalog:
        new = reduce(Catalog.with_claim, recovered, old)
        if not shown.is_newer_than(old):
            return new.with_updated(_as_shown(one, shown) for one in recovered if one in new.live)
        # A prune takes a nightly off the pages, and then deletes its manifest.
        gone = (one for one in new.published if one.version not in shown.versions)
        pruned = [
            replace(one, state=State.PRUNED)
            for one in gone
            if Version(one.version).is_devrelease
            and f"{one.version}/{layout.MANIFEST}" not in stored
        ]
        new = new.with_updated(_as_shown(one, shown) for one in new.releases).with_updated(pruned)
        revision = max(old.revision, shown.revision)
        return replace(new, revision=revision, pages_revision=shown.revision)

    foreign, least_revision = {}, 0
    if not catalog_files.exists(catalog, generation):
        snapshot = mirror.inspect(storage, add_recovered)
        if recovered or snapshot.own:
            # Nothing shows any more whether these replaced wheelyard's files.
            foreign = mirror.generations(snapshot.foreign.values())
            # With pages and no catalog, every change is refused, even if no version is left.
            least_revision = 1

    def change(old: Catalog) -> Catalog:
        new = add_recovered(old)
        revision = max(new.revision, least_revision)
        return replace(new, revision=revision, foreign=old.foreign | foreign)

    catalog_files.update(storage, change)
    done += [f"listed {release.version} in the catalog again" for release in recovered]
    if is_behind:
        done.append("brought the catalog up to date with the pages")
    if recovered or is_behind:
        warnings.append(
            "No current copy of the catalog was left. The yanks were read from the pages. "
            "Pruned version numbers and the pre-release policy may be lost."
        )


def _as_shown(release: Release, shown: pages.PageContents) -> Release:
    if release.version not in shown.versions or release.state == State.PRUNED:
        return release
    reason = shown.versions[release.version]
    state = State.LIVE if reason is None else State.YANKED
    return replace(release, state=state, yank_reason=reason or "")


def _recover_release(
    storage: Storage, stored: dict[str, ListedObject], described: Manifest
) -> Release:
    entry = stored[f"{described.version}/{layout.MANIFEST}"]
    manifest_file = File(layout.MANIFEST, entry.size, storage.sha256_of(entry))
    return _live_release(storage, stored, described, manifest_file, entry.mtime)


def _recover_from_pages(
    storage: Storage, stored: dict[str, ListedObject], version: str, hashes: dict[str, str]
) -> Release | None:
    """Recover a version that has lost its manifest too, unless its files are gone."""
    listed, mtime = [], 0.0
    for name, sha256 in hashes.items():
        if entry := stored.get(f"{version}/{name}"):
            listed.append(describe_unrecorded(version, File(name, entry.size, sha256)))
            mtime = max(mtime, entry.mtime)
    if not listed:
        return None
    described = replace(manifest.empty(version), files=tuple(listed))
    content = tables.encode_stored(described)
    in_latest = manifest.read(storage, layout.LATEST.rstrip("/"))
    if in_latest and in_latest.version == version:
        described, content = in_latest, storage.read(layout.LATEST + layout.MANIFEST)[0]
    return _live_release(storage, stored, described, File.of(layout.MANIFEST, content), mtime)


def _live_release(
    storage: Storage,
    stored: dict[str, ListedObject],
    described: Manifest,
    manifest_file: File,
    mtime: float,
) -> Release:
    metadata = [
        _recover_metadata(storage, stored, f"{described.version}/{listed.name}", listed.sha256)
        for listed in described.files
    ]
    claim = bundle.claim_for(described, manifest_file, metadata)
    return replace(claim, state=State.LIVE, published=datetime.fromtimestamp(int(mtime), UTC))


def _with_listed_symbols(
    storage: Storage, stored: dict[str, ListedObject], release: Release, warnings: list[str]
) -> Release:
    if (path := f"{release.version}/{layout.SYMBOLS}") not in stored:
        return release
    try:
        listed = msgspec.json.decode(storage.read(path)[0], type=SymbolList)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        warnings.append(f"{path} is damaged, so the catalog lists none of its symbols: {error}")
        return release
    return release.with_symbols(listed.files)


def _recover_metadata(
    storage: Storage, stored: dict[str, ListedObject], path: str, sha256: str
) -> bytes:
    """Read a wheel's metadata. No manifest has the `.metadata` file's hash, so prefer the wheel."""
    if not path.endswith(".whl"):
        return b""
    sidecar = stored.get(f"{path}.metadata")
    is_trusted = sidecar and sidecar.recorded_sha256
    if not is_trusted and (wheel := storage.if_intact(stored.get(path), sha256)):
        return extract_metadata(wheel)
    return storage.read(f"{path}.metadata")[0]


def extract_metadata(wheel: StoredFile) -> bytes:
    with wheel.storage.local_copy(wheel.entry, "copy.whl") as path:
        return wheel_metadata(path)


def describe_unrecorded(version: str, file: File, commit: str | None = None) -> ListedFile:
    """A manifest's entry for a file whose build record is gone."""
    url = "../" + quote(f"{version}/{file.name}")
    checks = dict.fromkeys(ALWAYS_LISTED, Status.NOT_RUN)
    listed = ListedFile(file.name, file.size, file.sha256, url, commit, None, checks)
    known = {key: getattr(file, key) for key in manifest.IN_CATALOG}
    if (local := identify(file.name)[1].local) != Version(version).local:
        known["variant"] = local
    return replace(listed, **known)
