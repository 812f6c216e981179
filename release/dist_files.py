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

from packaging.utils import InvalidSdistFilename, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from wheelyard.core import console, files, tables
from wheelyard.core.errors import CheckError
from wheelyard.release.record import Record, Wheel
from wheelyard.release.wheel import record_file, zip_reader

_SDIST = ".tar.gz"
SUFFIXES = (".whl", _SDIST)


@dataclass(frozen=True)
class Sdist:
    """A source distribution. No check runs on it, so its record has only name, hash and size."""

    path: Path
    record: Record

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
                size = file.stat().st_size
                record = Record(wheel=file.name, sha256=files.sha256_of(file), size=size)
                found.append(Sdist(file.absolute(), record))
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
