"""Pack a library that has several names once, since each copy would have its own variables.

A wheel cannot hold a symlink. So each other name is a library with no code, which only needs the
real one. dlopen() and dlsym() look through it.
"""

import filecmp
import struct
from collections.abc import Sequence
from pathlib import Path

from wheelyard.release.elf.reader import MAX_PAGE_SIZE, Binary
from wheelyard.release.wheel import install_paths

_HEADER, _SEGMENT = struct.Struct("<20sI3QI6H"), struct.Struct("<2I6Q")
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK, _READ_WRITE = 1, 2, 0x6474E551, 6
_DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 1, 4, 5, 6, 10, 11
_DT_RUNPATH, _DYNAMIC_BYTES, _SYMBOL_BYTES = 29, 8 * 16, 24


def find(binaries: Sequence[Binary]) -> dict[Binary, Binary]:
    """Map each further copy to the one with the shortest name, which a linker's -l looks for."""
    kept: dict[int, list[Binary]] = {}
    found = {}
    libraries = (one for one in binaries if not (one.is_program or one.is_extension))
    for library in sorted(libraries, key=lambda one: (len(one.file_name), one.name)):
        candidates = kept.setdefault(library.source.stat().st_size, [])
        if real := next((one for one in candidates if _is_same(one, library)), None):
            found[library] = real
        else:
            candidates.append(library)
    return found


def _is_same(first: Binary, second: Binary) -> bool:
    """Tools turn a symlink into a copy. A copy under quite another name may be meant as one."""
    if first.source.samefile(second.source):
        return True
    is_related = first.file_name.partition(".so")[0] == second.file_name.partition(".so")[0]
    return is_related and filecmp.cmp(first.source, second.source, shallow=False)


def write(path: Path, member: str, real: Binary) -> None:
    """Write the little-endian ELF64 library that stands at `member` for `real`."""
    runpath = ":".join(install_paths.rpaths_to(install_paths.folder_of(real.name), member))
    # By name, the loader could take another package's library that is already loaded.
    name = (real.file_name if ":" in runpath else f"{runpath}/{real.file_name}").encode()
    strings = b"\0".join([b"", name, runpath.encode(), b""])
    dynamic_at = _HEADER.size + 3 * _SEGMENT.size
    symbols_at = dynamic_at + _DYNAMIC_BYTES
    hash_table = struct.pack("<4I", 1, 1, 0, 0)
    strings_at = symbols_at + _SYMBOL_BYTES + len(hash_table)
    size = strings_at + len(strings)
    tags = {
        _DT_NEEDED: 1,
        _DT_RUNPATH: len(name) + 2,
        _DT_SYMTAB: symbols_at,
        _DT_SYMENT: _SYMBOL_BYTES,
        _DT_HASH: symbols_at + _SYMBOL_BYTES,
        _DT_STRTAB: strings_at,
        _DT_STRSZ: len(strings),
        0: 0,
    }
    with real.source.open("rb") as file:
        identity = file.read(20)  # Up to the machine.
    parts = [
        _HEADER.pack(identity, 1, 0, _HEADER.size, 0, 0, _HEADER.size, _SEGMENT.size, 3, 64, 0, 0),
        _SEGMENT.pack(_PT_LOAD, _READ_WRITE, 0, 0, 0, size, size, MAX_PAGE_SIZE),
        _SEGMENT.pack(_PT_DYNAMIC, _READ_WRITE, *[dynamic_at] * 3, *[_DYNAMIC_BYTES] * 2, 8),
        _SEGMENT.pack(_PT_GNU_STACK, _READ_WRITE, 0, 0, 0, 0, 0, 16),
        *(struct.pack("<2Q", *tag) for tag in tags.items()),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join([*parts, bytes(_SYMBOL_BYTES), hash_table, strings]))
