"""Read an untrusted wheel's zip, checking its size, compression and .dist-info."""

import csv
import os
import struct
import zipfile
import zlib
from pathlib import Path

from wheelyard.core import tables
from wheelyard.core.errors import CheckError

MAX_UNPACKED_BYTES = 32 * 2**30
MAX_FILES = 500_000
READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, csv.Error, ValueError)

_ENCRYPTED, _HAS_DESCRIPTOR = 1, 8
_LOCAL_HEADER = struct.Struct("<6xHH4xIIIHH")
_IN_ZIP64_FIELD = 0xFFFFFFFF


def list_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """zipfile inflates no more than a header declares, so checking the headers bounds the work."""
    infos = [info for info in archive.infolist() if not info.filename.endswith("/")]
    advice = "Leave files out, or split it into several distributions."
    if len(infos) > MAX_FILES:
        raise CheckError(f"its {len(infos):,} files are past the limit of {MAX_FILES:,}", advice)
    if (total := sum(info.file_size for info in infos)) > MAX_UNPACKED_BYTES:
        largest = max(infos, key=lambda info: info.file_size)
        raise CheckError(
            f"it expands to {total:,} bytes, past the limit of {MAX_UNPACKED_BYTES >> 30} GiB. "
            f"{largest.filename} takes {largest.file_size:,} of them",
            f"{advice} If it is not yours, do not install it.",
        )
    for info in infos:
        _require_readable(info)
    return infos


def read_metadata(archive: zipfile.ZipFile) -> bytes:
    return read_text_file(archive, find_in_dist_info(archive, "METADATA"))


def read_text_file(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    _require_readable(info)
    if info.file_size > tables.MAX_TEXT_BYTES:
        name = info.filename.rpartition("/")[2]
        raise CheckError(f"its {name} is past the limit of {tables.MAX_TEXT_BYTES >> 20} MiB")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)  # An unbounded read would inflate all at once.


def find_in_dist_info(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    suffix = f".dist-info/{name}"
    found = [one for one in archive.namelist() if one.endswith(suffix) and one.count("/") == 1]
    if len(found) != 1:
        raise CheckError(f"it has {len(found) or 'no'} {suffix}, and must have one")
    return archive.getinfo(found[0])


def require_matching_headers(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
    """zipfile reads only a member's central header. uv streams the local one, and compares."""
    assert archive.fp
    archive.fp.seek(info.header_offset)
    header = archive.fp.read(_LOCAL_HEADER.size)
    if len(header) < _LOCAL_HEADER.size:
        raise CheckError(f"{info.filename} is truncated")
    flags, method, crc, *sizes, name_bytes, extra_bytes = _LOCAL_HEADER.unpack(header)
    extra = archive.fp.read(name_bytes + extra_bytes)[name_bytes:]
    if flags & _HAS_DESCRIPTOR:  # The values follow the data.
        archive.fp.seek(info.compress_size, os.SEEK_CUR)
        after = archive.fp.read(24).removeprefix(b"PK\7\10").ljust(20)
        stated = [struct.unpack_from(layout, after) for layout in ("<III", "<IQQ")]
    else:
        stated = [(crc, *(_zip64_sizes(extra) if _IN_ZIP64_FIELD in sizes else sizes))]
    if method != info.compress_type or (info.CRC, info.compress_size, info.file_size) not in stated:
        problem = f"the two zip headers of {info.filename} disagree"
        raise CheckError(problem, "uv would refuse it. Pack it again with `wheel pack`.")


def _zip64_sizes(extra: bytes) -> tuple[int, ...]:
    """The compressed and the full size."""
    while len(extra) >= 20:
        kind, length, size, compressed = struct.unpack_from("<HHQQ", extra)
        if kind == 1:
            return compressed, size
        extra = extra[4 + length :]
    return ()


def _require_readable(info: zipfile.ZipInfo) -> None:
    is_plain = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if info.flag_bits & _ENCRYPTED or not is_plain:
        problem = "is encrypted" if is_plain else "is neither stored nor deflated"
        raise CheckError(f"{info.filename} {problem}", "Pack it again with `wheel pack`.")
    if info.header_offset < 0:
        raise CheckError(f"{info.filename} would start before the archive does")


def names_in(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        return [info.filename for info in list_files(archive)]
