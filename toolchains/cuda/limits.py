"""Check CUDA against the compiler, GPUs and glibcs, and suggest the nearest combination."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wheelyard.core import console, nvidia
from wheelyard.core.config import KEY, OLDEST_CLANG, DistributionConfig
from wheelyard.core.config_tables import Cuda
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import PREBUILT_GLIBCS, Arch, Platform


@dataclass(frozen=True)
class _Toolkit:
    version: str
    newest_gcc: int
    """From its crt/host_config.h."""
    capabilities: str
    """From `nvcc --help`."""
    newest_glibc: str = "2.40"
    """Later glibcs declare sinpi (2.41) and rsqrt (2.42) differently from its math_functions.h."""
    cross_compiles: bool = False
    """Whether NVIDIA's wheels for other architectures include the static runtime."""


_MAXWELL_TO_VOLTA = "50 52 53 60 61 62 70 72"
_TURING_TO_HOPPER = "75 80 86 87 89 90 90a"
_BLACKWELL = "100 100a 100f 103 103a 103f 120 120a 120f 121 121a 121f"
_CUDA_12_GPUS = f"{_MAXWELL_TO_VOLTA} {_TURING_TO_HOPPER}"
_CUDA_13_GPUS = f"{_TURING_TO_HOPPER} 88 {_BLACKWELL} 110 110a 110f"

_TOOLKITS = (
    *(_Toolkit(version, 12, _CUDA_12_GPUS) for version in ("12.0", "12.1", "12.2", "12.3")),
    *(_Toolkit(version, 13, _CUDA_12_GPUS) for version in ("12.4", "12.5", "12.6")),
    _Toolkit("12.8", 14, f"{_CUDA_12_GPUS} 100 100a 101 101a 120 120a"),
    _Toolkit("12.9", 14, f"{_CUDA_12_GPUS} {_BLACKWELL} 101 101a 101f", cross_compiles=True),
    *(_Toolkit(one, 15, _CUDA_13_GPUS, "2.41", cross_compiles=True) for one in ("13.0", "13.1")),
    *(_Toolkit(one, 15, _CUDA_13_GPUS, "2.99", cross_compiles=True) for one in ("13.2", "13.3")),
)
_BY_VERSION = {toolkit.version: toolkit for toolkit in _TOOLKITS}
# From crt/host_config.h too. A toolkit that is not listed has the limit of the one before it.
_NEWEST_CLANG = {"12.0": 14, "12.1": 15, "12.2": 16, "12.4": 17, "12.6": 18, "12.8": 19}
_NEWEST_CLANG |= {"13.0": 20, "13.1": 21}
_GCC_RELEASES = {12: "12.4", 13: "13.4", 14: "14.3", 15: "15.2"}


@dataclass(frozen=True)
class _Conflict:
    problem: str
    fix: str
    """The config change that resolves it without changing the CUDA version."""
    loses_targets: bool = True


def check(config: DistributionConfig, host: Arch, can_lock: Callable[[str], bool]) -> None:
    """`can_lock` reports whether conda-forge, or its mirror, has a CUDA version."""
    if (cuda := config.cuda) is None:
        return
    if _number(cuda.version) > _number(_TOOLKITS[-1].version):
        console.warn(f"CUDA {cuda.version} is newer than wheelyard's compatibility table")
        return
    chosen = _BY_VERSION.get(cuda.version)
    if chosen and can_lock(cuda.version):
        problems = [conflict.problem for conflict in _conflicts(chosen, config, cuda, host)]
    else:
        problems, chosen = ["is not fully available in the channel"], None
    if problems:
        nearest = _nearest_combinations(config, cuda, host, can_lock, chosen)
        advice = (
            f"The nearest combination that works has {', or else '.join(nearest)}."
            if nearest
            else ""
        )
        raise ConfigError(f"{KEY}.cuda", f"CUDA {cuda.version} {'; and '.join(problems)}", advice)


def check_gpus(cuda: Cuda) -> None:
    """Check `cuda.archs` before a build, because it can change without locking again."""
    toolkit = _BY_VERSION.get(cuda.version)
    for capability in cuda.capabilities:
        if toolkit and capability not in toolkit.capabilities.split():
            problem = f"CUDA {cuda.version} cannot compile for sm_{capability}"
            advice = (
                "Run `wheelyard toolchains.lock`, which names the nearest combination that works."
            )
            raise ConfigError(f"{KEY}.cuda.archs", problem, advice)


def newest_clang(cuda_version: str) -> int:
    limits = _NEWEST_CLANG.items()
    return max(limit for first, limit in limits if _number(first) <= _number(cuda_version))


def nearest_cross_compiling_version(version: str) -> str:
    versions = (toolkit.version for toolkit in _TOOLKITS if toolkit.cross_compiles)
    return min(versions, key=lambda one: _distance(one, version))


def supported_capabilities(version: str, capabilities: Sequence[str]) -> list[str]:
    toolkit = _BY_VERSION.get(version)
    return [one for one in capabilities if toolkit and one in toolkit.capabilities.split()]


def _nearest_combinations(
    config: DistributionConfig,
    cuda: Cuda,
    host: Arch,
    can_lock: Callable[[str], bool],
    chosen: _Toolkit | None,
) -> list[str]:
    """Suggest the change that loses the fewest targets, then one that keeps the CUDA version."""

    def changes(toolkit: _Toolkit) -> list[str]:
        fixes = [conflict.fix for conflict in _conflicts(toolkit, config, cuda, host)]
        if toolkit.version != cuda.version:
            fixes.insert(0, f'cuda.version = "{toolkit.version}"')
        return list(dict.fromkeys(fixes))

    def cost(toolkit: _Toolkit) -> tuple[int, int, int]:
        lost = sum(conflict.loses_targets for conflict in _conflicts(toolkit, config, cuda, host))
        return lost, len(changes(toolkit)), _distance(toolkit.version, cuda.version)

    best = next((one for one in sorted(_TOOLKITS, key=cost) if can_lock(one.version)), None)
    return [" and ".join(changes(toolkit)) for toolkit in dict.fromkeys([best, chosen]) if toolkit]


def _conflicts(
    toolkit: _Toolkit, config: DistributionConfig, cuda: Cuda, host: Arch
) -> list[_Conflict]:
    found = []
    if int(config.gcc.partition(".")[0]) > toolkit.newest_gcc and not config.uses_project_compiler:
        problem = f"rejects GCC {config.gcc} (it supports up to GCC {toolkit.newest_gcc})"
        found.append(_Conflict(problem, f'gcc = "{_GCC_RELEASES[toolkit.newest_gcc]}"', False))
    clang, limit = config.clang_version, newest_clang(toolkit.version)
    if clang and int(clang.partition(".")[0]) > limit:
        problem = f"rejects Clang {clang} (it supports up to Clang {limit})"
        fix = f'clang = "{limit}"' if limit >= OLDEST_CLANG else 'compiler = "gcc"'
        found.append(_Conflict(problem, fix, loses_targets=limit < OLDEST_CLANG))

    known = toolkit.capabilities.split()
    nearest = {one: _nearest_capability(one, known) for one in cuda.capabilities}
    archs = json.dumps([f"sm_{one}" for one in dict.fromkeys(nearest.values())])
    for unknown in (one for one in cuda.capabilities if one not in known):
        found.append(_Conflict(f"cannot compile for sm_{unknown}", f"cuda.archs = {archs}"))

    problems, usable = [], []
    libraries = nvidia.needing_newer_glibc(cuda.library_versions, toolkit.version)
    compiles = not config.uses_project_compiler
    for platform in config.target_platforms:
        if libraries and platform.prebuilt.glibc < nvidia.NEWER_GLIBC:
            glibc = nvidia.NEWER_GLIBC
            problems.append(f"has {', '.join(libraries)} only for glibc {glibc} and later")
            platform = Platform(min(one for one in PREBUILT_GLIBCS if one >= glibc), platform.arch)
        # A patch may fix glibc's declarations, so a patched glibc is left to the compiler.
        is_patched = bool(config.glibc_of(platform).patches)
        if compiles and platform.glibc > toolkit.newest_glibc and not is_patched:
            problems.append(f"rejects the headers of glibc {platform.glibc}")
            platform = platform.prebuilt
        if compiles and platform.arch != host and not toolkit.cross_compiles:
            problems.append(f"has no static runtime to cross-compile for {platform.arch}")
            platform = Platform(platform.prebuilt.glibc, host)
        usable.append(str(platform))
    fix = f"platforms = {json.dumps(list(dict.fromkeys(usable)))}"
    return found + [_Conflict(problem, fix) for problem in dict.fromkeys(problems)]


def _nearest_capability(wanted: str, known: list[str]) -> str:
    def distance(capability: str) -> tuple[bool, int, int]:
        apart = abs(int(capability.rstrip("af")) - int(wanted.rstrip("af")))
        return capability != wanted, apart, len(capability)

    return min(known, key=distance)


def _number(version: str) -> int:
    major, _, minor = version.partition(".")
    return 10 * int(major) + int(minor)


def _distance(first: str, second: str) -> int:
    return abs(_number(first) - _number(second))
