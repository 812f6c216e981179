"""Remove debug information from installed packages. It is a quarter of their size."""

import io
import struct
from pathlib import Path

from elftools.elf.elffile import ELFFile

from wheelyard.core import cores, files, process, threads
from wheelyard.core.errors import ToolchainError

_WORTH_STRIPPING_BYTES = 2**18
_SECTION_TABLE_FIELD, _SECTION_OFFSET_FIELD = 0x28, 0x18  # In the ELF64 and section headers.


def strip_linked(prefix: Path) -> None:
    """Strip a prefix's Python and shared libraries. It has no objcopy for their architecture."""
    for path in _large(prefix, "bin/python3*", "lib/*.so*", "lib/python3*/lib-dynload/*.so"):
        if stripped := _without_debug_sections(path.read_bytes()):
            mode = path.stat().st_mode
            files.replace_file(path, stripped)
            path.chmod(mode)


def strip_gcc_libraries(gcc: Path) -> None:
    objcopy = next(gcc.glob("bin/*-objcopy"))

    def strip(library: Path) -> None:
        stripped = library.with_name(f"{library.name}.stripped")
        command: process.Command = [objcopy, "--strip-debug", "-D", library, stripped]
        process.output_of(command, ToolchainError, f"cannot strip {library.name}")
        stripped.replace(library)

    threads.parallel_map(strip, _large(gcc, "lib/gcc/*/*/lib*"), cores.usable())


def _large(root: Path, *patterns: str) -> list[Path]:
    paths = (path for pattern in patterns for path in root.glob(pattern) if not path.is_symlink())
    return [path for path in paths if path.stat().st_size > _WORTH_STRIPPING_BYTES]


def _without_debug_sections(content: bytes) -> bytes | None:
    """Empty the .debug sections, and move those after them up. No loaded byte moves."""
    elf = ELFFile(io.BytesIO(content))
    sections = list(elf.iter_sections())
    start = min((one["sh_offset"] for one in sections if one.name.startswith(".debug")), default=0)
    if any(one["p_offset"] + one["p_filesz"] > start for one in elf.iter_segments()):
        return None
    size = elf["e_shentsize"]
    result = bytearray(content[:start])
    table = bytearray(content[elf["e_shoff"] :][: len(sections) * size])
    for index, section in enumerate(sections):
        if section["sh_offset"] >= start and section["sh_type"] != "SHT_NOBITS":
            kept = b"" if section.name.startswith(".debug") else section.data()
            result += bytes(-len(result) % 8)
            field = index * size + _SECTION_OFFSET_FIELD
            struct.pack_into("<QQ", table, field, len(result), len(kept))
            result += kept
    result += bytes(-len(result) % 8)
    struct.pack_into("<Q", result, _SECTION_TABLE_FIELD, len(result))
    return bytes(result + table)
