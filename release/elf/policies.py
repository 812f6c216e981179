"""What a platform tag promises, and which libraries the user's machine must bring."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.policy import Policy, WheelPolicies
from packaging.version import Version

from wheelyard.core.platforms import parse_manylinux

LOADERS = ("ld-linux*.so.*", "ld64.so.[12]")
PYTHON = ("libpython[23]*.so*",)
NVIDIA_DRIVER = ("libcuda.so*", "libcudadebugger.so*", "libnvcuvid.so*", "libnvidia-*.so*")
CXX_RUNTIME = ("libstdc++.so", "libstdc++.so.*")


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


@dataclass(frozen=True, order=True)
class Promise:
    """The oldest glibc that a manylinux tag admits, and its architecture."""

    glibc: Version
    arch: str

    @classmethod
    def of(cls, platform: str) -> "Promise | None":
        parts = parse_manylinux(platform)
        return cls(Version(parts[0]), parts[1]) if parts else None

    def __str__(self) -> str:
        return f"manylinux_{self.glibc.major}_{self.glibc.minor}_{self.arch}"

    @property
    def policy(self) -> Policy | None:
        """auditwheel's for this tag. Between two of its policies, the earlier one holds."""
        known = policies_of(self.arch)
        earlier = [policy for promise, policy in known.items() if promise <= self]
        return earlier[-1] if earlier else next(iter(known.values()), None)

    def provides(self, library: str) -> bool:
        return matches(library, LOADERS) or bool(self.policy and library in self.policy.whitelist)


@cache
def policies_of(arch: str) -> dict[Promise, Policy]:
    """Oldest first."""
    if arch not in Architecture.__members__:
        return {}
    known = WheelPolicies(libc=Libc.GLIBC, arch=Architecture(arch))
    return dict(sorted((promise, one) for one in known if (promise := Promise.of(one.name))))
