"""manylinux tags, and the libraries that the user's system provides under each."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from packaging.version import Version

from wheelyard.core.platforms import parse_manylinux
from wheelyard.release.elf.private_apis import Policy, load_policies

LOADERS = ("ld-linux*.so.*", "ld64.so.[12]")
GLIBC = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1")
LIBPYTHON = ("libpython[23]*.so*",)
NVIDIA_DRIVER = ("libcuda.so*", "libcudadebugger.so*", "libnvcuvid.so*", "libnvidia-*.so*")
LOADED_BY_PYTHON = tuple(
    f"lib{name}.so*"
    for name in (
        *("bz2", "crypto", "expat", "ffi", "gdbm", "lzma", "mpdec", "ncursesw", "readline"),
        *("sqlite3", "ssl", "tinfo", "uuid", "z", "zstd"),
    )
)
"""The libraries of Python's standard modules."""
LIBSTDCXX = ("libstdc++.so", "libstdc++.so.*")


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def names_any(globs: Iterable[str], *paths: str) -> bool:
    """Whether a glob of the config matches one of the paths, or its last part."""
    names = [name for path in paths if path for name in (path, path.rpartition("/")[2])]
    return any(fnmatchcase(name, glob) for glob in globs for name in names)


class ManylinuxTag(NamedTuple):
    """Any manylinux platform tag, including those that wheelyard cannot build for."""

    glibc: Version
    arch: str

    def __str__(self) -> str:
        return f"manylinux_{self.glibc.major}_{self.glibc.minor}_{self.arch}"

    @property
    def policy(self) -> Policy:
        """A tag between two of auditwheel's policies gets the older one."""
        known = policies_for(self.arch)
        return known[max((tag for tag in known if tag <= self), default=min(known))]

    def provides(self, library: str) -> bool:
        return matches(library, LOADERS) or library in self.policy.libraries


def parse_tag(platform: str) -> ManylinuxTag | None:
    parts = parse_manylinux(platform)
    return ManylinuxTag(Version(parts[0]), parts[1]) if parts else None


@cache
def policies_for(arch: str) -> dict[ManylinuxTag, Policy]:
    return {tag: one for name, one in load_policies(arch).items() if (tag := parse_tag(name))}
