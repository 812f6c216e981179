"""Put back the lost or overwritten files of a version, for a repair or a repeated publish.

A manifest whose bytes are lost is replaced. It only describes the wheels, so another can too.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from wheelyard.core import tables
from wheelyard.release.publish import recovery
from wheelyard.release.publish.catalog import catalog_files, manifest
from wheelyard.release.publish.catalog.manifest import Manifest
from wheelyard.release.publish.catalog.model import Catalog, File, Release, State
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import (
    Conflict,
    Content,
    ListedObject,
    Storage,
    StoredFile,
)


@dataclass(frozen=True)
class Restorer:
    """Adds a line to `done` for each change. After a `Conflict`, call it again."""

    storage: Storage
    done: list[str]
    sources: Mapping[str, Content] = field(default_factory=dict)
    """The files that are being published again, by sha256."""
    new_manifest: bytes = b""
    """Their manifest, which may differ from the version's even if the wheels do not."""

    def restore(self, release: Release, stored: Mapping[str, ListedObject]) -> list[str]:
        """Describe each file of which no copy is left. `stored` is a listing that may be old."""
        problems = []
        for file in release.all_files:
            if file != release.manifest and (problem := self._restore_file(release, file, stored)):
                problems.append(problem)
        if release.is_published or not problems:  # A manifest marks a claim's folder as complete.
            self._restore_manifest(release, stored.get(release.path(release.manifest)))
        return problems

    def back_up(self, entry: ListedObject) -> None:
        """Keep a copy of a foreign file that replaced one of wheelyard's."""
        sha256 = self.storage.compute_sha256(entry)
        backup = f"{layout.REPLACED}{sha256[:12]}/{entry.name.rstrip('/')}"
        self.storage.create(backup, StoredFile(self.storage, entry, sha256))
        if not self.storage.if_intact(self.storage.stat(backup), sha256):
            raise Conflict(entry.name)
        self.done.append(f"moved the {entry.name} that wheelyard did not write to {backup}")

    def _restore_file(
        self, release: Release, file: File, stored: Mapping[str, ListedObject]
    ) -> str:
        storage, path = self.storage, release.path(file)
        if storage.if_intact(stored.get(path), file.sha256):
            return ""
        # Since the listing, the file may have been written, or the release pruned.
        entry = storage.stat(path)
        if (entry and storage.sha256_of(entry) == file.sha256) or not self._current(release):
            return ""
        replacement = self._find_replacement(release, file)
        if replacement is None:
            state = "has changed" if entry else "is missing"
            return f"{path} {state}, and no copy with its sha256 is left"
        if entry:
            self.back_up(entry)
        storage.write_over(path, replacement, entry)
        self.done.append(f"restored {path}")
        return ""

    def _find_replacement(self, release: Release, file: File) -> Content | None:
        storage = self.storage
        if file.sha256 in self.sources:
            return self.sources[file.sha256]
        derived = [manifest.checksums(release.dist_files.values()), release.symbol_list]
        wheel = release.dist_files.get(file.name.removesuffix(".metadata"))
        if wheel and wheel != file:
            entry = storage.stat(release.path(wheel))
            if source := storage.if_intact(entry, wheel.sha256):
                derived.append(recovery.extract_metadata(source))
        for content in derived:
            if File.of(file.name, content).sha256 == file.sha256:
                return content
        return storage.if_intact(storage.stat(layout.LATEST + file.name), file.sha256)

    def _restore_manifest(self, release: Release, listed: ListedObject | None) -> None:
        storage, path = self.storage, release.path(release.manifest)
        if self._is_best_manifest(release, listed):
            return
        entry, current = storage.stat(path), self._current(release)
        if current is None or self._is_best_manifest(current, entry):
            return
        in_latest = storage.read(layout.LATEST + layout.MANIFEST)[0]
        content, how = _choose_manifest(current, self.new_manifest, in_latest)
        # The catalog goes first: after a kill, the manifest is then merely lost again.
        updated = _enter_in_catalog(storage, current, content)
        if entry and storage.compute_sha256(entry) not in updated.manifest_hashes:
            self.back_up(entry)
        storage.write_over(path, content, entry)
        self.done.append(how)
        if (after := self._current(release)) and after.manifest != updated.manifest:
            raise Conflict(path)

    def _is_best_manifest(self, release: Release, entry: ListedObject | None) -> bool:
        if entry is None or _undoes_replacement(release, self.new_manifest):
            return False
        # A script that edits an object in a bucket can leave its recorded hash as it was.
        hashes = {self.storage.sha256_of(entry), self.storage.compute_sha256(entry)}
        return hashes == {release.manifest.sha256}

    def _current(self, release: Release) -> Release | None:
        """The release as the catalog has it now, unless it has been pruned or abandoned."""
        found = catalog_files.read(self.storage)[0].find(Version(release.version))
        if found and found.attempt == release.attempt and found.state != State.PRUNED:
            return found
        return None


def _choose_manifest(release: Release, new: bytes, in_latest: bytes) -> tuple[bytes, str]:
    """Return the best manifest, and a line that says what it is. `new` is empty in a repair."""
    path = release.path(release.manifest)
    if _undoes_replacement(release, new):
        return new, f"restored {path}"
    rebuilt = tables.encode_stored(_rebuild_manifest(release, new))
    for content in (new, in_latest, rebuilt):
        if hashlib.sha256(content).hexdigest() == release.manifest.sha256:
            return content, f"restored {path}"
    if new:
        return rebuilt, f"wrote a new {path} from these files, as no copy of it is left"
    return rebuilt, (
        f"rebuilt {path} from the catalog, as no copy of it is left. "
        'Its checks now read "not run", and it has no toolchains, compiled names or API changes'
    )


def _undoes_replacement(release: Release, new: bytes) -> bool:
    """Whether this is the version's first manifest, which another has replaced since."""
    sha256 = hashlib.sha256(new).hexdigest()
    return sha256 == release.manifest_hashes[0] and sha256 != release.manifest.sha256


def _enter_in_catalog(storage: Storage, release: Release, content: bytes) -> Release:
    """Make `content` the release's manifest, or raise `Conflict` if another run chose its own."""
    new, version = File.of(layout.MANIFEST, content), Version(release.version)
    if new == release.manifest:
        return release
    described = msgspec.json.decode(content, type=Manifest)

    def change(catalog: Catalog) -> Catalog:
        old = catalog.find(version)
        if old is None or old.state == State.PRUNED or old.manifest != release.manifest:
            return catalog
        # The page must not point to the manifest for changes that it no longer lists.
        api = replace(old.api, more=0) if old.api else None
        changed = replace(
            old,
            files=tuple(new if file == old.manifest else file for file in old.files),
            replaced_manifests=old.manifest_hashes,
            api=described.api.summary() if described.api else api,
        )
        return catalog.with_updated([changed])

    updated = catalog_files.update(storage, change).find(version)
    if updated is None or updated.manifest != new:
        raise Conflict(release.path(new))
    return updated


def _rebuild_manifest(release: Release, new: bytes) -> Manifest:
    """List the catalog's files in its order, which SHA256SUMS has too, with what `new` knows."""
    empty = manifest.empty(release.version)
    offered = msgspec.json.decode(new, type=Manifest) if new else empty
    known, files = {one.name: one for one in offered.files}, []
    for file in release.dist_files.values():
        listed = recovery.describe_unrecorded(release.version, file, release.commit)
        if found := known.get(file.name):
            kept = {key: getattr(listed, key) for key in ("commit", *manifest.IN_CATALOG)}
            stated = {key: one for key, one in kept.items() if one is not None}
            listed = replace(found, url=listed.url, **stated)
        files.append(listed)
    is_whole = known.keys() == release.dist_files.keys()
    return replace(empty, files=tuple(files), api=offered.api if is_whole else None)
