"""Reads a wheel through once: hashes each file, and keeps copies of the ELF files."""

import hashlib
import stat
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import cores, threads
from wheelyard.core.errors import CheckError
from wheelyard.release.elf import reader
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel import zip_reader
from wheelyard.release.wheel.zip_reader import Listed

_PIECE_BYTES = 2**20
_WORTH_A_THREAD = 2**16  # Over smaller files, threads only fight for the interpreter.
_MOST_THREADS = 16


@dataclass(frozen=True)
class File:
    """A member of a wheel, as it was found."""

    name: str
    size: int
    digest: bytes
    """By the algorithm that RECORD names for it."""
    start: bytes
    """Its first bytes, which tell its kind."""
    is_link: bool


@dataclass(frozen=True)
class Unpacked:
    """All of a wheel's files, and copies of its binaries."""

    files: Sequence[File]
    binaries: Sequence[Binary]
    dist_info: str
    listed: Mapping[str, Listed]
    """Its RECORD."""

    @property
    def has_hashes(self) -> bool:
        return any(listed.digest for listed in self.listed.values())

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]


@contextmanager
def unpack(wheel: Path) -> Iterator[Unpacked]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with wheel.open("rb") as stream, zipfile.ZipFile(stream) as archive:
                unpacked = _read_all(archive, Path(scratch))
        except (*zip_reader.DAMAGE, CheckError) as error:
            advice = getattr(error, "advice", "") or "Build it, or fetch it, again."
            cause = _cause_of(error, wheel)
            raise CheckError(f"{wheel} cannot be read as a wheel: {cause}", advice) from error
        yield unpacked


def _cause_of(error: Exception, wheel: Path) -> str:
    with wheel.open("rb") as stream:
        if stream.read(2) in (b"", b"PK") and not zipfile.is_zipfile(stream):
            return f"it is truncated, as its {wheel.stat().st_size} bytes end in no zip directory"
    return str(error)


def _read_all(archive: zipfile.ZipFile, folder: Path) -> Unpacked:
    infos = zip_reader.files_in(archive)
    _, _, record = (
        zip_reader.in_dist_info(archive, name) for name in ("METADATA", "WHEEL", "RECORD")
    )
    listed = zip_reader.listed_in(archive)

    def read(number: int) -> File:
        info = infos[number]
        row = listed.get(info.filename.replace("\\", "/"), Listed())
        return _read(archive, info, row, folder / str(number))

    large = [number for number, info in enumerate(infos) if info.file_size >= _WORTH_A_THREAD]
    large.sort(key=lambda number: -infos[number].file_size)
    at_once = min(cores.usable(), _MOST_THREADS)
    done = dict(zip(large, threads.parallel_map(read, large, at_once), strict=True))
    files = [done.get(number) or read(number) for number in range(len(infos))]
    binaries = [
        reader.read(file.name, folder / str(number))
        for number, file in enumerate(files)
        if file.start.startswith(reader.MAGIC)
    ]
    return Unpacked(files, binaries, record.filename.partition("/")[0], listed)


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo, listed: Listed, copy: Path) -> File:
    """Reading a file to its end also checks its CRC."""
    digest, size = hashlib.new(listed.algorithm), 0
    try:
        with archive.open(info) as member:
            piece = member.read(_PIECE_BYTES)
            start = piece[:8]
            with copy.open("wb") if start.startswith(reader.MAGIC) else nullcontext() as target:
                while piece:
                    digest.update(piece)
                    size += target.write(piece) if target else len(piece)
                    piece = member.read(_PIECE_BYTES)
    except zip_reader.DAMAGE as error:
        raise CheckError(f"{info.filename} is damaged ({str(error) or 'truncated'})") from error
    is_link = stat.S_ISLNK(info.external_attr >> 16)
    return File(info.filename, size, digest.digest(), start, is_link)
