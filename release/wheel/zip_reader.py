"""Reads a wheel's zip file, and believes none of it."""

import base64
import csv
import hashlib
import io
import zipfile
import zlib
from typing import NamedTuple

from wheelyard.core import tables
from wheelyard.core.errors import CheckError

MAX_UNPACKED_BYTES = 32 * 2**30
MAX_FILES = 500_000
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, csv.Error, ValueError)
RECORD_AND_SIGNATURES = ("RECORD", "RECORD.jws", "RECORD.p7s")

_ENCRYPTED = 1
_LONGEST_RECORD_BYTES = 2**28
_ALGORITHMS = hashlib.algorithms_guaranteed - {"shake_128", "shake_256"}  # Of no fixed length.


class Listed(NamedTuple):
    """A row of a wheel's RECORD, as it is written."""

    algorithm: str = "sha256"
    digest: str = ""
    size: str = ""

    def matches(self, digest: bytes) -> bool:
        """Some tools write hex, and pip does not mind."""
        encoded = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        return self.digest.rstrip("=") in (encoded, digest.hex())

    @property
    def is_standard(self) -> bool:
        length = hashlib.new(self.algorithm).digest_size
        return length >= hashlib.sha256().digest_size and len(self.digest) != 2 * length


def files_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """zipfile inflates no more than a header declares, so the headers bound the work."""
    infos = [info for info in archive.infolist() if not info.filename.endswith("/")]
    if len(infos) > MAX_FILES:
        problem = f"its {len(infos):,} files are past the limit of {MAX_FILES:,}"
        raise CheckError(problem, "Leave files out, or split it into several distributions.")
    if (total := sum(info.file_size for info in infos)) > MAX_UNPACKED_BYTES:
        largest = max(infos, key=lambda info: info.file_size)
        raise CheckError(
            f"it expands to {total:,} bytes, past the limit of {MAX_UNPACKED_BYTES >> 30} GiB. "
            f"{largest.filename} takes {largest.file_size:,} of them",
            "Leave files out, or split it into several distributions. If it is not yours, "
            "do not install it.",
        )
    for info in infos:
        _require_readable(info)
    return infos


def metadata_in(archive: zipfile.ZipFile) -> bytes:
    found = in_dist_info(archive, "METADATA")
    _require_readable(found)
    if found.file_size > tables.MAX_TEXT_BYTES:
        raise CheckError(f"its METADATA is past the limit of {tables.MAX_TEXT_BYTES >> 20} MiB")
    with archive.open(found) as member:
        return member.read(found.file_size + 1)  # Unbounded, it would inflate all at once.


def in_dist_info(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    found = [
        info
        for info in archive.infolist()
        if info.filename.endswith(f".dist-info/{name}") and info.filename.count("/") == 1
    ]
    if len(found) != 1:
        raise CheckError(f"it has {len(found) or 'no'} .dist-info/{name}, and must have one")
    return found[0]


def listed_in(archive: zipfile.ZipFile) -> dict[str, Listed]:
    """What a wheel's RECORD says of each file."""
    record = in_dist_info(archive, "RECORD")
    if record.file_size > _LONGEST_RECORD_BYTES:
        raise CheckError(f"its RECORD is past the limit of {_LONGEST_RECORD_BYTES >> 20} MiB")
    listed = {}
    with io.TextIOWrapper(archive.open(record), "utf-8", newline="") as text:
        for row in filter(None, csv.reader(text)):
            if len(row) < 2:
                raise CheckError(f"its RECORD has the row {row[0]!r}, with no hash and no size")
            named, _, digest = row[1].partition("=")
            algorithm = named.lower() if digest else Listed().algorithm
            if algorithm not in _ALGORITHMS:
                raise CheckError(f"its RECORD has the unknown hash {algorithm!r} for {row[0]}")
            listed[row[0].replace("\\", "/")] = Listed(algorithm, digest, *row[2:3])
    return listed


def check_hashes(archive: zipfile.ZipFile) -> None:
    """A tool that edits a wheel can leave each CRC right, and RECORD wrong."""
    members = {info.filename.replace("\\", "/"): info for info in archive.infolist()}
    for name, listed in listed_in(archive).items():
        if not listed.digest:
            continue
        if not (info := members.get(name)):
            raise CheckError(f"it lacks {name}, which its RECORD lists")
        digest = hashlib.new(listed.algorithm)
        with archive.open(info) as member:
            while piece := member.read(2**20):
                digest.update(piece)
        if not listed.matches(digest.digest()):
            raise CheckError(f"{name} does not have the hash that its RECORD lists")


def _require_readable(info: zipfile.ZipInfo) -> None:
    is_plain = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if info.flag_bits & _ENCRYPTED or not is_plain:
        problem = "is encrypted" if is_plain else "is neither stored nor deflated"
        raise CheckError(f"{info.filename} {problem}", "Pack it again with `wheel pack`.")
    if info.header_offset < 0:
        raise CheckError(f"{info.filename} would start before the archive does")
