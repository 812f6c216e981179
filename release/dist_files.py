"""Distribution files, the wheels and sdists of a release: names, metadata and integrity."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import InvalidSdistFilename, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from wheelyard.core import console, tables
from wheelyard.core.errors import CheckError
from wheelyard.release.record import Record, Wheel, record_path
from wheelyard.release.wheel import record_file, sbom, zip_reader
from wheelyard.release.wheel.pack import DistInfo

_SDIST = ".tar.gz"
SUFFIXES = (".whl", _SDIST)


@dataclass(frozen=True)
class Sdist:
    """A source distribution. The record of another tool's has only its name, hash and size."""

    path: Path
    record: Record

    @classmethod
    def unrecorded(cls, path: Path) -> "Sdist":
        return cls(path, Wheel.unrecorded(path).record)

    @classmethod
    def load(cls, path: Path) -> "Sdist":
        actual, stored = cls.unrecorded(path), record_path(path)
        if not stored.exists():
            return actual
        content, known = tables.read_text(stored).encode(), actual.record.format
        record = tables.decode_stored(content, Record, known, str(stored), CheckError)
        # Another tool, or the build backend, may have written an sdist of this name since.
        return cls(path, record) if record.sha256 == actual.record.sha256 else actual

    def with_record(self, **changes: object) -> "Sdist":
        return Sdist(self.path, replace(self.record, **changes))

    @property
    def project(self) -> str:
        return identify(self.path.name)[0]

    @property
    def version(self) -> Version:
        return identify(self.path.name)[1]


DistFile = Wheel | Sdist


@cache
def identify(name: str) -> tuple[str, Version]:
    """The project and the version in a file's name."""
    return parse_sdist_filename(name) if name.endswith(_SDIST) else parse_wheel_filename(name)[:2]


def find_sdists(path: Path) -> list[Sdist]:
    """The sdist at `path`, or those in that folder."""
    found = []
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.name.lower().endswith(_SDIST) and file.is_file():
            with suppress(InvalidSdistFilename):
                parse_sdist_filename(file.name)
                found.append(Sdist.load(file.absolute()))
                continue
            console.warn(f"{file} is left out, as it is not named like an sdist")
    return found


def checked_metadata(dist_file: DistFile) -> bytes:
    """Read the whole file to check its hashes, and return its core metadata."""
    path = dist_file.path
    with _reading(path):
        if isinstance(dist_file, Sdist):
            return _pkg_info(path)
        with zipfile.ZipFile(path) as archive:
            record_file.verify_hashes(archive)
            return zip_reader.read_metadata(archive)


def wheel_metadata(path: Path) -> bytes:
    with _reading(path), zipfile.ZipFile(path) as archive:
        return zip_reader.read_metadata(archive)


def dist_info_of(wheel: Path) -> DistInfo:
    """A wheel's METADATA, entry points and own licences."""
    with _reading(wheel), zipfile.ZipFile(wheel) as archive:
        inner = {one.partition(".dist-info/")[2]: one for one in archive.namelist()}
        wanted = (one for one in inner if one.startswith(("licenses/", "entry_points.txt")))
        found = {n: archive.read(inner[n]) for n in wanted if not n.startswith(sbom.LICENSES)}
        return DistInfo(
            *identify(wheel.name), found | {"METADATA": zip_reader.read_metadata(archive)}
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*zip_reader.READ_ERRORS, tarfile.TarError, gzip.BadGzipFile, CheckError) as error:
        raise CheckError(f"{path} is corrupt: {error}", "Build it, or fetch it, again.") from error


def _pkg_info(path: Path) -> bytes:
    found = b""
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.name.removeprefix("./").partition("/")[2] == "PKG-INFO" and member.isfile():
                if member.size > tables.MAX_TEXT_BYTES:
                    limit = tables.MAX_TEXT_BYTES >> 20
                    raise CheckError(f"its PKG-INFO is past the limit of {limit} MiB")
                found = (archive.extractfile(member) or io.BytesIO()).read()
        while stream.read(2**20):  # gzip checks its CRC at the end.
            pass
    if not found:
        raise CheckError("it has no PKG-INFO, so it is not an sdist")
    return found
