"""The values that the stages of the pipeline pass to one another."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wheelyard.bazel.repositories import Repository
from wheelyard.core import console
from wheelyard.core.errors import WheelyardError
from wheelyard.core.plans import Plan
from wheelyard.core.project import Distribution
from wheelyard.release.toolchain.interface import Toolchain
from wheelyard.release.wheel import pack
from wheelyard.toolchains.python.packages import Installed


@dataclass(frozen=True, eq=False)
class Job:
    """One wheel to make."""

    toolchain: Toolchain
    plan: Plan
    step_seconds: list[float] = field(default_factory=list)
    """How long each of its steps took, for the build record."""

    @property
    def distribution(self) -> Distribution:
        return self.toolchain.distribution

    @property
    def logs(self) -> Path:
        return self.distribution.logs(self.plan.build)

    @property
    def packages(self) -> list[Installed]:
        return self.toolchain.packages(self.plan.build)

    @property
    def requirements(self) -> list[str]:
        of_packages = filter(None, (one.requirement for one in self.packages))
        return [*self.toolchain.requirements(self.plan.build.platform), *of_packages]

    @property
    def external_libraries(self) -> dict[str, str]:
        """For a glob of libraries from other packages, their folder below site-packages."""
        found = {glob: folder for one in self.packages for glob, folder in one.libraries.items()}
        return found | self.distribution.config.external_libraries

    @contextmanager
    def step(
        self, verb: str, rest: str = "", subject: object = None, kind: str = ""
    ) -> Iterator[console.Step]:
        """Show a step such as "Audit cp312-manylinux_2_17_x86_64", and count its time."""
        started, title = time.monotonic(), self.distribution.title(subject or self.plan.build)
        with console.step(f"{verb} {title} {rest}".rstrip(), kind or verb) as step:
            try:
                yield step
            except WheelyardError as error:
                error.build = error.build or str(self.plan.build)
                raise
        self.step_seconds.append(time.monotonic() - started)


@dataclass(frozen=True)
class Contents:
    """What goes into a wheel."""

    dist_info: pack.DistInfo
    members: Sequence[pack.Member]
    bin_folders: tuple[Path, ...]
    """The `bazel-bin` folders that its binaries came from, where repair looks for libraries."""
    adopted: Path | None = None
    """The wheel that the project's own target or command built."""
    repositories: Sequence[Repository] = ()
    """The external repositories that its binaries link."""
    bundled: Sequence[pack.Member] = ()
    """The members that repair added."""
    bundled_from: Sequence[Path] = ()
    bazel_flags: tuple[str, ...] = ()
    keeps_symbols: bool = False
    runfiles: Mapping[str, str] = field(default_factory=dict)
    """The `data` files of its binaries and their dependencies, and the target that has each."""
    sources: Sequence[Path] = ()
    """The files that the members were made from, before repair."""
