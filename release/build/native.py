"""Build a wheel outside the matrix, with this machine's compiler, Python and CUDA."""

import functools
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from wheelyard.bazel.native import NativeBazel
from wheelyard.bazel.runner import Runner
from wheelyard.core import process
from wheelyard.core.errors import BuildError
from wheelyard.core.platforms import Build
from wheelyard.release.build.base import BaseBuilder
from wheelyard.release.job import NativeJob
from wheelyard.toolchains import native_cuda, native_package


class NativeBuilder(BaseBuilder):
    """Builds one distribution for the running Python."""

    def __init__(self, job: NativeJob, bazel_arguments: Sequence[str]) -> None:
        super().__init__(job.distribution)
        self._job, self._arguments = job, bazel_arguments

    @functools.cached_property
    def bazel(self) -> Runner:  # type: ignore[override]
        """Found on first use, since a wheel of source files needs none."""
        return NativeBazel(self.distribution, self._job.plan.build, self._arguments)

    def _python_include(self, build: Build) -> Path:
        return Path(sysconfig.get_path("include"))

    def _cuda_root(self, build: Build) -> Path:
        return native_cuda.find().root

    def _create_venv(self, folder: Path, build: Build, packages: tuple[str, ...]) -> Path:
        from wheelyard.toolchains import pypi

        create: process.Command = [native_package.base_python(), "-Im", "venv", "--without-pip"]
        process.output_of([*create, folder], BuildError, "cannot create a virtual environment")
        python = folder / "bin/python"
        if packages:
            install = ["install", f"--python={python}", "-r"]
            pypi.uv_pip(install, packages, BuildError, "`requires` cannot be installed")
        return python
