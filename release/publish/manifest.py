"""`manifest.json` and `SHA256SUMS`, with which a version's folder describes itself."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote

import msgspec
from packaging.version import InvalidVersion, Version

from wheelyard.release.dist_files import DistFile
from wheelyard.release.publish import layout
from wheelyard.release.publish.catalog import File, FileName
from wheelyard.release.publish.storage import Storage
from wheelyard.release.record import CHECKS, Record, Status

_FORMAT = 1


class Listed(msgspec.Struct, frozen=True, omit_defaults=True):
    """A wheel or an sdist."""

    name: FileName
    size: int
    sha256: str
    url: str
    """Right from latest/ too, whose own copies can lag for a moment."""
    commit: str | None
    toolchain: str | None
    checks: dict[str, Status]
    cuda: str | None = None
    gpu_archs: tuple[str, ...] | None = None
    """Empty for a wheel that was built without CUDA, and None where nothing recorded it."""

    def as_file(self, requires_python: str | None) -> File:
        return File(self.name, self.size, self.sha256, requires_python, self.cuda, self.gpu_archs)


class Manifest(msgspec.Struct, frozen=True):
    """It holds no time and no place, so a promoted release keeps the same one."""

    format: int
    version: str
    files: tuple[Listed, ...]

    @property
    def commit(self) -> str | None:
        return next((file.commit for file in self.files if file.commit), None)


def describe(distributions: Sequence[DistFile]) -> Manifest:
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
            record.cuda,
            _gpu_archs_of(record),
        )
        for record in (distribution.record for distribution in distributions)
    )
    return Manifest(_FORMAT, version, tuple(listed))


def _gpu_archs_of(record: Record) -> tuple[str, ...] | None:
    # A record that names no compiler is older than the CUDA fields, or is of another tool's wheel.
    uses_gpu = any(check.name == "cuda" for check in record.checks) or any(
        re.match(r"lib(cu(?!rl|ps)|nv|nccl)", glob) for glob in record.external_libraries
    )
    return record.gpu_archs or (() if record.compiler and not uses_gpu else None)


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
