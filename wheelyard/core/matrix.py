"""The matrix: its builds, their names, and the choice of builds from it.

Every dimension but the Python and the platform is a part of the variant; see `variants.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from wheelyard.core.errors import UsageError
from wheelyard.core.platforms import Platform


@dataclass(frozen=True)
class Build:
    """One Python on one platform. Several builds may share one wheel."""

    python: str
    """Such as "3.12", or "3.14t" for the free-threaded one."""
    platform: Platform
    variant: str = ""
    """Its label, such as "cu129.torch2.13"."""

    def __str__(self) -> str:
        return self.names[-1]

    @property
    def names(self) -> list[str]:
        """For each spelling of the platform, without and with the variant. No code parses them."""
        plain = [f"{self.python_tag}-{tag}" for tag in self.platform.tags]
        return plain + [f"{name}+{self.variant}" for name in plain if self.variant]

    @property
    def without_python(self) -> "Build":
        """Equal for builds that can share compiled code, Bazel tests and an abi3 wheel."""
        return replace(self, python="")

    @property
    def python_tag(self) -> str:
        return "cp" + self.python.replace(".", "")

    @property
    def python_version(self) -> str:
        return self.python.removesuffix("t")

    @property
    def is_free_threaded(self) -> bool:
        return self.python != self.python_version

    @property
    def hermetic_python(self) -> str:
        """As TensorFlow's and JAX's HERMETIC_PYTHON_VERSION spells it."""
        return f"{self.python_version}-ft" if self.is_free_threaded else self.python_version

    def matches(self, glob: str) -> bool:
        return any(fnmatchcase(name, glob.lower()) for name in self.names)


def expand(pythons: Sequence[str], platforms: Sequence[Platform], variant: str = "") -> list[Build]:
    unique = dict.fromkeys(pythons)
    return [Build(python, platform, variant) for platform in platforms for python in unique]


def select(matrix: Sequence[Build], globs: Sequence[str]) -> list[Build]:
    """The builds that any glob matches; with no glob, all of them."""
    for glob in globs:
        if not any(build.matches(glob) for build in matrix):
            raise UsageError(
                f"--only {glob!r} matches no build",
                f"A glob covers the whole name. The builds are {', '.join(map(str, matrix))}.",
            )
    return [build for build in matrix if not globs or any(map(build.matches, globs))]


def first_of_each_platform(builds: Sequence[Build]) -> list[Build]:
    """For work that does not depend on the Python."""
    first: dict[Build, Build] = {}
    for build in builds:
        first.setdefault(build.without_python, build)
    return list(first.values())
