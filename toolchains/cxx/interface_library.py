"""Write what a linker needs of another package's library: its soname and its own symbols.

Such a library also exports parts of its libstdc++, with no version. Linked against the real file,
a wheel would take those from it, and break with its next release.
"""

import re
import struct
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

SUFFIX = ".ifso"
_OF_LIBSTDCXX = re.compile(
    rb"_Z(T[A-Z]|G[VR]|T[hv][n0-9_]+)?Z?N?[KORV]*(S[abdiost]|9__gnu_cxx|10__cxxabiv1)"
    rb"|_Zn[aw]|_Zd[al]|__cxa_|__gxx_|_Unwind_|__once_"
)
_SYMBOL, _SECTION = struct.Struct("<IBBHQQ"), struct.Struct("<IIQQQQIIQQ")
_HEADER = struct.Struct("<20sI3QI6H")
_NAMES = b"\0.dynsym\0.dynstr\0.dynamic\0.bss\0.tbss\0"
_DYNSTR, _BSS, _TBSS, _STT_TLS, _ABSOLUTE, _DT_SONAME = 2, 4, 5, 6, 0xFFF1, 14


def write(library: Path, output: Path) -> None:
    """Skip a file that is not a little-endian ELF64 library, such as a linker script."""
    with library.open("rb") as file:
        if not (identity := file.read(20)).startswith(b"\x7fELF\2\1"):
            return
        elf: Any = ELFFile(file)
        if (table := elf.get_section_by_name(".dynsym")) is None:
            return
        entries, strings = table.data(), elf.get_section(table["sh_link"]).data()
        tags = elf.get_section_by_name(".dynamic").iter_tags("DT_SONAME")
        soname = next((tag.soname for tag in tags), library.name).encode()
    output.write_bytes(_library(identity, _own_symbols(entries, strings), strings, soname))


def _own_symbols(entries: bytes, strings: bytes) -> bytes:
    symbols = bytearray(_SYMBOL.size)
    for name, info, other, section, value, size in _SYMBOL.iter_unpack(entries):
        if section not in (0, _ABSOLUTE) and info >> 4 and not _OF_LIBSTDCXX.match(strings, name):
            place = _TBSS if info & 15 == _STT_TLS else _BSS
            symbols += _SYMBOL.pack(name, info, other, place, value, size)
    return bytes(symbols)


def _library(identity: bytes, symbols: bytes, strings: bytes, soname: bytes) -> bytes:
    own = len(strings)  # Where the sections' names and the soname follow.
    strings += _NAMES + soname + bytes(8 - (own + len(_NAMES) + len(soname)) % 8)
    dynamic = struct.pack("<4Q", _DT_SONAME, own + len(_NAMES), 0, 0)
    body, sections = b"", [bytes(_SECTION.size)]
    layout = (  # The name, type, flags, content, link, info and size of an entry.
        (b".dynsym", 11, 2, symbols, _DYNSTR, 1, _SYMBOL.size),
        (b".dynstr", 3, 2, strings, 0, 0, 0),
        (b".dynamic", 6, 3, dynamic, _DYNSTR, 0, 16),
        (b".bss", 8, 3, b"", 0, 0, 0),
        (b".tbss", 8, 0x403, b"", 0, 0, 0),
    )
    for title, kind, flags, content, link, first, entry in layout:
        named = own + _NAMES.index(title + b"\0")
        place_and_size = 0, _HEADER.size + len(body), len(content)
        sections.append(
            _SECTION.pack(
                named, kind, flags, *place_and_size, link, first, 8 if content else 64, entry
            )
        )
        body += content
    sizes = _HEADER.size, 56, 0, _SECTION.size, len(sections), _DYNSTR
    header = _HEADER.pack(identity, 1, 0, 0, _HEADER.size + len(body), 0, *sizes)
    return b"".join([header, body, *sections])
