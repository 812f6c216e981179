"""`manifest.json` and `SHA256SUMS`, with which a version's folder describes itself."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote

import msgspec
from packaging.version import InvalidVersion, Version

from wheelyard.core import tables
from wheelyard.release.distributions import Distribution
from wheelyard.release.publish import layout
from wheelyard.release.publish.catalog import File, FileName
from wheelyard.release.publish.storage import Storage
from wheelyard.release.record import CHECKS, Status

_FORMAT = 1


class Listed(msgspec.Struct, frozen=True):
    """A wheel or an sdist."""

    name: FileName
    size: int
    sha256: str
    url: str
    """Right from latest/ too, whose own copies can lag for a moment."""
    commit: str | None
    toolchain: str | None
    checks: dict[str, Status]


class Manifest(msgspec.Struct, frozen=True):
    """It holds no time and no place, so a promoted release keeps the same one."""

    format: int
    version: str
    files: tuple[Listed, ...]

    @property
    def commit(self) -> str | None:
        return next((file.commit for file in self.files if file.commit), None)


def describe(distributions: Sequence[Distribution]) -> Manifest:
    version = str(distributions[0].version)
    listed = (
        Listed(
            record.wheel,
            record.size,
            record.sha256,
            "../" + quote(f"{version}/{record.wheel}"),
            record.commit,
            record.toolchain,
            dict.fromkeys(CHECKS, Status.NOT_RUN) | {one.name: one.status for one in record.checks},
        )
        for record in (distribution.record for distribution in distributions)
    )
    return Manifest(_FORMAT, version, tuple(listed))


def encode(manifest: Manifest) -> bytes:
    return tables.encode_stored(manifest)


def read(storage: Storage, folder: str) -> Manifest | None:
    """None where the folder has none of wheelyard's."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, InvalidVersion):
        content = storage.read(f"{folder}/{layout.MANIFEST}")[0]
        found = msgspec.json.decode(content, type=Manifest)
        Version(found.version)
        if found.format == _FORMAT and f"{folder}/" in (f"{found.version}/", layout.LATEST):
            return found
    return None


def checksums(files: Iterable[File | Listed]) -> bytes:
    return "".join(f"{file.sha256}  {file.name}\n" for file in files).encode()
