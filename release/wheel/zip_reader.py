"""Read an untrusted wheel's zip, checking its size, compression and .dist-info."""

import csv
import zipfile
import zlib

from wheelyard.core import tables
from wheelyard.core.errors import CheckError

MAX_UNPACKED_BYTES = 32 * 2**30
MAX_FILES = 500_000
READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, csv.Error, ValueError)

_ENCRYPTED = 1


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
    info = find_in_dist_info(archive, "METADATA")
    _require_readable(info)
    if info.file_size > tables.MAX_TEXT_BYTES:
        raise CheckError(f"its METADATA is past the limit of {tables.MAX_TEXT_BYTES >> 20} MiB")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)  # An unbounded read would inflate all at once.


def find_in_dist_info(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    suffix = f".dist-info/{name}"
    found = [one for one in archive.namelist() if one.endswith(suffix) and one.count("/") == 1]
    if len(found) != 1:
        raise CheckError(f"it has {len(found) or 'no'} {suffix}, and must have one")
    return archive.getinfo(found[0])


def _require_readable(info: zipfile.ZipInfo) -> None:
    is_plain = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if info.flag_bits & _ENCRYPTED or not is_plain:
        problem = "is encrypted" if is_plain else "is neither stored nor deflated"
        raise CheckError(f"{info.filename} {problem}", "Pack it again with `wheel pack`.")
    if info.header_offset < 0:
        raise CheckError(f"{info.filename} would start before the archive does")
