"""Target platforms, build names, and the choice of builds from a matrix."""

import platform as host
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from wheelyard.core.errors import UsageError

PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
_GLIBCS = ("2.17", "2.28", "2.34")


class Arch(StrEnum):
    """A processor architecture, as wheel tags spell it."""

    X86_64 = "x86_64"
    AARCH64 = "aarch64"


def host_arch() -> Arch:
    if sys.platform != "linux" or host.machine() not in list(Arch):
        raise UsageError(
            f"toolchains run on x86_64 and aarch64 Linux, not on {host.machine()} {sys.platform}",
            "Build on Linux. `audit` and `publish` need no toolchain.",
        )
    return Arch(host.machine())


@dataclass(frozen=True, order=True)
class Platform:
    """An architecture, and the oldest glibc that a wheel for it promises to load on."""

    glibc: str
    arch: Arch

    def __str__(self) -> str:
        return f"manylinux_{self.glibc.replace('.', '_')}_{self.arch}"

    @property
    def tags(self) -> tuple[str, ...]:
        """With the older spelling, which is the only one that pip before 20.3 knows."""
        return (f"manylinux2014_{self.arch}", str(self)) if self.glibc == "2.17" else (str(self),)


PLATFORMS = {
    tag: Platform(glibc, arch)
    for glibc in _GLIBCS
    for arch in Arch
    for tag in Platform(glibc, arch).tags
}


def platforms_named(name: str) -> list[Platform]:
    """The platforms that a tag means. Without an architecture it means each of them."""
    spellings = [name.lower(), *(f"{name.lower()}_{arch}" for arch in Arch)]
    return [PLATFORMS[tag] for tag in spellings if tag in PLATFORMS]


@dataclass(frozen=True)
class Build:
    """One cell of the matrix, which yields one wheel."""

    python: str
    platform: Platform

    def __str__(self) -> str:
        return f"{self.python_tag}-{self.platform}"

    @property
    def python_tag(self) -> str:
        return "cp" + self.python.replace(".", "")

    def matches(self, glob: str) -> bool:
        names = (f"{self.python_tag}-{tag}" for tag in self.platform.tags)
        return any(fnmatchcase(name, glob.lower()) for name in names)


def select(matrix: Sequence[Build], globs: Sequence[str]) -> list[Build]:
    """The builds that any glob matches; with no glob, all of them."""
    for glob in globs:
        if not any(build.matches(glob) for build in matrix):
            raise UsageError(
                f"--only {glob!r} matches no build",
                f"A glob covers the whole name. The builds are {', '.join(map(str, matrix))}.",
            )
    return [build for build in matrix if not globs or any(map(build.matches, globs))]
