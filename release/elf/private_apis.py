"""Every use of a private or undocumented name of auditwheel or pyelftools."""

from typing import NamedTuple

from auditwheel.architecture import Architecture
from auditwheel.lddtree import _get_platform
from auditwheel.libc import Libc
from auditwheel.policy import WheelPolicies
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

ParseError = ConstructError


class Policy(NamedTuple):
    """What a manylinux wheel may use from the system."""

    libraries: frozenset[str]
    versions_by_family: dict[str, frozenset[str]]
    forbidden_symbols_by_library: dict[str, frozenset[str]]


def load_policies(arch: str) -> dict[str, Policy]:
    """Return auditwheel's policies by platform tag, for an architecture from `detect_arch`."""
    found = WheelPolicies(libc=Libc.GLIBC, arch=Architecture(arch))
    return {one.name: Policy(one.whitelist, one.symbol_versions, one.blacklist) for one in found}


def detect_arch(elf: ELFFile) -> tuple[str | None, str | None]:
    """Return the architecture, and the instruction set that the file needs beyond its baseline."""
    try:
        platform = _get_platform(elf)
        extended = platform.extended_architecture
        return str(platform.baseline_architecture), str(extended) if extended else None
    except ValueError:  # No wheel tag names this architecture.
        return None, None
