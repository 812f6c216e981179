"""Read a wheel for comparing: check each file's CRC, and extract the ELF files.

The audit's `unpack` also hashes each file and inflates with zlib, which takes twice as long.
"""

import struct
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, NamedTuple

from zlib_ng import zlib_ng

from wheelyard.core.errors import CheckError
from wheelyard.release.elf import reader
from wheelyard.release.wheel import zip_reader

_CHUNK_BYTES = 2**20
_LOCAL_HEADER = struct.Struct("<26xHH")


class Archive(NamedTuple):
    """A wheel whose files are all intact."""

    zip: zipfile.ZipFile
    names: list[str]
    binaries: dict[str, reader.Binary]

    def in_dist_info(self, name: str) -> bytes:
        """The file's content, or nothing if there is none."""
        folder = zip_reader.find_in_dist_info(self.zip, "METADATA").filename.partition("/")[0]
        return self.read(path) if (path := f"{folder}/{name}") in self.names else b""

    def read(self, name: str) -> bytes:
        return zip_reader.read_text_file(self.zip, self.zip.getinfo(name))


@contextmanager
def open_wheel(wheel: Path) -> Iterator[Archive]:
    try:
        with (
            tempfile.TemporaryDirectory(prefix="wheelyard-compare-") as scratch,
            wheel.open("rb") as stream,
            zipfile.ZipFile(wheel) as archive,
        ):
            infos, binaries = zip_reader.list_files(archive), {}
            for number, info in enumerate(infos):
                if _extract_if_elf(stream, info, copy := Path(scratch, str(number))):
                    binaries[info.filename] = reader.read(info.filename, copy)
            yield Archive(archive, [info.filename for info in infos], binaries)
    except (*zip_reader.READ_ERRORS, zlib_ng.error, struct.error) as error:  # type: ignore[misc]
        raise CheckError(f"it is truncated or damaged: {error}") from error


def _extract_if_elf(stream: IO[bytes], info: zipfile.ZipInfo, copy: Path) -> bool:
    chunks, size, crc = _inflate(stream, info), 0, 0
    chunk = next(chunks, b"")
    is_elf = chunk.startswith(reader.MAGIC)
    with copy.open("wb") if is_elf else nullcontext() as target:
        while chunk and (size := size + len(chunk)) <= info.file_size:
            crc = zlib_ng.crc32(chunk, crc)
            if target:
                target.write(chunk)
            chunk = next(chunks, b"")
    if (size, crc) != (info.file_size, info.CRC):
        raise zipfile.BadZipFile(f"{info.filename} has the wrong size or CRC")
    return is_elf


def _inflate(stream: IO[bytes], info: zipfile.ZipInfo) -> Iterator[bytes]:
    stream.seek(info.header_offset)
    stream.seek(sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))), 1)
    left, inflater = info.compress_size, zlib_ng.decompressobj(-zlib_ng.MAX_WBITS)
    while packed := stream.read(min(left, _CHUNK_BYTES // 8)):
        left -= len(packed)
        if info.compress_type == zipfile.ZIP_STORED:
            yield packed
            continue
        while not inflater.eof and (chunk := inflater.decompress(packed, _CHUNK_BYTES)):
            yield chunk
            packed = inflater.unconsumed_tail
