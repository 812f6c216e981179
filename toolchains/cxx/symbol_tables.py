"""Edit symbol tables in ways that binutils cannot. Every target is little-endian ELF64."""

import fnmatch
import io
import mmap
import re
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

_SYMBOL = struct.Struct("<IBBHQQ")  # Name, binding and type, visibility, section, value, size.
_LOCAL, _GLOBAL, _WEAK, _GNU_UNIQUE = 0, 1, 2, 10
_ARCHIVE_MAGIC_BYTES, _MEMBER_HEADER_BYTES = 8, 60


def weaken_unique_symbols(library: Path) -> None:
    """The loader merges GNU_UNIQUE symbols by name across a process, whatever their version."""
    _rebind(library, [_GNU_UNIQUE], _WEAK, ["*"])


def make_unique(binary: Path, globs: Collection[str]) -> None:
    """Have the loader merge these variables, even between two extensions."""
    _rebind(binary, [_GLOBAL, _WEAK], _GNU_UNIQUE, globs)


def _rebind(binary: Path, old: Collection[int], new: int, globs: Collection[str]) -> None:
    wanted = re.compile("|".join(map(fnmatch.translate, globs)))
    with binary.open("r+b") as file, mmap.mmap(file.fileno(), 0) as image:
        for offset, name, binding, kind in _symbols(image, ".dynsym"):
            if binding in old and wanted.match(name):
                image[offset + 4] = new << 4 | kind


def undefine(archive: bytes, names: Collection[str]) -> bytes:
    """Turn an archive's definitions of `names` into references. Its index needs ranlib after."""
    content, start = bytearray(archive), _ARCHIVE_MAGIC_BYTES + _MEMBER_HEADER_BYTES
    while start < len(archive):
        size = int(archive[start - 12 : start - 2])
        if archive.startswith(b"\x7fELF", start):
            for offset, name, binding, kind in _symbols(archive[start : start + size], ".symtab"):
                if binding != _LOCAL and name in names:
                    entry = start + offset
                    string = _SYMBOL.unpack_from(content, entry)[0]
                    _SYMBOL.pack_into(content, entry, string, _GLOBAL << 4 | kind, 0, 0, 0, 0)
        start += size + size % 2 + _MEMBER_HEADER_BYTES
    return bytes(content)


def _symbols(image: bytes | mmap.mmap, table_name: str) -> Iterator[tuple[int, str, int, int]]:
    """Yield each defined symbol's offset, name, binding and type."""
    stream: Any = io.BytesIO(image) if isinstance(image, bytes) else image
    elf = ELFFile(stream)
    if table := next((one for one in elf.iter_sections() if one.name == table_name), None):
        strings = elf.get_section(table["sh_link"])["sh_offset"]
        start = table["sh_offset"]
        for offset in range(start, start + table["sh_size"], _SYMBOL.size):
            name, info, _, section, *_ = _SYMBOL.unpack_from(image, offset)
            if section:
                text = image[strings + name : image.find(b"\0", strings + name)]
                yield offset, text.decode("latin-1"), info >> 4, info & 15
