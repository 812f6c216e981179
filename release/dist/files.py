"""Distribution files, the wheels and sdists of a release: names, metadata and integrity."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace
from packaging.tags import Tag
from packaging.utils import (
    InvalidSdistFilename,
    InvalidWheelFilename,
    parse_sdist_filename,
    parse_wheel_filename,
)
from packaging.version import Version

from wheelyard.core import console, tables
from wheelyard.core.errors import CheckError, UsageError
from wheelyard.core.files import replace_file, sha256_of
from wheelyard.core.symptoms import Symptom
from wheelyard.release.dist import record as records
from wheelyard.release.dist.record import Record
from wheelyard.release.wheel import record_file, sbom, zip_reader
from wheelyard.release.wheel.pack import DistInfo

SDIST = ".tar.gz"
SUFFIXES = (".whl", SDIST)


@dataclass(frozen=True)
class DistFile:
    """A wheel or an sdist, and its record."""

    path: Path
    record: Record

    @classmethod
    def unrecorded(cls, path: Path) -> "DistFile":
        size = path.stat().st_size
        return cls(path, Record(wheel=path.name, sha256=sha256_of(path), size=size))

    @classmethod
    def load(cls, path: Path) -> "DistFile":
        try:
            identify(path.name)
        except (InvalidWheelFilename, InvalidSdistFilename) as error:
            raise UsageError(f"{path} is not named like a wheel or an sdist: {error}") from error
        actual, stored = cls.unrecorded(path), records.path_for(path)
        record = records.read(stored) if stored.exists() else actual.record
        if (record.wheel, record.sha256) != (path.name, actual.record.sha256):
            advice = "Build it again. If another tool made it since, remove the record."
            raise CheckError(f"{path} is not the file that its build record describes", advice)
        return cls(path, record)

    @property
    def is_wheel(self) -> bool:
        return not self.path.name.endswith(SDIST)

    @property
    def project(self) -> str:
        return identify(self.path.name)[0]

    @property
    def version(self) -> Version:
        return identify(self.path.name)[1]

    @property
    def release(self) -> Version:
        """The version of the release that it is part of."""
        return release_of(self.version, self.record.variant)

    @property
    def tags(self) -> frozenset[Tag]:
        return parse_wheel_filename(self.path.name)[3] if self.is_wheel else frozenset()

    def with_record(self, **changes: object) -> "DistFile":
        return DistFile(self.path, replace(self.record, **changes))

    def plus_seconds(self, seconds: float) -> "DistFile":
        return self.with_record(seconds=round(self.record.seconds + seconds, 1))

    def show_warnings(self) -> None:
        for warning in (warning for check in self.record.checks for warning in check.warnings):
            _warn_once(f"{self.path.name}: {warning}")

    def save_record(self) -> None:
        replace_file(records.path_for(self.path), tables.encode_stored(self.record))


@cache
def _warn_once(text: str) -> None:
    console.warn(text)


@cache
def identify(name: str) -> tuple[str, Version]:
    """The project and the version in a file's name."""
    return parse_sdist_filename(name) if name.endswith(SDIST) else parse_wheel_filename(name)[:2]


def release_of(version: Version, variant: str) -> Version:
    """A variant's label is no part of its release's version."""
    return Version(version.public) if variant else version


def with_variants(found: Sequence[DistFile]) -> list[DistFile]:
    """Among other tools' files, several local versions of one version are its variants."""
    if len({one.version.local for one in found}) < 2 and not any(o.record.variant for o in found):
        return list(found)
    return [one.with_record(variant=one.record.variant or one.version.local or "") for one in found]


def build_names(wheel: str) -> list[str]:
    """What a wheel's tags say of its build, for `require-gpu`, whose globs name builds."""
    names = []
    for tag in parse_wheel_filename(wheel)[3]:
        # A wheel for any Python still has to match the globs that name only a platform.
        python = tag.abi if tag.abi.startswith("cp") else tag.interpreter.replace("py3", "cp3")
        names.append(f"{python}-{tag.platform}")
    return sorted(names)


def paths_in(folder: Path) -> list[Path]:
    """The wheels, and then the sdists. Another tarball is left out."""
    found = sorted(folder.glob("*.[wW][hH][lL]"))
    for path in sorted(folder.glob(f"*{SDIST}")):
        try:
            identify(path.name)
            found.append(path)
        except InvalidSdistFilename:
            console.warn(f"{path} is left out, as it is not named like an sdist")
    return found


def find(path: Path, *, wheels_only: bool = False) -> list[DistFile]:
    """The file at `path`, or those in that folder."""
    if not path.exists():
        raise UsageError(f"{path} does not exist", "Name a wheel, or a folder of wheels.")
    paths = paths_in(path) if path.is_dir() else [path]
    if not (paths := [one for one in paths if not (wheels_only and one.name.endswith(SDIST))]):
        raise UsageError(f"{path} holds no wheel", "Name the folder that the .whl files are in.")
    return [DistFile.load(one.absolute()) for one in paths]


def require_no_failure(wheels: Iterable[DistFile], advice: str = "") -> None:
    failed = [(wheel, check) for wheel in wheels for check in wheel.record.failures]
    if not failed:
        return
    lines = (
        f"{wheel.path.name} failed the {one.name} check: {one.detail}" for wheel, one in failed
    )
    error, record = CheckError("\n".join(lines), advice), failed[0][0].record
    error.symptoms = [Symptom.of(check.name, check.detail) for _, check in failed]
    error.build = record.build or ""
    error.packages = [line for lines in record.test_packages.values() for line in lines]
    raise error


def checked_metadata(dist_file: DistFile) -> bytes:
    """Read the whole file to check its hashes, and return its core metadata."""
    path = dist_file.path
    with _reading(path):
        if not dist_file.is_wheel:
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
