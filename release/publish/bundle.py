"""Assemble the files of a version's folder, from wheels and sdists or from another destination."""

import hashlib
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace
from packaging.metadata import parse_email
from packaging.utils import canonicalize_name, canonicalize_version

from wheelyard.core import tables
from wheelyard.core.errors import CheckError, PublishError
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.dist.files import DistFile, checked_metadata
from wheelyard.release.publish import dependencies
from wheelyard.release.publish.catalog import lookup, manifest
from wheelyard.release.publish.catalog.model import File, Release, State
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Content, LocalFile, Storage, StoredFile


@dataclass(frozen=True)
class Bundle:
    """A release that is ready to claim, and the content of its files by sha256."""

    claim: Release
    contents: dict[str, Content]
    metadata: dict[str, bytes]
    """Core metadata by file name. A destination stores none for an sdist."""

    def with_symbols(self, debug_files: Mapping[File, Content]) -> "Bundle":
        contents = self.contents | {file.sha256: one for file, one in debug_files.items()}
        return Bundle(self.claim.with_symbols(debug_files), contents, self.metadata)

    def local_copy(self, name: str) -> AbstractContextManager[Path]:
        """A wheel or an sdist as a file on this machine."""
        content = self.contents[self.claim.dist_files[name].sha256]
        if isinstance(content, LocalFile):
            return nullcontext(content.path)
        assert isinstance(content, StoredFile)
        return content.storage.local_copy(content.entry, name)


def make(dist_files: Sequence[DistFile], api: Comparison | None = None) -> Bundle:
    described = manifest.describe(dist_files, api)
    encoded, metadata = tables.encode_stored(described), list(map(_read_metadata, dist_files))
    generated = [*metadata, manifest.checksums(described.files), encoded]
    contents: dict[str, Content] = {hashlib.sha256(one).hexdigest(): one for one in generated}
    for dist_file in dist_files:
        contents[dist_file.record.sha256] = LocalFile(dist_file.path, dist_file.record.sha256)
    claim = claim_for(described, File.of(layout.MANIFEST, encoded), metadata)
    names = (dist_file.path.name for dist_file in dist_files)
    return Bundle(claim, contents, dict(zip(names, metadata, strict=True)))


def empty(version: str, commit: str | None) -> Bundle:
    """A release with no wheels, for a destination that holds only symbols."""
    described = manifest.empty(version)
    encoded = tables.encode_stored(described)
    claim = claim_for(described, File.of(layout.MANIFEST, encoded), [])
    contents: dict[str, Content] = {hashlib.sha256(one).hexdigest(): one for one in (encoded, b"")}
    return Bundle(replace(claim, commit=commit), contents, {})


def of_stored(storage: Storage, release: Release) -> Bundle:
    """The symbols are left out, because they may be meant for another destination."""
    release = release.with_symbols(())
    found = stored_files(storage, release, release.files)
    contents = {file.sha256: content for file, content in found.items()}
    metadata = {
        file.name.removesuffix(".metadata"): storage.read(release.path(file))[0]
        for file in release.files
        if file.name.endswith(".metadata")
    }
    return Bundle(_new_attempt(release), contents, metadata)


def stored_files(storage: Storage, release: Release, files: Sequence[File]) -> dict[File, Content]:
    stored, contents = lookup.entries_of(storage, release), dict[File, Content]()
    for file in files:
        if not (source := storage.if_intact(stored.get(release.path(file)), file.sha256)):
            problem = f"{storage.location}/{release.path(file)} is missing or has changed"
            raise PublishError(problem, "Run `wheelyard releases.repair` there.")
        contents[file] = source
    return contents


def claim_for(
    described: manifest.Manifest, manifest_file: File, metadata: Sequence[bytes]
) -> Release:
    """Build a catalog entry from a manifest and the core metadata of each file that it lists."""
    files, wheel_fields = [], {}
    for listed, content in zip(described.files, metadata, strict=True):
        fields = parse_email(content)[0]
        files.append(listed.as_file(fields.get("requires_python")))
        if content and listed.name.endswith(".whl"):
            files.append(File.of(f"{listed.name}.metadata", content))
            wheel_fields[listed.name] = fields
    files += [File.of(layout.CHECKSUMS, manifest.checksums(described.files)), manifest_file]
    release = Release(described.version, State.CLAIMED, "", tuple(files), commit=described.commit)
    api = described.api.summary() if described.api else None
    return _new_attempt(replace(release, standalone=dependencies.standalone(wheel_fields), api=api))


def _new_attempt(release: Release) -> Release:
    now = datetime.now(UTC).replace(microsecond=0)
    return replace(release, state=State.CLAIMED, attempt=uuid.uuid4().hex, published=now)


def _read_metadata(dist_file: DistFile) -> bytes:
    """Read core metadata, and refuse it if it disagrees with the file's name."""
    metadata = checked_metadata(dist_file)
    fields = parse_email(metadata)[0]
    name, version = fields.get("name", ""), fields.get("version", "")
    declared = (canonicalize_name(name), canonicalize_version(version))
    if declared != (dist_file.project, canonicalize_version(dist_file.version)):
        raise CheckError(
            f"{dist_file.path.name} says in its metadata that it is {name} {version}",
            "pip would refuse it. Build it with the right version; renaming is not enough.",
        )
    return metadata
