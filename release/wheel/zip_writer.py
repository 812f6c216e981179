"""Writes a wheel's zip file on all cores, in bytes that depend on nothing but its entries.

`zipfile` takes no data that is already compressed, so the headers are written here.
"""

import base64
import csv
import hashlib
import io
import stat
import struct
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from zlib_ng import zlib_ng

from wheelyard.core import cores

# A change to any of these three changes the bytes of every wheel.
_LEVEL = 6
_CHUNK_BYTES = 2**20
_WINDOW_BYTES = 2**15

_MOST_THREADS = 16  # One thread reads and hashes, and it cannot feed more.
_NEEDS_ZIP64 = 2**31 - 2**24  # Some readers take 32 bits as signed, and deflate can add bytes.
_SEE_ZIP64, _MOST_SHORT_COUNT = 0xFFFFFFFF, 0xFFFF
_UTF8, _DEFLATED, _MADE_ON_UNIX = 0x800, 8, 0x300
_DEFLATE_VERSION, _ZIP64_VERSION = 20, 45
_START_OF_1980 = (0, 0x21)


@dataclass(frozen=True)
class Entry:
    """A file to write, from the disk or from memory."""

    place: str
    source: Path | bytes
    executable: bool = False


@dataclass
class _File:
    """What the headers and RECORD say of an entry. It is complete after its last chunk."""

    entry: Entry
    is_large: bool
    size: int = 0
    crc: int = 0
    sha256: bytes = b""
    offset: int | None = None
    packed_size: int = 0


@dataclass(frozen=True)
class _Chunk:
    file: _File
    content: bytes
    before: bytes
    """What precedes it, which deflate may refer to."""
    is_last: bool


def write(
    path: Path, entries: Sequence[Entry], dist_info: str, *, threads: int | None = None
) -> None:
    """Write the entries in order, then RECORD. The file appears whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as target:
            at_once = min(threads or cores.usable(), _MOST_THREADS)
            written = _write_files(target, entries, at_once)
            written += _write_files(target, [_record_of(written, dist_info)], at_once)
            _write_directory(target, written)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write_files(target: BinaryIO, entries: Sequence[Entry], threads: int) -> list[_File]:
    written = []
    chunks = (chunk for entry in entries for chunk in _chunks_of(entry))
    for chunk, packed in _deflated(chunks, threads):
        file = chunk.file
        if file.offset is None:
            file.offset = target.tell()
            target.seek(len(_local_header(file)), io.SEEK_CUR)
        file.packed_size += target.write(packed)
        if chunk.is_last:
            target.seek(file.offset)
            target.write(_local_header(file))
            target.seek(0, io.SEEK_END)
            written.append(file)
    return written


def _chunks_of(entry: Entry) -> Iterator[_Chunk]:
    source = entry.source
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
        file = _File(entry, is_large=stream.seek(0, io.SEEK_END) >= _NEEDS_ZIP64)
        stream.seek(0)
        digest, before, content = hashlib.sha256(), b"", stream.read(_CHUNK_BYTES)
        while True:
            following = stream.read(_CHUNK_BYTES)
            digest.update(content)
            file.size += len(content)
            file.crc = zlib_ng.crc32(content, file.crc)
            file.sha256 = digest.digest()
            yield _Chunk(file, content, before, is_last=not following)
            if not following:
                return
            before, content = content[-_WINDOW_BYTES:], following


def _deflated(chunks: Iterable[_Chunk], threads: int) -> Iterator[tuple[_Chunk, bytes]]:
    """In order, with only a few chunks in memory."""
    waiting: deque[Future[tuple[_Chunk, bytes]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for chunk in chunks:
            waiting.append(pool.submit(_deflate, chunk))
            if len(waiting) > threads + 8:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _deflate(chunk: _Chunk) -> tuple[_Chunk, bytes]:
    """A flush ends on a whole byte, so that the pieces join into one stream."""
    packer = zlib_ng.compressobj(_LEVEL, wbits=-zlib_ng.MAX_WBITS, zdict=chunk.before)
    ending = zlib_ng.Z_FINISH if chunk.is_last else zlib_ng.Z_SYNC_FLUSH
    return chunk, packer.compress(chunk.content) + packer.flush(ending)


def _record_of(written: Sequence[_File], dist_info: str) -> Entry:
    place, text = f"{dist_info}/RECORD", io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for file in written:
        encoded = base64.urlsafe_b64encode(file.sha256).rstrip(b"=").decode()
        rows.writerow((file.entry.place, f"sha256={encoded}", file.size))
    rows.writerow((place, "", ""))
    return Entry(place, text.getvalue().encode())


def _shared_fields(file: _File, far_offset: Sequence[int] = ()) -> tuple[bytes, bytes]:
    """What both of a file's headers have: the fixed fields, and the name with its extra field."""
    name, sizes = file.entry.place.encode(), (file.packed_size, file.size)
    wide = [*(reversed(sizes) if file.is_large else ()), *far_offset]
    extra = struct.pack(f"<HH{len(wide)}Q", 1, 8 * len(wide), *wide) if wide else b""
    fixed = struct.pack(
        "<5H3I2H",
        _ZIP64_VERSION if wide else _DEFLATE_VERSION,
        0 if name.isascii() else _UTF8,
        _DEFLATED,
        *_START_OF_1980,
        file.crc,
        *((_SEE_ZIP64, _SEE_ZIP64) if file.is_large else sizes),
        len(name),
        len(extra),
    )
    return fixed, name + extra


def _local_header(file: _File) -> bytes:
    return b"".join((b"PK\3\4", *_shared_fields(file)))


def _write_directory(target: BinaryIO, written: Sequence[_File]) -> None:
    start, count, made_by = target.tell(), len(written), _MADE_ON_UNIX | _ZIP64_VERSION
    for file in written:
        assert file.offset is not None
        is_far = file.offset >= _NEEDS_ZIP64
        fixed, name = _shared_fields(file, [file.offset] if is_far else [])
        mode = stat.S_IFREG | (0o755 if file.entry.executable else 0o644)
        rest = struct.pack("<6xII", mode << 16, _SEE_ZIP64 if is_far else file.offset)
        target.write(struct.pack("<4sH", b"PK\1\2", made_by) + fixed + rest + name)
    end = target.tell()
    size = end - start
    if end >= _NEEDS_ZIP64 or count >= _MOST_SHORT_COUNT:
        fields = (made_by, _ZIP64_VERSION, count, count, size, start)
        target.write(struct.pack("<4sQ2H8x4Q", b"PK\6\6", 44, *fields))
        target.write(struct.pack("<4s4xQI", b"PK\6\7", end, 1))
        count, start = min(count, _MOST_SHORT_COUNT), min(start, _SEE_ZIP64)
    target.write(struct.pack("<4s4x2H2I2x", b"PK\5\6", count, count, size, start))
