"""Write a wheel's zip reproducibly, compressing on all cores.

`zipfile` takes no data that is already compressed, so the headers are written here.
"""

import hashlib
import io
import stat
import struct
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from zlib_ng import zlib_ng

from wheelyard.core import cores, files
from wheelyard.release.wheel import record_file

# A change to any of these three changes the bytes of every wheel.
_LEVEL = 6
_CHUNK_BYTES = 2**20
_WINDOW_BYTES = 2**15

_MAX_THREADS = 16  # One thread reads and hashes, and it cannot feed more.
_MIN_THREADED_BYTES = 2**14  # Handing a smaller chunk to a thread costs more than it saves.
_ZIP64_LIMIT = 2**31 - 2**24  # Some readers take 32 bits as signed, and deflate can add bytes.
_ZIP64_MARKER, _MAX_SHORT_COUNT = 0xFFFFFFFF, 0xFFFF
_UTF8, _DEFLATED, _MADE_ON_UNIX = 0x800, 8, 0x300
_DEFLATE_VERSION, _ZIP64_VERSION = 20, 45
_DOS_EPOCH = (0, 0x21)


class ZipEntry(NamedTuple):
    """A file to write, from the disk or from memory."""

    path: str
    source: Path | bytes
    is_executable: bool = False


@dataclass
class _File:
    """An entry's fields for the headers and RECORD, complete after its last chunk."""

    entry: ZipEntry
    is_large: bool
    size: int = 0
    crc: int = 0
    sha256: bytes = b""
    offset: int = 0
    compressed_size: int = 0


class _Chunk(NamedTuple):
    file: _File
    content: bytes
    window: bytes  # The preceding bytes, which deflate may refer to.
    is_last: bool


def write(
    path: Path, entries: Sequence[ZipEntry], dist_info: str, *, threads: int | None = None
) -> None:
    """Write the entries in order, then RECORD. The file appears whole or not at all."""
    workers, name = min(threads or cores.usable(), _MAX_THREADS), f"{dist_info}/RECORD"
    with files.replacing(path) as target:
        written = _write_files(target, entries, workers)
        rows = [(file.entry.path, file.sha256, file.size) for file in written]
        written += _write_files(target, [ZipEntry(name, record_file.render(name, rows))], workers)
        _write_directory(target, written)


def _write_files(target: BinaryIO, entries: Sequence[ZipEntry], threads: int) -> list[_File]:
    written, offset = [], target.tell()
    chunks = (chunk for entry in entries for chunk in _read_chunks(entry))
    for chunk, compressed in _deflate_all(chunks, threads):
        file = chunk.file
        if chunk.is_last and not chunk.window:  # A seek would flush the buffer.
            file.offset, file.compressed_size = offset, len(compressed)
            offset += target.write(_local_header(file) + compressed)
            written.append(file)
            continue
        if not chunk.window:  # The first chunk leaves room for the header.
            file.offset = target.tell()
            target.seek(len(_local_header(file)), io.SEEK_CUR)
        file.compressed_size += target.write(compressed)
        if chunk.is_last:
            target.seek(file.offset)
            target.write(_local_header(file))
            offset = target.seek(0, io.SEEK_END)
            written.append(file)
    return written


def _read_chunks(entry: ZipEntry) -> Iterator[_Chunk]:
    source = entry.source
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
        file = _File(entry, is_large=stream.seek(0, io.SEEK_END) >= _ZIP64_LIMIT)
        stream.seek(0)
        digest, window, content = hashlib.sha256(), b"", stream.read(_CHUNK_BYTES)
        while True:
            following = stream.read(_CHUNK_BYTES)
            digest.update(content)
            file.size += len(content)
            file.crc = zlib_ng.crc32(content, file.crc)
            file.sha256 = digest.digest()
            yield _Chunk(file, content, window, is_last=not following)
            if not following:
                return
            window, content = content[-_WINDOW_BYTES:], following


def _deflate_all(chunks: Iterable[_Chunk], threads: int) -> Iterator[tuple[_Chunk, bytes]]:
    """Deflate chunks in parallel and yield them in order, keeping only a few in memory."""
    pending: deque[Future[tuple[_Chunk, bytes]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for chunk in chunks:
            if len(chunk.content) < _MIN_THREADED_BYTES:
                pending.append(Future())
                pending[-1].set_result(_deflate(chunk))
            else:
                pending.append(pool.submit(_deflate, chunk))
            if len(pending) > threads + 8:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _deflate(chunk: _Chunk) -> tuple[_Chunk, bytes]:
    """A flush ends on a whole byte, so that the pieces join into one stream."""
    compressor = zlib_ng.compressobj(_LEVEL, wbits=-zlib_ng.MAX_WBITS, zdict=chunk.window)
    ending = zlib_ng.Z_FINISH if chunk.is_last else zlib_ng.Z_SYNC_FLUSH
    return chunk, compressor.compress(chunk.content) + compressor.flush(ending)


def _shared_fields(file: _File, far_offset: Sequence[int] = ()) -> tuple[bytes, bytes]:
    """Return the fixed fields, and the name with its extra field, for either header."""
    name, sizes = file.entry.path.encode(), (file.compressed_size, file.size)
    wide = [*(reversed(sizes) if file.is_large else ()), *far_offset]
    extra = struct.pack(f"<HH{len(wide)}Q", 1, 8 * len(wide), *wide) if wide else b""
    fixed = struct.pack(
        "<5H3I2H",
        _ZIP64_VERSION if wide else _DEFLATE_VERSION,
        0 if name.isascii() else _UTF8,
        _DEFLATED,
        *_DOS_EPOCH,
        file.crc,
        *((_ZIP64_MARKER, _ZIP64_MARKER) if file.is_large else sizes),
        len(name),
        len(extra),
    )
    return fixed, name + extra


def _local_header(file: _File) -> bytes:
    return b"".join((b"PK\3\4", *_shared_fields(file)))


def _write_directory(target: BinaryIO, written: Sequence[_File]) -> None:
    start, count, made_by = target.tell(), len(written), _MADE_ON_UNIX | _ZIP64_VERSION
    for file in written:
        is_far = file.offset >= _ZIP64_LIMIT
        fixed, name = _shared_fields(file, [file.offset] if is_far else [])
        mode = stat.S_IFREG | (0o755 if file.entry.is_executable else 0o644)
        rest = struct.pack("<6xII", mode << 16, _ZIP64_MARKER if is_far else file.offset)
        target.write(struct.pack("<4sH", b"PK\1\2", made_by) + fixed + rest + name)
    end = target.tell()
    size = end - start
    if end >= _ZIP64_LIMIT or count >= _MAX_SHORT_COUNT:
        fields = (made_by, _ZIP64_VERSION, count, count, size, start)
        target.write(struct.pack("<4sQ2H8x4Q", b"PK\6\6", 44, *fields))
        target.write(struct.pack("<4s4xQI", b"PK\6\7", end, 1))
        count, start = min(count, _MAX_SHORT_COUNT), min(start, _ZIP64_MARKER)
    target.write(struct.pack("<4s4x2H2I2x", b"PK\5\6", count, count, size, start))
