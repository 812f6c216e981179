"""A wheel to compare, and the Pythons and platforms that its name and metadata allow."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from packaging.metadata import parse_email
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import PYTHONS, parse_manylinux
from wheelyard.release.dist.files import DistFile, identify, release_of, wheel_metadata

ANY = "any"
_OPEN_ENDED = ("2.7", "3.6", "3.7", "3.8", "3.9", *PYTHONS)
"""The Pythons that a tag such as py3 or abi3 is checked for."""


@dataclass(frozen=True, eq=False)
class Input:
    """`fetch` gives the file, so that only the wheels that are needed are downloaded."""

    name: str
    fetch: Callable[[], AbstractContextManager[Path]]
    requires_python: str | None = None
    cuda: str | None = None
    gpu_archs: tuple[str, ...] | None = None
    """Empty for a wheel that was built without CUDA, and None where nothing recorded it."""
    compiled_modules: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    ptx: str | None = None
    cpu: str | None = None
    variant: str = ""
    is_from_index: bool = False
    """Then it is read only if a new wheel replaces it, as a release may have a hundred."""

    @classmethod
    def of(cls, wheel: DistFile) -> "Input":
        record, requires_python = wheel.record, None
        with suppress(CheckError):  # Reading the whole wheel names the cause.
            requires_python = parse_email(wheel_metadata(wheel.path))[0].get("requires_python")
        archs = record.gpu_archs or (() if record.compiler else None)
        return cls(
            wheel.path.name,
            lambda: nullcontext(wheel.path),
            requires_python,
            record.cuda,
            archs,
            record.compiled_modules,
            record.ptx,
            record.cpu,
            record.variant,
        )

    @property
    def project(self) -> str:
        return identify(self.name)[0]

    @property
    def version(self) -> Version:
        """That of its release."""
        return release_of(identify(self.name)[1], self.variant)

    @property
    def is_unlabelled(self) -> bool:
        return not (self.variant and identify(self.name)[1].local)

    @cached_property
    def tags(self) -> frozenset[Tag]:
        return parse_wheel_filename(self.name)[3]

    @cached_property
    def pythons(self) -> set[str]:
        try:
            required = SpecifierSet(self.requires_python or "")
        except InvalidSpecifier:
            required = SpecifierSet()  # Installers ignore it too.
        return {
            python
            for tag in self.tags
            for python in _pythons_of(tag)
            if not (number := re.search(r"\d\.\d+", python))
            or any(required.contains(f"{number[0]}.{patch}") for patch in range(30))
        }

    @cached_property
    def platforms(self) -> dict[str, Version]:
        """The oldest glibc, musl or macOS of each platform, or 0."""
        found = sorted(pair for tag in self.tags for pair in _platforms_of(tag.platform))
        return dict(reversed(found))

    def shares_platform(self, other: "Input") -> bool:
        return ANY in (*self.platforms, *other.platforms) or bool(
            self.platforms.keys() & other.platforms
        )


def _pythons_of(tag: Tag) -> list[str]:
    parts = re.fullmatch(r"([a-z]+)(\d)(\d{0,3})", tag.interpreter)
    if parts is None or parts[1] not in ("cp", "py"):
        return [tag.interpreter]
    if parts[1] == "cp" and parts[3] and not tag.abi.startswith("abi3"):
        return [f"{parts[2]}.{parts[3]}{'t' if tag.abi.endswith('t') else ''}"]
    return [
        python
        for python in _OPEN_ENDED
        if python[0] == parts[2] and int(python[2:].rstrip("t")) >= int(parts[3] or 0)
        if tag.abi == "none" or python.endswith("t") == tag.abi.endswith("t")
    ]


def _platforms_of(tag: str) -> Iterator[tuple[str, Version]]:
    if parts := parse_manylinux(tag):
        yield f"linux_{parts[1]}", Version(parts[0])
    elif found := re.fullmatch(r"(musllinux|macosx)_(\d{1,4})_(\d{1,4})_(\w+)", tag):
        for arch in ("arm64", "x86_64") if found[4] == "universal2" else (found[4],):
            yield f"{found[1]}_{arch}", Version(f"{found[2]}.{found[3]}")
    else:
        yield tag, Version("0")
