"""Read a wheel in one pass: hash each file, and extract the ELF files."""

import hashlib
import stat
import tempfile
import threading
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from wheelyard.core import cores, process, threads, workers
from wheelyard.core.errors import CheckError
from wheelyard.release.elf import reader
from wheelyard.release.wheel import record_file, zip_reader

_CHUNK_BYTES = 2**20
_MIN_THREADED_BYTES = 2**16  # With smaller files, threads only compete for the GIL.
_MAX_THREADS = 16
_MIN_FILES_FOR_WORKER = 3_000  # Each file takes the GIL from the main thread several times.
_TEXTS = ("METADATA", "WHEEL", "entry_points.txt")


class File(NamedTuple):
    """A file in a wheel. Its digest uses the algorithm that RECORD names for it."""

    name: str
    size: int
    digest: bytes
    magic: bytes
    is_link: bool
    is_executable: bool = False
    shebang: str = ""
    """The interpreter's line, without `#!`."""


class Unpacked(NamedTuple):
    """All of a wheel's files, temporary copies of its binaries, and its RECORD."""

    files: Sequence[File]
    binaries: Sequence[reader.Binary]
    dist_info: str
    record_rows: Mapping[str, record_file.Row]
    texts: Mapping[str, bytes]
    """METADATA, WHEEL and, if there is one, entry_points.txt."""

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]


@contextmanager
def unpack(wheel: Path) -> Iterator[Unpacked]:
    is_beside_others = threading.current_thread() is not threading.main_thread()
    with tempfile.TemporaryDirectory() as scratch:
        yield _read(wheel, Path(scratch), may_use_worker=is_beside_others)


def _read(wheel: Path, folder: Path, *, may_use_worker: bool) -> Unpacked:
    try:
        with wheel.open("rb") as stream, zipfile.ZipFile(stream) as archive:
            if not may_use_worker or len(archive.infolist()) < _MIN_FILES_FOR_WORKER:
                return _read_all(archive, folder)
    except (*zip_reader.READ_ERRORS, CheckError) as error:
        advice = getattr(error, "advice", "") or "Build it, or fetch it, again."
        cause = str(error)
        with wheel.open("rb") as stream:
            if stream.read(2) in (b"", b"PK") and not zipfile.is_zipfile(stream):
                cause = f"it is truncated after {wheel.stat().st_size} bytes"
        raise CheckError(f"{wheel} cannot be read as a wheel: {cause}", advice) from error
    return workers.call(_read, wheel, folder, may_use_worker=False)


def _read_all(archive: zipfile.ZipFile, folder: Path) -> Unpacked:
    infos = zip_reader.list_files(archive)
    for name in ("METADATA", "WHEEL"):
        zip_reader.find_in_dist_info(archive, name)
    for info in infos:
        zip_reader.require_matching_headers(archive, info)
    dist_info = zip_reader.find_in_dist_info(archive, "RECORD").filename.partition("/")[0]
    rows = record_file.read(archive)

    def read(number: int) -> File:
        row = rows.get(record_file.normalize(infos[number].filename), record_file.Row())
        return _read_file(archive, infos[number], row.algorithm, folder / str(number))

    large = [number for number, info in enumerate(infos) if info.file_size >= _MIN_THREADED_BYTES]
    large.sort(key=lambda number: -infos[number].file_size)
    at_once = min(cores.usable(), _MAX_THREADS)
    done = dict(zip(large, threads.parallel_map(read, large, at_once), strict=True))
    files = [done.get(number) or read(number) for number in range(len(infos))]
    binaries = [
        reader.read(file.name, folder / str(number))
        for number, file in enumerate(files)
        if file.magic.startswith(reader.MAGIC)
    ]
    wanted = {f"{dist_info}/{name}": name for name in _TEXTS}
    found = (info for info in infos if info.filename in wanted)
    texts = {wanted[info.filename]: zip_reader.read_text_file(archive, info) for info in found}
    return Unpacked(files, binaries, dist_info, rows, texts)


def _read_file(archive: zipfile.ZipFile, info: zipfile.ZipInfo, algorithm: str, copy: Path) -> File:
    """Reading a file to its end also checks its CRC."""
    digest, size = hashlib.new(algorithm), 0
    try:
        with archive.open(info) as member:
            chunk = member.read(_CHUNK_BYTES)
            magic, line = chunk[:8], chunk[2:256].partition(b"\n")[0] * chunk.startswith(b"#!")
            with copy.open("wb") if magic.startswith(reader.MAGIC) else nullcontext() as target:
                while chunk:
                    process.raise_if_stopped()
                    digest.update(chunk)
                    size += target.write(chunk) if target else len(chunk)
                    chunk = member.read(_CHUNK_BYTES)
    except zip_reader.READ_ERRORS as error:
        raise CheckError(f"{info.filename} is damaged ({str(error) or 'truncated'})") from error
    mode = info.external_attr >> 16
    is_executable = stat.S_ISREG(mode) and bool(mode & 0o111)  # pip requires both.
    kinds = stat.S_ISLNK(mode), is_executable
    return File(info.filename, size, digest.digest(), magic, *kinds, line.decode(errors="replace"))
