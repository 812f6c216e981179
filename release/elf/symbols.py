"""Compares the glibc symbols that a wheel needs with those that a sysroot has."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerDefSection, GNUVerNeedSection, GNUVerSymSection
from elftools.elf.sections import SymbolTableSection

from wheelyard.release.elf.reader import Binary

Needs = Mapping[str, set[str]]
"""For each binary, its symbols as NAME@GLIBC_VERSION."""

_INDEX_BITS = 0x7FFF  # The top bit marks an old version of a symbol.
_GLIBC_LIBRARY = re.compile(
    r"(ld-linux.*|lib(anl|c|crypt|dl|m|mvec|nsl|pthread|resolv|rt|util))\.so\.\d"
)


def needs_of(found: Sequence[Binary]) -> Needs:
    return {binary.name: set(_versioned(binary.path, defined=False)) for binary in found}


def newest_glibc(needs: Needs) -> str:
    """Empty if none is newer than 2.9."""
    versions = (re.search(r"@GLIBC_(2\.\d\d)", one) for group in needs.values() for one in group)
    return max((version[1] for version in versions if version), default="")


def lacking(needs: Needs, sysroot: Path) -> list[str]:
    """A line for each binary that the sysroot cannot serve, whether or not an import loads it."""
    candidates = (*sysroot.glob("lib64/*"), *sysroot.glob("usr/lib64/*"))
    libraries = {path.resolve() for path in candidates if _GLIBC_LIBRARY.fullmatch(path.name)}
    offered = {symbol for library in libraries for symbol in _versioned(library, defined=True)}
    missing = {name: sorted(wanted - offered) for name, wanted in needs.items()}
    return [f"{name} needs {', '.join(absent)}" for name, absent in missing.items() if absent]


def _versioned(path: Path, *, defined: bool) -> Iterator[str]:
    with ELFFile.load_from_path(str(path)) as elf:
        table, indices = (elf.get_section_by_name(name) for name in (".dynsym", ".gnu.version"))
        versions = _glibc_versions(elf)
        if isinstance(table, SymbolTableSection) and isinstance(indices, GNUVerSymSection):
            for number, entry in enumerate(indices.iter_symbols()):
                index = entry["ndx"]
                if isinstance(index, int) and (version := versions.get(index & _INDEX_BITS)):
                    symbol = table.get_symbol(number)
                    is_undefined = symbol["st_shndx"] == "SHN_UNDEF"
                    is_needed = symbol["st_info"]["bind"] != "STB_WEAK"
                    if not is_undefined if defined else is_needed:
                        yield f"{symbol.name}@{version}"


def _glibc_versions(elf: ELFFile) -> dict[int, str]:
    names: dict[int, str] = {}
    for section in elf.iter_sections():
        if isinstance(section, GNUVerNeedSection):
            for library, wanted in section.iter_versions():
                if _GLIBC_LIBRARY.fullmatch(library.name or ""):  # libgcc_s has a GLIBC_2.0 too.
                    names |= {one["vna_other"]: one.name for one in wanted}
        elif isinstance(section, GNUVerDefSection):
            names |= {one["vd_ndx"]: next(of).name for one, of in section.iter_versions()}
    return {index: name for index, name in names.items() if name.startswith("GLIBC_")}
