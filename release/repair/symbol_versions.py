"""Rename a bundled library's symbol versions, in it and in the binaries that need it.

A unique soname is not enough. If another package loads its own libgomp with RTLD_GLOBAL, the
loader binds our references to that one, unless their versions differ.
"""

import base64
import hashlib
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

_BASE_VERSION = 1
_TAG_LENGTH = 3


def rename(path: Path, libraries: Mapping[str, str]) -> None:
    """`libraries` maps each library's present soname to its bundled name, which seeds the tag.

    The last letters of a version's prefix become the tag: GOMP_4.0 turns into, say, GK7Q_4.0. The
    length stays, and so does the overlap of OMP_4.0 with it in the string table.
    """
    with path.open("r+b") as file:
        edits = []
        for library, name, name_offset, hash_offset in _versions(ELFFile(file)):
            if library in libraries:
                tag = base64.b32encode(hashlib.sha256(libraries[library].encode()).digest())
                prefix, underscore, rest = name.encode().partition(b"_")
                new = prefix[:-_TAG_LENGTH] + tag[:_TAG_LENGTH] + underscore + rest
                edits.append((name_offset, new))
                edits.append((hash_offset, struct.pack("<I", ELFHashTable.elf_hash(new))))
        for offset, content in edits:
            file.seek(offset)
            file.write(content)


def _versions(elf: ELFFile) -> Iterator[tuple[str, str, int, int]]:
    """Yield each version's library and name, and the offsets of that name and of its hash."""
    section: Any
    for section in elf.iter_sections("SHT_GNU_verneed"):
        strings, start = section.stringtable["sh_offset"], section["sh_offset"]
        for library, versions in section.iter_versions():
            entry = start + library["vn_aux"]
            for version in versions:
                yield library.name, version.name, strings + version["vna_name"], entry
                entry += version["vna_next"]
            start += library["vn_next"]
    for section in elf.iter_sections("SHT_GNU_verdef"):
        strings, start, soname = section.stringtable["sh_offset"], section["sh_offset"], ""
        for version, names in section.iter_versions():
            name, *_parents = names
            if version["vd_flags"] & _BASE_VERSION:
                soname = name.name
            else:
                yield soname, name.name, strings + name["vda_name"], start + 8
            start += version["vd_next"]
