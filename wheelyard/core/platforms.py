"""Target architectures and platforms."""

import platform as host
import re
import sys
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from wheelyard.core.errors import UsageError

PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15", "3.15t")
PREBUILT_GLIBCS = ("2.17", "2.28", "2.34")
SYSTEM_LIBSTDCXX_FROM = "2.28"
"""The oldest glibc whose manylinux tag promises a libstdc++ with the C++11 ABI."""

_OLD_SPELLINGS = {
    "manylinux1": "manylinux_2_5",
    "manylinux2010": "manylinux_2_12",
    "manylinux2014": "manylinux_2_17",
}


class Spellings(NamedTuple):
    """What other tools call an architecture."""

    conda: str
    gcc: str
    bazel_constraint: str
    bazel_cpu: str
    go: str
    elf: str


class Arch(StrEnum):
    """A 64-bit processor architecture, as wheel tags spell it. A new one needs only a row."""

    X86_64 = "x86_64", "linux-64", "x86_64", "x86_64", "k8", "amd64", "EM_X86_64"
    AARCH64 = "aarch64", "linux-aarch64", "aarch64", "aarch64", "aarch64", "arm64", "EM_AARCH64"

    spelled: Spellings

    def __new__(cls, tag: str, *spellings: str) -> "Arch":
        member = str.__new__(cls, tag)
        member._value_ = tag
        member.spelled = Spellings(*spellings)
        return member

    @property
    def triple(self) -> str:
        return f"{self.spelled.gcc}-conda-linux-gnu"


# A new architecture must not join the matrix of existing configs.
_IMPLIED_ARCHS = (Arch.X86_64, Arch.AARCH64)


def host_arch() -> Arch:
    if sys.platform != "linux" or host.machine() not in list(Arch):
        raise UsageError(
            f"toolchains run on x86_64 and aarch64 Linux, not on {host.machine()} {sys.platform}",
            "Build on Linux. `audit` and `publish` need no toolchain.",
        )
    return Arch(host.machine())


@dataclass(frozen=True, order=True)
class Platform:
    """An architecture, and the oldest glibc that its wheels must load on."""

    glibc: str
    arch: Arch

    def __str__(self) -> str:
        return f"manylinux_{self.glibc.replace('.', '_')}_{self.arch}"

    @property
    def tags(self) -> tuple[str, ...]:
        """Includes the older spelling, which is the only one that pip before 20.3 knows."""
        return (f"manylinux2014_{self.arch}", str(self)) if self.glibc == "2.17" else (str(self),)

    @property
    def prebuilt(self) -> "Platform":
        """The newest platform that has a prebuilt glibc, and is no newer than this one."""
        return Platform(max(glibc for glibc in PREBUILT_GLIBCS if glibc <= self.glibc), self.arch)


PREBUILT_TAGS = [
    tag for glibc in PREBUILT_GLIBCS for arch in Arch for tag in Platform(glibc, arch).tags
]


def parse_manylinux(tag: str) -> tuple[str, str] | None:
    """The glibc and the architecture of any manylinux tag, also one that we cannot build for."""
    name, _, rest = tag.partition("_")
    spelled_out = f"{_OLD_SPELLINGS.get(name, name)}_{rest}"
    parts = re.fullmatch(r"manylinux_([0-9]{1,4})_([0-9]{1,4})_(\w+)", spelled_out)
    return (f"{parts[1]}.{parts[2]}", parts[3]) if parts else None


def platforms_named(name: str) -> list[Platform]:
    """The platforms that a tag means. Without an architecture it means x86_64 and aarch64."""
    tag = name.lower().replace("manylinux2014", "manylinux_2_17")
    parts = re.fullmatch(rf"manylinux_2_([0-9]{{2}})(?:_({'|'.join(Arch)}))?", tag)
    if parts is None or f"2.{parts[1]}" < PREBUILT_GLIBCS[0]:
        return []
    archs = [Arch(parts[2])] if parts[2] else _IMPLIED_ARCHS
    return [Platform(f"2.{parts[1]}", arch) for arch in archs]
