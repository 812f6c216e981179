"""Refuse compiler flags that raise the CPU baseline above the config's `cpu`."""

from collections.abc import Iterable, Mapping

from wheelyard.core import cpus
from wheelyard.core.config import KEY
from wheelyard.core.errors import BuildError
from wheelyard.release.job import Job

_FOR_ALL_FILES = ("--copt=", "--cxxopt=", "--conlyopt=")
_FOR_COMPILERS = (*_FOR_ALL_FILES, "--per_file_copt=", "--linkopt=")


def require_declared(job: Job, bazel_flags: Iterable[str]) -> None:
    """A flag for some files may be for run-time dispatch, so the audit decides about those."""
    if not job.toolchain.is_portable:
        return
    flags = [flag for flag in bazel_flags if flag.startswith(_FOR_COMPILERS)]
    require_no_native(job, dict.fromkeys(flags, "Bazel's flags"))
    platform = job.plan.build.platform
    declared = job.distribution.config.cpu_of(platform)
    shared = [flag for flag in flags if flag.startswith(_FOR_ALL_FILES)]
    needed = cpus.needed_by(platform.arch, shared)
    if lacking := cpus.lacking(needed, declared):
        named = " ".join(one for one in shared if cpus.needed_by(platform.arch, [one]) & lacking)
        cpu = cpus.oldest_with(platform.arch, needed | (declared.features if declared else set()))
        raise BuildError(
            f"{named} makes a wheel that crashes on an older CPU than {cpu}",
            f'Remove it. Or, to drop those CPUs, add cpu = "{cpu}" to [{KEY}].',
        )


def require_no_native(job: Job, flags: Mapping[str, str]) -> None:
    """`flags` says where each one is from."""
    for flag, place in flags.items() if job.toolchain.is_portable else ():
        if cpus.is_native(flag):
            raise BuildError(
                f"{flag} in {place} makes a wheel for this machine's CPU only",
                f'Remove it. For a fixed baseline, add one such as cpu = "x86-64-v3" to [{KEY}].',
            )
