"""Read what a wheel offers its users: modules, libraries, headers, extras and scripts."""

import re
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelyard.core.errors import CheckError
from wheelyard.release.compare.archive import Archive, open_wheel
from wheelyard.release.compare.losses import Inventory
from wheelyard.release.elf import reader
from wheelyard.release.wheel import entry_points, zip_reader

MAX_SOURCE_BYTES = 256 * 2**20

_DATA_FOLDER = re.compile(r"^[^/]+\.data/((purelib|platlib)/)?")
_OUTSIDE_SITE = re.compile(r"[^/]+\.data/(?!(purelib|platlib)/)")
# What repair bundles has a hash in its name, which changes with each release.
_NOT_API = re.compile(r"[^/]*\.dist-info/|(.*/)?[^/]*\.(libs|dylibs)/|.*-[0-9a-f]{8}\.so[^/]*$")
_MODULE = re.compile(r"(.+?)(\.pyi?|(\.[\w-]+)?\.(so|pyd))")
_TAGGED = re.compile(r"\.(abi3t?|cpython-[\w-]+|pypy[\w-]+)\.so$|\.pyd$")
_LIBRARY = re.compile(r"(.*/)?[^_/][^/]*\.(so(\.[\w.]+)?|dylib|dll)")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl")


@dataclass(frozen=True)
class Library:
    """A shipped shared library. Each symbol is a name and a version, which may be empty."""

    path: str
    soname: str | None
    needed: tuple[str, ...]
    symbols: frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Modules:
    """A wheel's Python code, by module name. A package is listed as `NAME.__init__`."""

    sources: Mapping[str, bytes] = field(default_factory=dict)
    stubs: Mapping[str, bytes] = field(default_factory=dict)
    compiled: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    """The names that the import test recorded, or None."""

    def __or__(self, other: "Modules") -> "Modules":
        return Modules(
            {**self.sources, **other.sources},
            {**self.stubs, **other.stubs},
            {**self.compiled, **other.compiled},
        )


@dataclass(frozen=True)
class Contents:
    """Paths are those in site-packages."""

    modules: Modules
    libraries: Sequence[Library]
    foreign_libraries: Sequence[str]
    """Those of other operating systems, whose symbols cannot be read."""
    headers: Sequence[str]
    scripts: set[str]
    extras: set[str]
    requires: set[str]
    """The distributions that are installed with it, without any extra."""
    has_gpu_code: bool
    cuda_major: str | None
    """Of the CUDA runtime that its binaries link to."""
    inventory: Inventory

    def with_required(self, others: Sequence["Contents"]) -> "Contents":
        """Add what the wheel's siblings install with it, as code may move between them."""
        merged = self
        for other in others:
            merged = replace(
                merged,
                modules=other.modules | merged.modules,
                libraries=[*merged.libraries, *other.libraries],
                headers=[*merged.headers, *other.headers],
                scripts=merged.scripts | other.scripts,
            )
        return merged


def read(
    wheel: Path, recorded: Mapping[str, tuple[str, ...]], pool: dict[bytes, bytes]
) -> Contents:
    """`pool` keeps one copy of each source file, which the wheels of a matrix share."""
    with open_wheel(wheel) as archive:
        names = (name for name in archive.names if not _NOT_API.match(name))
        paths = {name: _DATA_FOLDER.sub("", name) for name in names}
        binaries = archive.binaries
        fields = parse_email(archive.in_dist_info("METADATA"))[0]
        needed = "\n".join(name for binary in binaries.values() for name in binary.needed)
        cuda = re.search(r"^libcudart(?:-\w+)?\.so\.(\d{1,4})", needed, re.MULTILINE)
        named = [name for name in paths if _LIBRARY.fullmatch(name) and not _TAGGED.search(name)]
        in_site = {name: path for name, path in paths.items() if not _OUTSIDE_SITE.match(name)}
        return Contents(
            _modules(archive.zip, in_site, binaries, recorded, pool),
            [
                _library(paths[name], binary)
                for name in named
                if (binary := binaries.get(name)) and _is_library(binary)
            ],
            [paths[name] for name in named if name.endswith((".dylib", ".dll"))],
            [path for path in paths.values() if path.endswith(_HEADERS)],
            set(_scripts(archive)),
            set(map(canonicalize_name, fields.get("provides_extra", []))),
            set(_required(fields.get("requires_dist", []))),
            any(binary.has_gpu_code for binary in binaries.values()),
            cuda[1] if cuda else None,
            Inventory.of(archive, list(paths.values())),
        )


def _modules(
    archive: zipfile.ZipFile,
    paths: Mapping[str, str],
    binaries: Mapping[str, reader.Binary],
    recorded: Mapping[str, tuple[str, ...]],
    pool: dict[bytes, bytes],
) -> Modules:
    texts: dict[str, dict[str, zipfile.ZipInfo]] = {".py": {}, ".pyi": {}}
    compiled = {}
    for member, path in paths.items():
        found = _MODULE.fullmatch(re.sub(r"^(\w+)-stubs/", r"\1/", path))
        if not found or not all(map(str.isidentifier, found[1].split("/"))):
            continue
        name = found[1].replace("/", ".")
        if found[2] in texts:
            texts[found[2]][name] = archive.getinfo(member)
        elif binaries[member].is_extension if member in binaries else _TAGGED.search(member):
            compiled[name] = recorded.get(name.removesuffix(".__init__"))
    for name in list(compiled):  # A folder of stubs describes an extension with submodules.
        if (package := f"{name}.__init__") in texts[".pyi"] and package not in texts[".py"]:
            compiled[package] = compiled.pop(name)
    if sum(one.file_size for infos in texts.values() for one in infos.values()) > MAX_SOURCE_BYTES:
        raise CheckError(f"its Python source is past the limit of {MAX_SOURCE_BYTES >> 20} MiB")

    def text_of(info: zipfile.ZipInfo) -> bytes:
        text = zip_reader.read_text_file(archive, info)
        return pool.setdefault(text, text)

    sources, stubs = ({name: text_of(one[name]) for name in one} for one in texts.values())
    return Modules(sources, stubs, compiled)


def _is_library(binary: reader.Binary) -> bool:
    """A file that is named lib* may be both a library and an extension."""
    is_module = binary.is_extension and not binary.file_name.startswith("lib")
    return bool(binary.arch) and binary.is_loadable and not (binary.is_program or is_module)


def _library(path: str, binary: reader.Binary) -> Library:
    symbols = frozenset(
        (sys.intern(symbol.name), sys.intern(symbol.version))
        for symbol in reader.read_exports(binary)
        # A weak C++ symbol is an inline function or a template, which its callers compile too.
        if not (symbol.is_weak and symbol.name.startswith("_Z")) and symbol.name != symbol.version
    )
    return Library(path, binary.soname, binary.needed, symbols)


def _scripts(archive: Archive) -> Iterator[str]:
    for name in archive.names:
        if found := re.fullmatch(r"[^/]+\.data/(?:scripts|data/bin)/(.+)", name):
            yield found[1]
    try:
        yield from dict(entry_points.scripts(archive.in_dist_info("entry_points.txt")))
    except CheckError as error:
        raise CheckError(f"its entry_points.txt {error}") from error


def _required(lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        with suppress(InvalidRequirement):  # The audit reports it.
            requirement = Requirement(line)
            if "extra" not in str(requirement.marker):
                yield canonicalize_name(requirement.name)
