"""Put back the lost or overwritten files of a version, for a repair or a repeated publish."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from packaging.version import Version

from wheelyard.release.publish import recovery
from wheelyard.release.publish.catalog import catalog_files, lost_manifest, manifest
from wheelyard.release.publish.catalog.model import File, Release, State
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import (
    ABSENT,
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
        storage.write(path, replacement, entry.generation if entry else ABSENT)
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
        content, how = lost_manifest.choose(current, self.new_manifest, in_latest)
        # The catalog goes first: after a kill, the manifest is then merely lost again.
        updated = lost_manifest.enter_in_catalog(storage, current, content)
        if entry and storage.compute_sha256(entry) not in updated.manifest_hashes:
            self.back_up(entry)
        storage.write(path, content, entry.generation if entry else ABSENT)
        self.done.append(how)
        if (after := self._current(release)) and after.manifest != updated.manifest:
            raise Conflict(path)

    def _is_best_manifest(self, release: Release, entry: ListedObject | None) -> bool:
        if entry is None or lost_manifest.undoes_replacement(release, self.new_manifest):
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
