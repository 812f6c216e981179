"""The table of which release needs which Python, glibc, CUDA and GPU."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelyard.core.platforms import parse_manylinux
from wheelyard.release.publish.catalog.model import File, Release, State

HEADINGS = (
    *("Release", "Package", "Python", "Platform", "glibc"),
    *("CUDA", "GPU architectures", "NVIDIA driver"),
)

_OLDEST_DRIVERS = {"12": ">=525", "13": ">=580"}  # By CUDA's major version.
_NOT_RECORDED = "not recorded"


class _Row(NamedTuple):
    package: str
    python: str
    platform: str
    glibc: str
    cuda: str
    gpus: str
    driver: str


def rows(releases: Sequence[Release]) -> list[tuple[str, ...]]:
    """Tabulate the live releases, given newest first. Those with equal requirements share a row."""
    positions = defaultdict(list)
    for position, release in enumerate(releases):
        if release.state == State.LIVE:
            for row in _release_rows(release):
                positions[row].append(position)
    return [(", ".join(_version_ranges(releases, at)), *row) for row, at in positions.items()]


def _version_ranges(releases: Sequence[Release], positions: list[int]) -> Iterator[str]:
    """Abbreviate runs of adjacent releases. A yanked or different release ends a run."""
    for _, run in itertools.groupby(enumerate(positions), lambda pair: pair[1] - pair[0]):
        versions = [releases[position].version for _, position in run]
        yield from [f"{versions[-1]} to {versions[0]}"] if len(versions) > 2 else versions


def _release_rows(release: Release) -> list[_Row]:
    table = (row for wheel in release.wheels for row in _wheel_rows(wheel))
    return _merge_rows(_merge_rows(table, "python"), "platform")


def _merge_rows(table: Iterable[_Row], column: str) -> list[_Row]:
    """Merge rows that differ only in this column. Merging more would imply a missing wheel."""
    values = defaultdict(set)
    for row in table:
        values[row._replace(**{column: ""})].add(getattr(row, column))
    return sorted(
        rest._replace(**{column: ", ".join(sorted(found, key=_natural_sort_key))})
        for rest, found in values.items()
    )


def _natural_sort_key(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), text)


@cache
def _wheel_rows(wheel: File) -> list[_Row]:
    name, _, _, tags = parse_wheel_filename(wheel.name)
    against = ", ".join(one.replace("==", " ") for one in wheel.built_against)
    package = name + (f"+{wheel.variant}" if wheel.variant else "")
    package += f" (built with {against})" if against else ""
    no_cuda = "none" if wheel.gpu_archs == () else _NOT_RECORDED
    gpus = _gpus(wheel.gpu_archs, wheel.ptx) if wheel.gpu_archs else no_cuda
    systems = [
        (f"{platform} ({wheel.cpu})" if wheel.cpu else platform, glibc)
        for platform, glibc in _platforms_and_glibcs({tag.platform for tag in tags})
    ]
    pythons = {_python_range(tag, wheel.requires_python) for tag in tags}
    cuda = wheel.cuda or no_cuda
    driver = _OLDEST_DRIVERS.get(cuda.partition(".")[0], no_cuda)
    return [
        _Row(package, one, *system, cuda, gpus, driver) for system in systems for one in pythons
    ]


def _gpus(archs: Sequence[str], ptx: str | None) -> str:
    with_ptx = archs[-1] if ptx is None else ptx
    return ", ".join(f"{arch} and later" if arch == with_ptx else arch for arch in archs)


def _platforms_and_glibcs(platforms: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each platform, with the oldest glibc on which an installer accepts the wheel."""
    glibcs = defaultdict(list)
    for platform in platforms:
        if parts := parse_manylinux(platform):
            glibcs[parts[1]].append(Version(parts[0]))
        elif platform.startswith("linux_"):
            yield f"Linux {platform.removeprefix('linux_')}", _NOT_RECORDED
        else:
            yield platform, "none"
    yield from ((f"Linux {arch}", f">={min(found)}") for arch, found in glibcs.items())


def _python_range(tag: Tag, requires_python: str | None) -> str:
    parts = re.fullmatch(r"(cp|py)(\d)(\d*)", tag.interpreter)
    if parts is None:
        return tag.interpreter
    version = f"{parts[2]}.{parts[3]}".rstrip(".")
    if parts[1] == "cp" and not tag.abi.startswith("abi3"):
        return f"{version}t" if tag.abi.endswith("t") else version
    try:
        required = list(SpecifierSet(requires_python or ""))
    except InvalidSpecifier:
        required = []  # Installers ignore it too.
    minimums = [version, *(one.version for one in required if one.operator == ">=")]
    others = sorted(str(one) for one in required if one.operator != ">=")
    return ",".join([f">={max(minimums, key=Version)}", *others])
