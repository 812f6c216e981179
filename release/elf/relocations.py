"""Read what a library does as it is loaded: its constructors, its TLS and the symbols it binds.

Only x86_64 and aarch64 are read. A binary without section headers gives nothing.
"""

import mmap
import struct
from collections.abc import Iterator
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from wheelyard.release.elf import reader
from wheelyard.release.elf.reader import Binary

_RELATIVE, _TLS_OFFSET = (8, 1027), (18, 1030)  # Relocation types: x86_64's, and aarch64's.
_MACHINES = ("EM_X86_64", "EM_AARCH64")
_SYMBOL = struct.Struct("<IBBH16x")  # Name, binding and type, visibility, section.
_CODE_BYTES, _GLOBAL, _FUNCTION_TYPES = 64, 1, (2, 10)


class Reference(NamedTuple):
    """A binary's use of a symbol that it exports. The loader may bind it to another's."""

    name: str
    is_function: bool
    is_weak: bool
    visibility_offset: int
    """Where the symbol's visibility is in the file."""


def constructors(binary: Binary) -> list[bytes]:
    """The first instructions of each function in .init_array."""
    with reader.opened(binary.name, binary.source) as (elf, image):
        slots = {}
        for section in elf.iter_sections("SHT_INIT_ARRAY") if elf["e_machine"] in _MACHINES else ():
            for number, (address,) in enumerate(struct.iter_unpack("<Q", section.data())):
                slots[section["sh_addr"] + 8 * number] = address
        if not all(slots.values()):  # lld leaves them to the relocations.
            for place, kind, _, addend in _relocations(elf, image):
                if place in slots and kind in _RELATIVE:
                    slots[place] = addend
        starts = (start for one in slots.values() if one for start in elf.address_offsets(one))
        return [image[start : start + _CODE_BYTES] for start in starts]


def static_tls_bytes(binary: Binary, at_least: int) -> int:
    """The size of its TLS if it has the initial-exec model, and that many bytes. Otherwise 0."""
    with reader.opened(binary.name, binary.source) as (elf, image):
        size = sum(int(segment["p_memsz"]) for segment in elf.iter_segments("PT_TLS"))
        kinds = (kind for _, kind, _, _ in _relocations(elf, image))
        return size if size >= at_least and any(kind in _TLS_OFFSET for kind in kinds) else 0


def own_references(binary: Binary) -> list[Reference]:
    found = []
    with reader.opened(binary.name, binary.source) as (elf, image):
        for table in elf.iter_sections("SHT_DYNSYM"):
            strings = elf.get_section(table["sh_link"])["sh_offset"]
            for number in sorted({symbol for _, _, symbol, _ in _relocations(elf, image)}):
                start = table["sh_offset"] + number * _SYMBOL.size
                name, info, other, section = _SYMBOL.unpack_from(image, start)
                if section and info >> 4 and not other & 3:
                    text = image[strings + name : image.find(b"\0", strings + name)]
                    kinds = info & 15 in _FUNCTION_TYPES, info >> 4 != _GLOBAL
                    found.append(
                        Reference(text.decode(errors="backslashreplace"), *kinds, start + 5)
                    )
    return found


def _relocations(elf: ELFFile, image: mmap.mmap) -> Iterator[tuple[int, int, int, int]]:
    """Yield each one's address, type, symbol and addend."""
    for section in elf.iter_sections("SHT_RELA") if elf["e_machine"] in _MACHINES else ():
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
            start = section["sh_offset"]
            yield from struct.iter_unpack("<QIIQ", image[start : start + section["sh_size"]])
