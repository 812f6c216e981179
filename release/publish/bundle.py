"""The files of a version's folder, made from its distributions or found in another destination."""

import hashlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace
from packaging.metadata import RawMetadata, parse_email
from packaging.utils import canonicalize_name, canonicalize_version

from wheelyard.core import tables
from wheelyard.core.errors import CheckError, PublishError
from wheelyard.release.dist_files import DistFile, checked_metadata
from wheelyard.release.publish import dependencies, layout, manifest
from wheelyard.release.publish.catalog import File, Release, State
from wheelyard.release.publish.storage import Content, Local, Storage
from wheelyard.release.record import Wheel


@dataclass(frozen=True)
class Bundle:
    """A claim that has yet to be made, and the content of its files by sha256."""

    claim: Release
    contents: dict[str, Content]


def file_of(name: str, content: bytes) -> File:
    return File(name, len(content), hashlib.sha256(content).hexdigest())


def make(distributions: Sequence[DistFile]) -> Bundle:
    contents: dict[str, Content] = {}
    files, of_wheels = [], {}
    described = manifest.describe(distributions)

    def add(name: str, content: bytes) -> None:
        files.append(file_of(name, content))
        contents[files[-1].sha256] = content

    for distribution, listed in zip(distributions, described.files, strict=True):
        metadata, record = checked_metadata(distribution), distribution.record
        fields = parse_email(metadata)[0]
        _require_agreement(distribution, fields)
        files.append(listed.as_file(fields.get("requires_python")))
        contents[record.sha256] = Local(distribution.path, record.sha256)
        if isinstance(distribution, Wheel):
            add(f"{record.wheel}.metadata", metadata)
            of_wheels[record.wheel] = fields
    add(layout.CHECKSUMS, manifest.checksums(described.files))
    add(layout.MANIFEST, tables.encode_stored(described))
    release = Release(
        described.version,
        State.CLAIMED,
        "",
        tuple(files),
        commit=described.commit,
        standalone=dependencies.standalone(of_wheels),
    )
    return Bundle(_new_claim(release), contents)


def of_stored(storage: Storage, release: Release) -> Bundle:
    stored, contents = storage.entries(f"{release.version}/"), dict[str, Content]()
    for file in release.files:
        if not (found := storage.found(stored.get(release.path(file)), file.sha256)):
            problem = f"{storage.location}/{release.path(file)} is missing or has changed"
            raise PublishError(problem, "Run `wheelyard releases.repair` there.")
        contents[file.sha256] = found
    return Bundle(_new_claim(release), contents)


def _new_claim(release: Release) -> Release:
    now = datetime.now(UTC).replace(microsecond=0)
    return replace(release, state=State.CLAIMED, attempt=uuid.uuid4().hex, published=now)


def _require_agreement(distribution: DistFile, fields: RawMetadata) -> None:
    name, version = fields.get("name", ""), fields.get("version", "")
    inside = (canonicalize_name(name), canonicalize_version(version))
    if inside != (distribution.project, canonicalize_version(distribution.version)):
        raise CheckError(
            f"{distribution.path.name} says in its metadata that it is {name} {version}",
            "pip would refuse it. Build it with the right version; renaming is not enough.",
        )
