"""The values that the stages of the pipeline pass to one another."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wheelyard.bazel.repositories import Repository
from wheelyard.core import console
from wheelyard.core.plans import Plan
from wheelyard.core.project import Distribution
from wheelyard.release.wheel import pack
from wheelyard.toolchains import cuda_libraries
from wheelyard.toolchains.store import Store


class BaseJob:
    """One wheel to make."""

    distribution: Distribution
    plan: Plan
    step_seconds: list[float]
    """How long each of its steps took, for the build record."""

    @property
    def logs(self) -> Path:
        return self.distribution.logs(self.plan.build)

    @property
    def nvidia_requirements(self) -> list[str]:
        """The wheel's requirements on the packages of `cuda.libraries`."""
        return []

    @contextmanager
    def step(self, verb: str, rest: str = "", subject: object = None) -> Iterator[console.Step]:
        """Show a step such as "Audit cp312-manylinux_2_17_x86_64", and count its time."""
        started, title = time.monotonic(), self.distribution.title(subject or self.plan.build)
        with console.step(f"{verb} {title} {rest}".rstrip()) as step:
            yield step
        self.step_seconds.append(time.monotonic() - started)


@dataclass(frozen=True)
class WheelJob(BaseJob):
    """A wheel of the matrix, with its locked toolchains."""

    distribution: Distribution
    store: Store
    plan: Plan
    step_seconds: list[float] = field(default_factory=list)

    @property
    def nvidia_requirements(self) -> list[str]:
        config, platform = self.distribution.config, self.plan.build.platform
        if not (config.cuda and config.has_kernels):
            return []
        pins = map(self.store.pins_of, self.store.components.cuda_libraries(platform))
        return [line for one in pins for line in cuda_libraries.requirements(config.cuda, one)]


@dataclass(frozen=True)
class NativeJob(BaseJob):
    """A wheel for this machine alone, from its own compiler and libraries."""

    distribution: Distribution
    plan: Plan
    step_seconds: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Contents:
    """What goes into a wheel."""

    dist_info: pack.DistInfo
    members: Sequence[pack.Member]
    bin_folders: tuple[Path, ...]
    """The `bazel-bin` folders that its binaries came from, where repair looks for libraries."""
    adopted: Path | None = None
    """The wheel that the project's own target or command built."""
    repositories: Sequence[Repository] | None = ()
    """The external repositories that its binaries link. None if that is unknown."""
    bundled: Sequence[pack.Member] = ()
    """The members that repair added."""
    bundled_from: Sequence[Path] = ()

    def pack(self, plan: Plan, folder: Path) -> Path:
        folder.mkdir(exist_ok=True)
        return pack.pack(self.dist_info, plan, self.members, folder)
