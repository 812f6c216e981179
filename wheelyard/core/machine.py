"""Describe this machine and the running Python as a build, for a wheel outside the matrix."""

import os
import platform
import shlex
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from packaging import tags
from packaging.version import InvalidVersion, Version

from wheelyard.core.config import DistributionConfig
from wheelyard.core.errors import UsageError
from wheelyard.core.matrix import Build
from wheelyard.core.plans import Plan, abi_of
from wheelyard.core.platforms import PREBUILT_GLIBCS, Arch, Platform

_OLDEST_GLIBC_FOR_TOOLS = Version("2.28")


@dataclass(frozen=True, order=True)
class NativePlatform(Platform):
    """This machine. Its tag, such as linux_x86_64, promises nothing about any other."""

    tag: str
    oldest_macos: str = ""

    def __str__(self) -> str:
        return self.tag

    @property
    def tags(self) -> tuple[str, ...]:
        return (self.tag,)


def glibc() -> str | None:
    library, version = platform.libc_ver()
    return version if library == "glibc" else None


def runs_locked_toolchains() -> bool:
    is_known = sys.platform == "linux" and platform.machine() in list(Arch)
    return is_known and Version(glibc() or "0") >= _OLDEST_GLIBC_FOR_TOOLS


def running_python() -> str:
    suffix = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    return f"{sys.version_info.major}.{sys.version_info.minor}{suffix}"


def native_plan(config: DistributionConfig) -> Plan:
    own = native_platform(sys.platform, platform.machine(), platform.mac_ver()[0], os.environ)
    build, best = Build(running_python(), own, config.variant), next(tags.sys_tags())
    abi = abi_of(build, config.abi, config.abi3_from)
    prefixes = {"none": "py3-none", "pure": "py3-none"}
    if best.interpreter.startswith("cp"):
        prefixes["abi3"] = f"{best.interpreter}-abi3"
    prefix = prefixes.get(abi, f"{best.interpreter}-{best.abi}")
    return Plan(build, (build,), prefix, ("any",) if abi == "pure" else own.tags)


def native_platform(
    system: str, processor: str, macos: str, env: Mapping[str, str]
) -> NativePlatform:
    # Only the locked toolchains need a member of Arch. musl has the system libraries of any glibc.
    arch, libc = cast(Arch, processor), glibc() or PREBUILT_GLIBCS[0]
    if system == "linux":
        return NativePlatform(libc, arch, f"linux_{processor}")
    if system != "darwin":
        raise UsageError(f"wheelyard builds on Linux and macOS, not on {system}")
    if set(shlex.split(env.get("ARCHFLAGS", ""))) - {"-arch", processor}:
        problem = f"ARCHFLAGS is {env['ARCHFLAGS']!r}, and this Mac builds only for {processor}"
        raise UsageError(problem, "Build each architecture on its own machine.")
    try:
        oldest = Version(env.get("MACOSX_DEPLOYMENT_TARGET") or macos)
    except InvalidVersion as error:
        raise UsageError(f"MACOSX_DEPLOYMENT_TARGET: {error}", "Write it like 12.0.") from error
    oldest = max(oldest, Version("11.0" if processor == "arm64" else "10.0"))
    # From macOS 11 on, a tag names only the major version.
    major, minor = oldest.major, oldest.minor if oldest.major == 10 else 0
    exact = str(oldest) if env.get("MACOSX_DEPLOYMENT_TARGET") else f"{major}.{minor}"
    return NativePlatform(libc, arch, f"macosx_{major}_{minor}_{processor}", exact)
