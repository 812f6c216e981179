"""PyPI takes only a zip that reads the same from its start as from its directory at the end."""

import os
import re
import struct
import zipfile
from typing import IO

from wheelyard.release.wheel import zip_reader

_LOCAL = struct.Struct("<4s2xH18xHH")
_END = struct.Struct("<4s4xHH10x")
_CENTRAL_BYTES, _ZIP64_END_BYTES = 46, 56 + 20
_HAS_DESCRIPTOR = 8
_ZIP64, _UNICODE_PATH = 0x0001, 0x7075
_CONTROL = re.compile(rb"[\x00-\x1f\x7f]")


def flaw(archive: zipfile.ZipFile) -> str | None:
    """Describe the first flaw, as packing the wheel again cures them all."""
    assert archive.fp
    file, infos = archive.fp, sorted(archive.infolist(), key=lambda info: info.header_offset)
    if len({info.orig_filename for info in infos}) < len(infos):
        return "two of its members have one name"
    position = 0
    for info in infos:
        if info.header_offset != position:
            return f"it has stray bytes before {info.filename}"
        if found := _flaw_of_member(file, info):
            return f"{info.filename!r} {found}"
        position = file.tell() + info.compress_size
        zip_reader.require_matching_headers(archive, info)
    if position != archive.start_dir:
        return "it has stray bytes before its zip directory"
    for info in infos:
        position += _CENTRAL_BYTES + len(info.orig_filename.encode()) + len(info.extra)
    return _flaw_of_end(file, position, len(infos), len(archive.comment))


def _flaw_of_member(file: IO[bytes], info: zipfile.ZipInfo) -> str | None:
    """Leave `file` at the member's data."""
    file.seek(info.header_offset)
    signature, flags, name_bytes, extra_bytes = _LOCAL.unpack(
        file.read(_LOCAL.size).ljust(_LOCAL.size)
    )
    name, extra = file.read(name_bytes), file.read(extra_bytes)
    if signature != b"PK\3\4" or name != info.orig_filename.encode():
        return "has two names, or one that is not marked as UTF-8"
    if _CONTROL.search(name):
        return "has a control character in its name"
    if flags & _HAS_DESCRIPTOR:
        return "was zipped as a stream, with its size after its data"
    if info.comment:
        return "has a zip comment"
    if not _is_sound(extra, is_stored=info.compress_type == zipfile.ZIP_STORED):
        return "has a malformed or repeated extra field"
    return None


def _is_sound(extra: bytes, *, is_stored: bool) -> bool:
    seen = set()
    while len(extra) >= 4:
        kind, length = struct.unpack_from("<HH", extra)
        data, extra = extra[4 : 4 + length], extra[4 + length :]
        if len(data) < length or (kind in seen and kind in (_ZIP64, _UNICODE_PATH)):
            return False
        seen.add(kind)
        if kind == _ZIP64 and length not in (0, 16, 24, 28) and not (is_stored and length == 8):
            return False
        name = data[5:] if kind == _UNICODE_PATH else b""
        if _CONTROL.search(name) or name.decode(errors="ignore").encode() != name:
            return False
    return not extra


def _flaw_of_end(file: IO[bytes], position: int, count: int, comment_bytes: int) -> str | None:
    file.seek(position)
    end = file.read(_ZIP64_END_BYTES)
    if end.startswith(b"PK\6\6"):
        counts = struct.unpack_from("<QQ", end.ljust(_ZIP64_END_BYTES), 24)
        position += _ZIP64_END_BYTES
    else:
        counts = _END.unpack_from(end.ljust(_END.size))[1:]
    if file.seek(0, os.SEEK_END) != position + _END.size + comment_bytes:
        return "it has stray bytes after its zip directory"
    return None if counts == (count, count) else "its zip directory miscounts its members"
