"""Read an ELF file's architecture, needed libraries, search paths and symbols."""

import functools
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile

from wheelyard.core.errors import CheckError
from wheelyard.release.elf import private_apis

MAGIC = b"\x7fELF"
MAX_PAGE_SIZE = 2**16

_MAX_HEADERS = 2**16
_MAX_STRING_BYTES = 2**20
_VERSION_INDEX_MASK = 0x7FFF  # The top bit marks an old version of a symbol.
_VER_FLG_WEAK, _DF_1_PIE = 2, 0x08000000
_WEAK_BINDINGS = (2, 10)  # STB_WEAK and STB_GNU_UNIQUE.
_MODULE_HOOKS = ("PyInit_", "PyInitU_", "PyModExport")
_EXECUTABLE_STACK_BY_DEFAULT = ("x86_64", "i686")
_PARSE_ERRORS = (
    *(ELFError, private_apis.ParseError, struct.error, ArithmeticError, AssertionError),
    *(AttributeError, LookupError, StopIteration, TypeError, ValueError),
)


class Symbol(NamedTuple):
    """A dynamic symbol. `library` names the file that its version is needed from, if any."""

    name: str
    library: str
    version: str
    is_defined: bool
    is_weak: bool

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True, eq=False)
class Binary:  # pylint: disable=too-many-instance-attributes
    """An ELF file, called `name` in the wheel and stored on disk at `source`."""

    name: str
    source: Path
    arch: str | None
    """As wheel tags spell it. None for other code, such as a GPU's."""
    is_loadable: bool = False
    """A shared library, or a position-independent program."""
    is_program: bool = False
    is_extension: bool = False
    interpreter: str | None = None
    has_code: bool = True
    has_gpu_code: bool = False
    has_debug_symbols: bool = False
    is_edited_after_linking: bool = False
    has_executable_stack: bool = False
    max_page_size: int = MAX_PAGE_SIZE
    extra_instruction_set: str | None = None
    is_misaligned: bool = False
    has_relr: bool = False
    has_text_relocations: bool = False
    soname: str | None = None
    needed: tuple[str, ...] = ()
    needed_versions: tuple[tuple[str, str], ...] = ()
    """Pairs of a library and a symbol version."""
    rpaths: tuple[str, ...] = ()
    """The entries of its RUNPATH, or else of its RPATH."""
    has_runpath: bool = False
    """Unlike an RPATH, a RUNPATH does not apply to the libraries that the binary loads."""
    imports: tuple[Symbol, ...] = ()
    python_exports: tuple[str, ...] = ()
    comment_section: tuple[str, ...] = ()

    @property
    def is_plain_library(self) -> bool:
        return self.file_name.startswith("lib") and not (self.is_extension or self.is_program)

    @property
    def is_linked(self) -> bool:
        return self.is_loadable or self.is_program

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]


class _ParsedOnce(ELFFile):
    """pyelftools would parse every section again for each pass over the segments."""

    def __init__(self, image: Any) -> None:
        super().__init__(image)
        self.get_section = functools.cache(super().get_section)  # type: ignore[assignment]
        self.get_segment = functools.cache(super().get_segment)  # type: ignore[method-assign]


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read(name: str, path: Path) -> Binary:
    with opened(name, path) as (elf, image):
        if max(elf.num_sections(), elf.num_segments()) > _MAX_HEADERS:
            raise ELFError(f"it has more than {_MAX_HEADERS} headers")
        arch, extra_instruction_set = private_apis.detect_arch(elf)
        if elf["e_type"] not in ("ET_DYN", "ET_EXEC") or arch is None:
            return Binary(name, path, arch, is_loadable=elf["e_type"] == "ET_DYN")
        segments = {segment["p_type"]: segment for segment in elf.iter_segments()}
        loads = list(elf.iter_segments("PT_LOAD"))
        if any(one["p_offset"] + one["p_filesz"] > len(image) for one in loads if one["p_filesz"]):
            raise ELFError("it is truncated")
        dynamic = segments.get("PT_DYNAMIC")
        if dynamic is not None and not dynamic["p_filesz"]:  # A file of debug symbols.
            return Binary(name, path, arch=None)
        stack, sections = segments.get("PT_GNU_STACK"), list(elf.iter_sections())
        binary = Binary(
            name,
            path,
            arch,
            is_loadable=elf["e_type"] == "ET_DYN",
            is_program=elf["e_type"] == "ET_EXEC" or "PT_INTERP" in segments,
            interpreter=_interpreter(segments.get("PT_INTERP")),
            has_code=any(one["p_flags"] & P_FLAGS.PF_X for one in loads),
            has_gpu_code=any(one.name == ".nv_fatbin" for one in sections),
            has_debug_symbols=any(one.name in (".symtab", ".debug_info") for one in sections),
            is_edited_after_linking=_is_edited(elf, sections, len(image)),
            has_executable_stack=bool(stack["p_flags"] & P_FLAGS.PF_X)
            if stack
            else arch in _EXECUTABLE_STACK_BY_DEFAULT,
            is_misaligned=any(
                (one["p_vaddr"] - one["p_offset"]) % max(one["p_align"], 1) for one in loads
            ),
            max_page_size=min(map(_max_page_size, loads), default=MAX_PAGE_SIZE),
            extra_instruction_set=extra_instruction_set,
            comment_section=tuple(_comments(sections, image)),
        )
        return _DynamicTables(elf, dynamic, image).add_to(binary) if dynamic else binary


def read_symbols(path: Path) -> Iterator[Symbol]:
    """Yield all exports and non-weak imports, if the file has a section of symbol versions."""
    with opened(str(path), path) as (elf, image):
        if any(elf.iter_sections("SHT_GNU_versym")):
            for segment in elf.iter_segments("PT_DYNAMIC"):
                yield from _DynamicTables(elf, segment, image).all_symbols()


def read_exports(binary: Binary) -> Iterator[Symbol]:
    """Yield the symbols that other binaries can link to. A unique symbol counts as weak."""
    with opened(binary.name, binary.source) as (elf, image):
        for segment in elf.iter_segments("PT_DYNAMIC"):
            symbols = _DynamicTables(elf, segment, image).all_symbols()
            yield from (symbol for symbol in symbols if symbol.is_defined and symbol.name)


def needed_from(path: Path, library: str) -> list[str]:
    """Return the names of all symbols, weak ones too, that have a version from `library`."""
    with opened(str(path), path) as (elf, image):
        tables = (_DynamicTables(elf, one, image) for one in elf.iter_segments("PT_DYNAMIC"))
        symbols = (one for table in tables for one in table.all_symbols(with_weak_imports=True))
        return [symbol.name for symbol in symbols if symbol.library == library]


@contextmanager
def opened(name: str, path: Path) -> Iterator[tuple[ELFFile, mmap.mmap]]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
        try:
            yield _ParsedOnce(image), image
        except _PARSE_ERRORS as error:
            problem = f"{name} is a damaged ELF file ({error})"
            raise CheckError(problem, "Build it again, or leave it out of the wheel.") from error


def _interpreter(segment: Any) -> str | None:
    return str(segment.get_interp_name()) if segment else None


def _comments(sections: list[Any], image: mmap.mmap) -> Iterator[str]:
    for section in (one for one in sections if one.name == ".comment"):
        start, size = section["sh_offset"], min(section["sh_size"], _MAX_STRING_BYTES)
        yield from set(image[start : start + size].decode(errors="replace").split("\0"))


def _max_page_size(load: Any) -> int:
    bits: int = MAX_PAGE_SIZE | load["p_align"] | (load["p_vaddr"] ^ load["p_offset"])
    return bits & -bits


def _is_edited(elf: ELFFile, sections: list[Any], size: int) -> bool:
    """Tell whether a tool has moved the sections, or appended data to them."""
    stored = [one for one in sections if one["sh_type"] != "SHT_NOBITS" and one["sh_size"]]
    stored.sort(key=lambda section: section["sh_offset"])
    loaded = [bool(section["sh_flags"] & SH_FLAGS.SHF_ALLOC) for section in stored]
    ends = [section["sh_offset"] + section["sh_size"] for section in stored]
    ends.append(elf["e_shoff"] + len(sections) * elf["e_shentsize"])
    return loaded != sorted(loaded, reverse=True) or max(ends) != size


class _DynamicTables:
    """The dynamic linking tables. pyelftools would take seconds to parse a large library's."""

    def __init__(self, elf: ELFFile, segment: Any, image: mmap.mmap) -> None:
        self._elf, self._segment, self._image = elf, segment, image
        self._order = "<" if elf.little_endian else ">"
        self._tags: dict[str, list[int]] = {}
        for tag in segment.iter_tags():
            self._tags.setdefault(tag["d_tag"], []).append(tag["d_val"])
        self._string_table = self._offset("DT_STRTAB")
        self._versions: dict[int, tuple[str, str]] = {}
        self._needed_versions: list[tuple[str, str]] = []
        self._read_needed_versions()

    def add_to(self, binary: Binary) -> Binary:
        paths = self._strings("DT_RUNPATH") or self._strings("DT_RPATH")
        symbols = list(self._symbols(export_prefixes=(b"Py", b"_Py")))
        exports = tuple(symbol.name for symbol in symbols if symbol.is_defined)
        is_extension = any(name.startswith(_MODULE_HOOKS) for name in exports)
        # A library may have a PT_INTERP too, as libc does.
        is_library = binary.is_loadable and (is_extension or "DT_SONAME" in self._tags)
        is_pie = any(flags & _DF_1_PIE for flags in self._tags.get("DT_FLAGS_1", ()))
        return replace(
            binary,
            is_program=(binary.is_program and not is_library) or is_pie,
            is_extension=is_extension and is_library and not is_pie,
            soname=self._strings("DT_SONAME")[0] if "DT_SONAME" in self._tags else None,
            needed=tuple(self._strings("DT_NEEDED")),
            needed_versions=tuple(self._needed_versions),
            rpaths=tuple(entry for text in paths if text for entry in text.split(":")),
            has_text_relocations="DT_TEXTREL" in self._tags,
            has_relr="DT_RELR" in self._tags,
            has_runpath="DT_RUNPATH" in self._tags,
            imports=tuple(symbol for symbol in symbols if not symbol.is_defined),
            python_exports=exports,
        )

    def all_symbols(self, *, with_weak_imports: bool = False) -> Iterator[Symbol]:
        if table := self._offset("DT_VERDEF"):
            for start, (index, distance) in self._linked_list(table, "4xH6xII"):
                (name,) = struct.unpack_from(self._order + "I", self._image, start + distance)
                self._versions[index] = "", self._string(name)
        return self._symbols((b"",), with_weak_imports=with_weak_imports)

    def _offset(self, tag: str) -> int:
        """Return a table's offset in the file, or 0 if there is no such table."""
        if tag not in self._tags:
            return 0
        offset: int | None = next(self._elf.address_offsets(self._tags[tag][0]), None)
        if offset is None:
            raise ELFError(f"its {tag} is outside every segment")
        return offset

    def _string(self, offset: int) -> str:
        start = self._string_table + offset
        end = self._image.find(b"\0", start, start + _MAX_STRING_BYTES)
        if end < 0:
            raise ELFError("a name is not terminated")
        return self._image[start:end].decode(errors="backslashreplace")

    def _strings(self, tag: str) -> list[str]:
        return [self._string(offset) for offset in self._tags.get(tag, ())]

    def _linked_list(self, start: int, layout: str) -> Iterator[tuple[int, list[int]]]:
        """Yield each record's offset and fields. Its last field is the distance to the next."""
        while True:
            *fields, distance = struct.unpack_from(self._order + layout, self._image, start)
            yield start, fields
            if not distance:
                return
            start += distance

    def _read_needed_versions(self) -> None:
        count = 0
        if table := self._offset("DT_VERNEED"):
            for start, (library, distance) in self._linked_list(table, "4xIII"):
                for _, (flags, index, name) in self._linked_list(start + distance, "4xHHII"):
                    if (count := count + 1) > _VERSION_INDEX_MASK:
                        raise ELFError("it has too many symbol versions")
                    self._versions[index] = self._string(library), self._string(name)
                    if not flags & _VER_FLG_WEAK:
                        self._needed_versions.append(self._versions[index])

    def _symbols(
        self, export_prefixes: tuple[bytes, ...], *, with_weak_imports: bool = False
    ) -> Iterator[Symbol]:
        """Yield the imports, and the exports with a prefix of up to three bytes."""
        table, indices = self._offset("DT_SYMTAB"), self._offset("DT_VERSYM")
        layout = struct.Struct(self._order + ("IBxH16x" if self._elf.elfclass == 64 else "I8xBxH"))
        section = self._elf.get_section_by_name(".dynsym")
        size = section["sh_size"] if section else self._segment.num_symbols() * layout.size
        entries = layout.iter_unpack(self._image[table : table + size])
        for number, (name, info, defined_in) in enumerate(entries):
            start, is_weak = self._string_table + name, info >> 4 in _WEAK_BINDINGS
            is_export = defined_in and self._image[start : start + 3].startswith(export_prefixes)
            if is_export or (name and not defined_in and (with_weak_imports or not is_weak)):
                (index,) = struct.unpack_from(self._order + "H", self._image, indices + 2 * number)
                found = self._versions.get(index & _VERSION_INDEX_MASK) if indices else None
                library, version = found or ("", "")
                yield Symbol(self._string(name), library, version, bool(defined_in), is_weak)
