"""The packages of `build-against`: lock and install their wheels, and find their parts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelyard.core import frameworks
from wheelyard.core.config import KEY, DistributionConfig
from wheelyard.core.errors import ConfigError, ToolchainError
from wheelyard.core.frameworks import Entry
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.cxx import interface_library
from wheelyard.toolchains.lock.lockfile import Pin
from wheelyard.toolchains.sources import pypi

_UNUSED = re.compile(r".*\.(py|pyi|pyc|a)|BUILD(\.bazel)?|.*\.(cpython-[^.]+|abi3)\.so")
_OPENMP = "libgomp.so.1"


@dataclass(frozen=True)
class Installed:
    """One package, in a folder that is laid out as site-packages."""

    entry: Entry
    version: Version
    folder: Path
    pin: Pin | None = None

    def find(self, globs: Iterable[str]) -> list[str]:
        found = (path for glob in globs for path in sorted(self.folder.glob(glob)))
        return [path.relative_to(self.folder).as_posix() for path in found]

    def linked(self, *, with_cuda: bool) -> list[str]:
        framework = self.entry.framework
        for glob in (one for one in framework.libraries if not self.find([one])):
            problem = f"{self.entry.name} {self.version} has no {glob}"
            raise ConfigError(f"{KEY}.build-against.{self.entry.name}", problem)
        return self.find(framework.libraries + (framework.cuda_libraries if with_cuda else ()))

    @property
    def libraries(self) -> dict[str, str]:
        """Globs of the libraries that a wheel gets from it, and their folders. OpenMP is one."""
        framework, found = self.entry.framework, dict[str, str]()
        for path in map(Path, (*framework.libraries, *framework.cuda_libraries)):
            names = [f"{path.name.partition('.so')[0]}.so*", *framework.never_bundled]
            names += [_OPENMP] if (self.folder / path.with_name(_OPENMP)).exists() else []
            found |= dict.fromkeys(names, path.parent.as_posix())
        return found

    @property
    def requirement(self) -> str | None:
        allowed = self.entry.allowed(self.version)
        return allowed and self.entry.name + allowed

    @property
    def licenses(self) -> list[Path]:
        info = f"{self.entry.name.replace('-', '_')}-*.dist-info"
        found = (
            *self.folder.glob(f"{info}/licenses/LICENSE*"),
            *self.folder.glob(f"{info}/LICENSE*"),
        )
        return sorted(found)


def lock(component: Component) -> list[Pin]:
    """Pin its wheel, and those of the dependencies whose headers it includes."""
    name = canonicalize_name(Requirement(component.specs[0]).name)
    wanted = frameworks.KNOWN[name].headers_from if name in frameworks.KNOWN else ""
    try:
        pins = pypi.solve(component, component.specs, *([] if wanted else ["--no-deps"]))
    except ToolchainError as error:
        error.advice = f"If it has no wheel for that build, list the build in {KEY}.exclude-builds."
        raise
    return [pin for pin in pins if pin.name == name or re.fullmatch(wanted, pin.name)]


def install(component: Component, pins: Sequence[Pin], folder: Path) -> None:
    pypi.install(component, pins, folder)
    for path in [one for one in folder.rglob("*") if not one.is_dir()]:
        is_library = bool(re.fullmatch(r"lib.*\.so(\.\d+)*", path.name))
        if _UNUSED.fullmatch(path.name) or (is_library and folder / "nvidia" in path.parents):
            path.unlink()
        elif is_library:
            interface_library.write(path, path.with_name(path.name + interface_library.SUFFIX))


def require_fit(config: DistributionConfig, entry: Entry, pins: Sequence[Pin]) -> None:
    """Check what only the lock file tells: the version, and the CUDA of that build."""
    version = next(Version(pin.version) for pin in pins if pin.name == entry.name)
    key, where = f"{KEY}.build-against.{entry.name}", f" of {config.variant}" * bool(config.variant)
    if entry.name == "torch" and version < frameworks.OLDEST_TORCH:
        advice = f"Build against {frameworks.OLDEST_TORCH} or later."
        raise ConfigError(key, f"torch {version} has the C++ ABI from before C++11", advice)
    if entry.settings.stable_abi and Version(entry.settings.stable_abi) > version:
        raise ConfigError(f"{key}.stable-abi", f"is newer than torch {version}", "Lower it.")
    theirs = [Version(pin.version).major for pin in pins if pin.name.startswith("nvidia-cublas")]
    if config.cuda and theirs and theirs[0] != Version(config.cuda.version).major:
        raise ConfigError(
            key,
            f"{entry.name} {version} is for CUDA {theirs[0]}, and the cuda.version{where} is "
            f"{config.cuda.version}",
            f"Give it the `index` of a build for that CUDA, or use {KEY}.exclude-builds.",
        )
