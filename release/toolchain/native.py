"""This machine's own compiler, Python and CUDA, which build a wheel outside the matrix."""

import shutil
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wheelyard.bazel.native import NativeBazel
from wheelyard.core import machine, process
from wheelyard.core.errors import BuildError
from wheelyard.core.matrix import Build
from wheelyard.core.platforms import Platform
from wheelyard.release.elf.reader import Binary
from wheelyard.release.toolchain import sbom_components
from wheelyard.release.toolchain.interface import Toolchain
from wheelyard.release.wheel.sbom import Component
from wheelyard.toolchains.native import cuda, package, tools
from wheelyard.toolchains.python.packages import Installed
from wheelyard.toolchains.sources import pypi


class NativeToolchain(Toolchain):
    """The system's libraries, its libstdc++ included, stay where they are."""

    is_portable = False

    def _find_bazel(self) -> NativeBazel:
        return NativeBazel(self.distribution, self.plans[0].build, self.bazel_arguments)

    def install(self, *, for_wheels: bool, keep_for: str = "tasks") -> None:
        """Bazel and patchelf are fetched on first use, if the machine lacks them."""

    def create_venv(self, folder: Path, build: Build, packages: Sequence[str]) -> Path:
        create: process.Command = [package.base_python(), "-Im", "venv", "--without-pip", folder]
        process.output_of(create, BuildError, "cannot create a virtual environment")
        python = folder / "bin/python"
        if packages:
            install = ["install", f"--python={python}", "-r"]
            pypi.uv_pip(install, packages, BuildError, "`requires` cannot be installed")
        return python

    def python_include(self, build: Build) -> Path:
        return Path(sysconfig.get_path("include"))

    def cuda_root(self, build: Build) -> Path:
        return cuda.find().root

    def objcopy(self, platform: Platform) -> Path | None:
        found = shutil.which("objcopy")
        return Path(found) if found and self.distribution.config.strip else None

    def packages(self, build: Build) -> list[Installed]:
        return package.packages(self.distribution.config)

    def patchelf(self) -> Path:
        return tools.patchelf(self.distribution.project)

    def describe(
        self, platform: Platform, binaries: Sequence[Binary], bundled: dict[str, Mapping[str, str]]
    ) -> Iterator[Component]:
        yield from sbom_components.from_binaries(binaries, glibc=machine.glibc() or "")
        yield from sbom_components.native_cuda(binaries, self.distribution.config.has_kernels)
