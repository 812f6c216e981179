"""The files of a version's folder, made from its wheels."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from packaging.metadata import parse_email
from packaging.utils import canonicalize_name, canonicalize_version

from wheelyard.core import tables
from wheelyard.core.errors import CheckError
from wheelyard.release.publish import layout
from wheelyard.release.publish.catalog import File
from wheelyard.release.record import Wheel

Content = bytes | Path

_MANIFEST_FORMAT = 1


@dataclass(frozen=True)
class Bundle:
    """Each file with its content, in the order of writing: the manifest is last."""

    contents: dict[File, Content]
    has_dependencies: bool


def make(wheels: Sequence[Wheel]) -> Bundle:
    contents: dict[File, Content] = {}

    def add(name: str, content: bytes) -> None:
        contents[File(name, len(content), hashlib.sha256(content).hexdigest())] = content

    requirements = []
    for wheel in wheels:
        metadata, record = _metadata_of(wheel), wheel.record
        fields = parse_email(metadata)[0]
        _require_agreement(wheel, fields.get("name", ""), fields.get("version", ""))
        requirements += fields.get("requires_dist", [])
        file = File(record.wheel, record.size, record.sha256, fields.get("requires_python"))
        contents[file] = wheel.path
        add(f"{record.wheel}.metadata", metadata)
    sums = "".join(f"{wheel.record.sha256}  {wheel.record.wheel}\n" for wheel in wheels)
    add(layout.CHECKSUMS, sums.encode())
    add(layout.MANIFEST, _manifest(wheels))
    return Bundle(contents, any("extra ==" not in requirement for requirement in requirements))


def _manifest(wheels: Sequence[Wheel]) -> bytes:
    version = str(wheels[0].version)
    listed = [
        {
            "name": record.wheel,
            "size": record.size,
            "sha256": record.sha256,
            # Right from latest/ too, whose own copies can lag for a moment.
            "url": "../" + quote(f"{version}/{record.wheel}"),
            "commit": record.commit,
            "toolchain": record.toolchain,
            "checks": {check.name: check.status for check in record.checks},
        }
        for record in (wheel.record for wheel in wheels)
    ]
    return tables.encode_stored({"format": _MANIFEST_FORMAT, "version": version, "files": listed})


def _metadata_of(wheel: Wheel) -> bytes:
    with zipfile.ZipFile(wheel.path) as archive:
        found = [
            info
            for info in archive.infolist()
            if info.filename.endswith(".dist-info/METADATA") and info.filename.count("/") == 1
        ]
        if len(found) != 1 or found[0].file_size > tables.MAX_TEXT_BYTES:
            limit = f"{tables.MAX_TEXT_BYTES >> 20} MiB"
            raise CheckError(f"{wheel.path} must have one METADATA file, of {limit} at most")
        return archive.read(found[0])


def _require_agreement(wheel: Wheel, name: str, version: str) -> None:
    inside = (canonicalize_name(name), canonicalize_version(version))
    if inside != (wheel.project, canonicalize_version(wheel.version)):
        raise CheckError(
            f"{wheel.path.name} says in its METADATA that it is {name} {version}",
            "pip would refuse it. Build it with the right version; renaming is not enough.",
        )
