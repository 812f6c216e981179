"""What a user's process has loaded before the wheel, and the symbols that it would take over."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from wheelyard.release.elf import interposition, reader
from wheelyard.release.elf.reader import Binary

# Debian's Python links the first four itself. Frameworks load the rest with RTLD_GLOBAL.
GLOBAL_LIBRARIES = (
    *("libc.so.6", "libm.so.6", "libz.so.1", "libexpat.so.1"),
    *("libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1"),
)
MODULES = ("_bz2", "_decimal", "_hashlib", "_lzma", "_sqlite3", "_ssl", "_uuid", "pyexpat", "zlib")
_IN_EVERY_PYTHON = GLOBAL_LIBRARIES[:4]
_MAX_NAMED = 5


def collisions(binaries: Sequence[Binary], folders: Sequence[Path]) -> Iterator[str]:
    """Repair cannot bind a symbol of one binary to another, so the process's own comes first."""
    found: dict[tuple[str, str, str], set[str]] = {}
    for user, symbol, provider in interposition.bound_by_name(binaries):
        for library in _IN_EVERY_PYTHON:
            versions = _exports(library, tuple(folders)).get(symbol.name, set())
            is_taken = versions and (not symbol.version or versions & {symbol.version, "", library})
            if is_taken and provider.soname != library:
                found.setdefault((user.name, provider.name, library), set()).add(symbol.name)
    for (user_name, provider_name, library), names in found.items():
        source = "itself" if provider_name == user_name else provider_name
        yield (
            f"{user_name} should get {', '.join(sorted(names)[:_MAX_NAMED])} from {source}, "
            f"but a Python that links {library} gives it that library's"
        )


@cache
def _exports(library: str, folders: tuple[Path, ...]) -> dict[str, set[str]]:
    """The versions of each symbol."""
    found: dict[str, set[str]] = {}
    if path := next((one / library for one in folders if (one / library).exists()), None):
        for symbol in reader.read_exports(Binary(library, path, None)):
            found.setdefault(symbol.name, set()).add(symbol.version)
    return found
