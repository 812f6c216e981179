"""Compare where a distribution can be used: Pythons, platforms, GPUs, extras and scripts."""

import re
from collections.abc import Iterable, Iterator, Sequence

from packaging.version import Version

from wheelyard.core import cpus, gpus
from wheelyard.release.compare.changes import Change, Findings, Kind, NotRun
from wheelyard.release.compare.contents import Contents
from wheelyard.release.compare.inputs import ANY, Input
from wheelyard.release.dist.record import ptx_of

_Floors = dict[str, dict[str, Version]]
"""By platform and Python, the oldest system that has a wheel."""

_FOR_DEVELOPERS = re.compile(
    r"\b(bench(marks?)?|build|ci|cov(erage)?|dev(el|elop)?|docs?|lint|mypy|test(s|ing)?|typing)\b"
)


def compare_targets(old: Sequence[Input], new: Sequence[Input]) -> Findings:
    before, after = _floors(old), _floors(new)
    old_pythons, new_pythons = ({one for w in side for one in w.pythons} for side in (old, new))
    yield from _differences(old_pythons, new_pythons, Kind.PYTHON_REMOVED, Kind.PYTHON_ADDED)
    for platform, floors in sorted(before.items()):
        now = after.get(platform, {}) | after.get(ANY, {})
        if not now:
            yield Change.of(Kind.PLATFORM_REMOVED, platform)
            continue
        for python, floor in sorted(floors.items()):
            if python not in now:
                yield Change.of(Kind.PYTHON_REMOVED, python, f"on {platform}")
            elif now[python] > floor > Version("0"):
                is_glibc = platform.startswith("linux_")
                kind = Kind.GLIBC_RAISED if is_glibc else Kind.PLATFORM_REMOVED
                yield Change.of(kind, platform, f"{floor} -> {now[python]}")
    if ANY not in before:
        yield from (Change.of(Kind.PLATFORM_ADDED, one) for one in after.keys() - before)


def compare_metadata(old: Contents, new: Contents, installed: Contents) -> Findings:
    for change in _differences(old.extras, new.extras, Kind.EXTRA_REMOVED, Kind.EXTRA_ADDED):
        is_internal = _FOR_DEVELOPERS.search(change.subject)
        yield change.in_doubt("it is for the project's developers") if is_internal else change
    scripts = new.scripts | (old.scripts & installed.scripts)
    yield from _differences(old.scripts, scripts, Kind.SCRIPT_REMOVED, Kind.SCRIPT_ADDED)


def compare_cpus(old: Input, new: Input) -> Findings:
    if old.shares_platform(new) and cpus.features_of(new.cpu) - cpus.features_of(old.cpu):
        yield Change.of(Kind.CPU_RAISED, str(new.cpu), f"was {old.cpu or 'any CPU'}")


def compare_gpus(old: Input, new: Input, before: Contents, after: Contents) -> Findings:
    if old.gpu_archs is not None and new.gpu_archs is not None:
        old_ptx, new_ptx = ptx_of(old.gpu_archs, old.ptx), ptx_of(new.gpu_archs, new.ptx)
        lost = [arch for arch in old.gpu_archs if not gpus.runs_on(arch, new.gpu_archs, new_ptx)]
        yield from (Change.of(Kind.GPU_ARCH_REMOVED, arch) for arch in lost)
        if old_ptx and new.gpu_archs and not new_ptx:
            yield Change.of(Kind.GPU_ARCH_REMOVED, "ptx", f"it ran on every GPU from {old_ptx} on")
        for arch in set(new.gpu_archs) - set(old.gpu_archs):
            yield Change.of(Kind.GPU_ARCH_ADDED, arch)
    elif old.gpu_archs or before.has_gpu_code:
        yield NotRun(old.project, "no build record names the GPU architectures")
    was, now = _numbers(old.cuda or before.cuda_major), _numbers(new.cuda or after.cuda_major)
    if was and now:
        known = min(len(was), len(now), 2)
        if now[:known] > was[:known]:
            first, second = (".".join(map(str, one[:known])) for one in (was, now))
            yield Change.of(Kind.CUDA_RAISED, second, f"was {first}")
    elif (was or before.has_gpu_code) and new.gpu_archs != ():
        yield NotRun(old.project, "no build record names the CUDA version")


def _floors(wheels: Iterable[Input]) -> _Floors:
    found: _Floors = {}
    for wheel in wheels:
        for platform, floor in wheel.platforms.items():
            floors = found.setdefault(platform, {})
            for python in wheel.pythons:
                floors[python] = min(floor, floors.get(python, floor))
    return found


def _differences(old: set[str], new: set[str], removed: Kind, added: Kind) -> Iterator[Change]:
    yield from (Change.of(removed, one) for one in old - new)
    yield from (Change.of(added, one) for one in new - old)


def _numbers(text: str | None) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", text or "")]
