"""Compare the symbol versions that binaries need with a manylinux tag or a sysroot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from wheelyard.release.elf import policies, reader
from wheelyard.release.elf.policies import ManylinuxTag
from wheelyard.release.elf.reader import Binary, Symbol

_GLIBC_VERSION = re.compile(r"GLIBC_([0-9]{1,4}(?:\.[0-9]{1,4})+)")
_GLIBC_LIBRARY = re.compile(
    r"(ld-linux.*|lib(anl|c|crypt|dl|m|mvec|nsl|pthread|resolv|rt|util))\.so\.\d"
)


def versions_too_new(binary: Binary, tag: ManylinuxTag) -> list[str]:
    """Return the versions of system libraries that the tag does not allow, oldest first."""
    used = {version for library, version in binary.needed_versions if tag.provides(library)}
    too_new = (version for version in used if not _allows(tag, version))
    return sorted(too_new, key=lambda name: list(map(int, re.findall(r"[0-9]{1,9}", name))))


def next_tag_allowing(versions: Sequence[str], after: ManylinuxTag) -> ManylinuxTag | None:
    later = (tag for tag in policies.policies_for(after.arch) if tag > after)
    return min((tag for tag in later if all(_allows(tag, one) for one in versions)), default=None)


def required_glibc(binaries: Sequence[Binary]) -> str | None:
    """Return the newest glibc version that the loader will ask for."""
    newest = _newest_glibc(version for one in binaries for _, version in one.needed_versions)
    return str(newest) if newest else None


def glibc_for_sysroot(binaries: Sequence[Binary]) -> str:
    """Return the glibc of the newest non-weak symbol, or "" before 2.10, to compare as text."""
    newest = _newest_glibc(symbol.version for one in binaries for symbol in _glibc_needs(one))
    return str(newest) if newest and newest >= Version("2.10") else ""


def missing_from_sysroot(binaries: Sequence[Binary], sysroot: Path) -> list[str]:
    """Return a line for each binary that needs glibc symbols that the sysroot lacks."""
    candidates = (*sysroot.glob("lib64/*"), *sysroot.glob("usr/lib64/*"))
    libraries = {path.resolve() for path in candidates if _GLIBC_LIBRARY.fullmatch(path.name)}
    defined = {str(one) for path in libraries for one in _glibc_symbols(path) if one.is_defined}
    missing = {one.name: sorted(set(map(str, _glibc_needs(one))) - defined) for one in binaries}
    return [f"{name} needs {', '.join(absent)}" for name, absent in missing.items() if absent]


def _allows(tag: ManylinuxTag, version: str) -> bool:
    """For glibc the tag decides, as a policy can allow more: 2_17 on aarch64 allows 2.18."""
    if glibc := _newest_glibc([version]):
        return glibc <= tag.glibc
    family, _, number = version.partition("_")
    allowed = tag.policy.versions_by_family
    return family not in allowed or number in allowed[family]


def _newest_glibc(versions: Iterable[str]) -> Version | None:
    matches = filter(None, map(_GLIBC_VERSION.fullmatch, versions))
    return max((Version(match[1]) for match in matches), default=None)


def _glibc_needs(binary: Binary) -> list[Symbol]:
    """Defined symbols count too: a program defines its copies of glibc's variables."""
    return [symbol for symbol in _glibc_symbols(binary.source) if not symbol.is_weak]


def _glibc_symbols(path: Path) -> Iterator[Symbol]:
    for symbol in reader.read_symbols(path):
        # libgcc_s has a GLIBC_2.0 too.
        is_foreign = symbol.library and not _GLIBC_LIBRARY.fullmatch(symbol.library)
        if symbol.version.startswith("GLIBC_") and not is_foreign:
            yield symbol
