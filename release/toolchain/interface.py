"""The one interface to the tools that build a wheel. The stages never ask which kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from wheelyard.bazel.runner import Runner
from wheelyard.core.matrix import Build
from wheelyard.core.plans import Plan
from wheelyard.core.platforms import Platform
from wheelyard.core.project import Distribution
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel.sbom import Component
from wheelyard.toolchains.cxx.runtime import Linker
from wheelyard.toolchains.python.packages import Installed


@dataclass
class Toolchain(ABC):
    """The tools for some wheels of one distribution. The defaults are for one that has none."""

    is_portable: ClassVar[bool]
    """Whether its wheels are for other machines, and so may need nothing of this one."""
    distribution: Distribution
    plans: Sequence[Plan]
    bazel_arguments: Sequence[str] = ()

    @cached_property
    def bazel(self) -> Runner:
        """Found on first use, since a wheel of source files needs none."""
        return self._find_bazel()

    @abstractmethod
    def _find_bazel(self) -> Runner: ...

    @abstractmethod
    def install(self, *, for_wheels: bool, keep_for: str = "tasks") -> None:
        """Install what Bazel needs and, `for_wheels`, what repair and the wheel test need."""

    @abstractmethod
    def create_venv(self, folder: Path, build: Build, packages: Sequence[str]) -> Path:
        """Make a venv of the target's Python with these packages, and return its `python`."""

    @abstractmethod
    def python_include(self, build: Build) -> Path: ...

    @abstractmethod
    def cuda_root(self, build: Build) -> Path: ...

    @abstractmethod
    def objcopy(self, platform: Platform) -> Path | None:
        """None if binaries are not to be stripped."""

    @abstractmethod
    def patchelf(self) -> Path: ...

    @abstractmethod
    def describe(
        self, platform: Platform, binaries: Sequence[Binary], bundled: dict[str, Mapping[str, str]]
    ) -> Iterator[Component]:
        """For the SBOM. It takes the libraries that it accounts for out of `bundled`."""

    @abstractmethod
    def packages(self, build: Build) -> list[Installed]:
        """Those of `build-against`."""

    def digest(self, build: Build) -> str | None:  # pylint: disable=unused-argument
        """Of everything that is locked for a build."""
        return None

    def write_compiler(self, folder: Path, platform: Platform) -> dict[str, str]:  # pylint: disable=unused-argument
        """Put the compiler into a folder on a command's PATH, and return `CC` and the like."""
        return {}

    def cuobjdump(self) -> Path | None:
        return None

    def linker(self, platform: Platform) -> Linker | None:  # pylint: disable=unused-argument
        """For the compiler's libraries, if they are to be bundled."""
        return None

    def library_folders(self, platform: Platform) -> dict[str, Path]:  # pylint: disable=unused-argument
        """By name, the folders of libraries that a binary needs until it is repaired."""
        return {}

    def requirements(self, platform: Platform) -> list[str]:  # pylint: disable=unused-argument
        """What a wheel must require for the libraries that it links from other wheels."""
        return []
