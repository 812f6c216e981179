"""Reads from an ELF file what its loader would."""

import mmap
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from auditwheel.lddtree import _get_platform
from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from wheelyard.core.errors import CheckError

MAGIC = b"\x7fELF"
LARGEST_PAGE = 2**16

_MOST_HEADERS = 2**16
_LONGEST_TEXT = 2**20
_INDEX_BITS = 0x7FFF  # The top bit marks an old version of a symbol.
_WEAK_SYMBOL, _WEAK_VERSION = 2, 2
_PIE = 0x08000000
_MODULE_HOOKS = ("PyInit_", "PyInitU_", "PyModExport")
_STACK_IS_EXECUTABLE_UNLESS_MARKED = ("x86_64", "i686")
_DAMAGE = (
    *(ELFError, ConstructError, struct.error, ArithmeticError, AssertionError),
    *(AttributeError, LookupError, StopIteration, TypeError, ValueError),
)


class Import(NamedTuple):
    """A symbol that a binary cannot do without."""

    name: str
    version: str | None


@dataclass(frozen=True)
class Binary:  # pylint: disable=too-many-instance-attributes
    """An ELF file, and its place in a wheel."""

    name: str
    path: Path
    arch: str | None
    """As wheel tags spell it. None for other code, such as a GPU's."""
    is_loadable: bool = False
    """It is a shared library, or a position-independent program."""
    is_program: bool = False
    is_extension: bool = False
    has_gpu_code: bool = False
    has_symbols: bool = False
    is_as_linked: bool = False
    """No tool has moved its sections, or put data behind them."""
    has_executable_stack: bool = False
    page_bytes: int = LARGEST_PAGE
    """The largest page that its segments fit."""
    instruction_set: str | None = None
    """What it says that it needs beyond the architecture's baseline."""
    soname: str | None = None
    needed: tuple[str, ...] = ()
    search_paths: tuple[str, ...] = ()
    passes_paths_on: bool = False
    """They are an RPATH, which also serves the libraries that it loads."""
    versions: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The symbol versions that it needs of each library."""
    imports: tuple[Import, ...] = field(default=(), hash=False)
    python_exports: tuple[str, ...] = field(default=(), hash=False)
    """The symbols that it defines, and that are named like Python's own."""
    comments: tuple[str, ...] = field(default=(), hash=False)
    """What its compilers wrote into the .comment section."""

    @property
    def is_plain_library(self) -> bool:
        """Whoever loads it can load its libraries first."""
        return self.file_name.startswith("lib") and not (self.is_extension or self.is_program)

    @property
    def is_linked(self) -> bool:
        """As against an object file."""
        return self.is_loadable or self.is_program

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read(name: str, path: Path) -> Binary:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
        try:
            return _read(name, path, image)
        except _DAMAGE as error:
            problem = f"{name} is a damaged ELF file ({error})"
            raise CheckError(problem, "Build it again, or leave it out of the wheel.") from error


def _read(name: str, path: Path, image: mmap.mmap) -> Binary:
    elf = ELFFile(image)  # type: ignore[arg-type]
    if max(elf.num_sections(), elf.num_segments()) > _MOST_HEADERS:
        raise ELFError(f"it has more than {_MOST_HEADERS} headers")
    arch, instruction_set = _arch_of(elf)
    if elf["e_type"] not in ("ET_DYN", "ET_EXEC") or arch is None:
        return Binary(name, path, arch, is_loadable=elf["e_type"] == "ET_DYN")
    segments = {part["p_type"]: part for part in elf.iter_segments()}
    loads = list(elf.iter_segments("PT_LOAD"))
    if any(load["p_offset"] + load["p_filesz"] > len(image) for load in loads if load["p_filesz"]):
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
        has_gpu_code=any(section.name == ".nv_fatbin" for section in sections),
        has_symbols=any(section.name in (".symtab", ".debug_info") for section in sections),
        is_as_linked=_is_as_linked(elf, sections, len(image)),
        has_executable_stack=bool(stack["p_flags"] & P_FLAGS.PF_X)
        if stack
        else arch in _STACK_IS_EXECUTABLE_UNLESS_MARKED,
        page_bytes=min(map(_page_bytes, loads), default=LARGEST_PAGE),
        instruction_set=instruction_set,
        comments=tuple(_comments(sections, image)),
    )
    return _Dynamic(elf, dynamic, image).add_to(binary) if dynamic else binary


def _arch_of(elf: ELFFile) -> tuple[str | None, str | None]:
    """The architecture, and the instruction set that the file needs beyond its baseline."""
    try:
        platform = _get_platform(elf)
        extended = platform.extended_architecture
        return str(platform.baseline_architecture), str(extended) if extended else None
    except ValueError:  # No wheel tag names it.
        return None, None


def _comments(sections: list[Any], image: mmap.mmap) -> Iterator[str]:
    for section in (one for one in sections if one.name == ".comment"):
        start, size = section["sh_offset"], min(section["sh_size"], _LONGEST_TEXT)
        yield from set(image[start : start + size].decode(errors="replace").split("\0"))


def _page_bytes(load: Any) -> int:
    bits: int = LARGEST_PAGE | load["p_align"] | (load["p_vaddr"] ^ load["p_offset"])
    return bits & -bits


def _is_as_linked(elf: ELFFile, sections: list[Any], size: int) -> bool:
    stored = [one for one in sections if one["sh_type"] != "SHT_NOBITS" and one["sh_size"]]
    stored.sort(key=lambda section: section["sh_offset"])
    loaded = [bool(section["sh_flags"] & SH_FLAGS.SHF_ALLOC) for section in stored]
    ends = [section["sh_offset"] + section["sh_size"] for section in stored]
    ends.append(elf["e_shoff"] + len(sections) * elf["e_shentsize"])
    return loaded == sorted(loaded, reverse=True) and max(ends) == size


class _Dynamic:
    """The tables of dynamic linking. pyelftools would take seconds over a large library's."""

    def __init__(self, elf: ELFFile, segment: Any, image: mmap.mmap) -> None:
        self._elf, self._image = elf, image
        self._segment: DynamicSegment = segment
        self._order = "<" if elf.little_endian else ">"
        self._tags: dict[str, list[int]] = {}
        for tag in self._segment.iter_tags():
            self._tags.setdefault(tag["d_tag"], []).append(tag["d_val"])
        self._strings = self._table("DT_STRTAB")

    def add_to(self, binary: Binary) -> Binary:
        paths = self._texts("DT_RUNPATH") or self._texts("DT_RPATH")
        versions: dict[str, list[str]] = {}
        by_index = {}
        for library, version, index, is_weak in self._needed_versions():
            by_index[index] = version
            versions.setdefault(library, []).extend([] if is_weak else [version])
        imports, exports = self._symbols(by_index)
        is_extension = any(name.startswith(_MODULE_HOOKS) for name in exports)
        # A library may name a loader too, as libc does.
        is_library = binary.is_loadable and (is_extension or "DT_SONAME" in self._tags)
        is_pie = any(flags & _PIE for flags in self._tags.get("DT_FLAGS_1", ()))
        return replace(
            binary,
            is_program=(binary.is_program and not is_library) or is_pie,
            is_extension=is_extension and is_library and not is_pie,
            soname=next(iter(self._texts("DT_SONAME")), None),
            needed=tuple(self._texts("DT_NEEDED")),
            search_paths=tuple(entry for text in paths if text for entry in text.split(":")),
            passes_paths_on="DT_RUNPATH" not in self._tags,
            versions={library: tuple(names) for library, names in versions.items()},
            imports=tuple(imports),
            python_exports=tuple(exports),
        )

    def _table(self, tag: str) -> int:
        """Its offset in the file, or 0."""
        if tag not in self._tags:
            return 0
        offset: int | None = next(self._elf.address_offsets(self._tags[tag][0]), None)
        if offset is None:
            raise ELFError(f"its {tag} lies in no segment")
        return offset

    def _text(self, at: int) -> str:
        start = self._strings + at
        end = self._image.find(b"\0", start, start + _LONGEST_TEXT)
        if end < 0:
            raise ELFError("a name has no end")
        return self._image[start:end].decode(errors="backslashreplace")

    def _texts(self, tag: str) -> list[str]:
        return [self._text(at) for at in self._tags.get(tag, ())]

    def _chain(self, start: int, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Records whose last field is the distance to the next."""
        while True:
            *fields, distance = struct.unpack_from(self._order + layout, self._image, start)
            yield start, tuple(fields)
            if not distance:
                return
            start += distance

    def _needed_versions(self) -> Iterator[tuple[str, str, int, bool]]:
        count = 0
        if table := self._table("DT_VERNEED"):
            for start, (library, distance) in self._chain(table, "4xIII"):
                for _, (flags, index, name) in self._chain(start + distance, "4xHHII"):
                    if (count := count + 1) > _INDEX_BITS:
                        raise ELFError("its symbol versions have no end")
                    yield self._text(library), self._text(name), index, bool(flags & _WEAK_VERSION)

    def _symbols(self, versions: Mapping[int, str]) -> tuple[list[Import], list[str]]:
        """The imports, and the exports that are named like Python's."""
        table, indices = self._table("DT_SYMTAB"), self._table("DT_VERSYM")
        layout = struct.Struct(self._order + ("IBxH16x" if self._elf.elfclass == 64 else "I8xBxH"))
        section = self._elf.get_section_by_name(".dynsym")
        size = section["sh_size"] if section else self._segment.num_symbols() * layout.size
        imports, exports = [], []
        symbols = layout.iter_unpack(self._image[table : table + size])
        for number, (name, info, defined_in) in enumerate(symbols):
            if defined_in:
                start = self._strings + name
                if self._image[start : start + 3].startswith((b"Py", b"_Py")):
                    exports.append(self._text(name))
            elif name and info >> 4 != _WEAK_SYMBOL:
                (index,) = struct.unpack_from(self._order + "H", self._image, indices + 2 * number)
                version = versions.get(index & _INDEX_BITS) if indices else None
                imports.append(Import(self._text(name), version))
        return imports, exports
