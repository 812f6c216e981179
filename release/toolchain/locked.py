"""The locked toolchains, which build the wheels of the matrix."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel.locked import Bazel
from wheelyard.core import nvidia
from wheelyard.core.errors import UsageError
from wheelyard.core.matrix import Build
from wheelyard.core.plans import Plan, needed_for
from wheelyard.core.platforms import Platform, host_arch
from wheelyard.core.project import Distribution, Project
from wheelyard.release.elf.reader import Binary
from wheelyard.release.toolchain import sbom_components
from wheelyard.release.toolchain.interface import Toolchain
from wheelyard.release.wheel.sbom import Component
from wheelyard.toolchains.cuda import root as cuda_root
from wheelyard.toolchains.cxx import for_commands
from wheelyard.toolchains.cxx.runtime import Linker
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.package.bazel_package import PACKAGE
from wheelyard.toolchains.python import requirements, venv
from wheelyard.toolchains.python.packages import Installed


class LockedToolchain(Toolchain):
    """Every tool comes from the store."""

    is_portable = True
    bazel: Bazel

    @cached_property
    def tools(self) -> LockedTools:
        return LockedTools(self.distribution)

    def _find_bazel(self) -> Bazel:
        builds = [plan.build for plan in self.plans]
        return Bazel(self.distribution, self.tools, builds, self.bazel_arguments)

    def install(self, *, for_wheels: bool, keep_for: str = "tasks") -> None:
        config, parts = self.distribution.config, self.tools.components
        needed = self.bazel.needs()
        runs_commands = bool(config.command or config.before_build)
        if runs_commands or config.py_test_requires or "python" in config.placeholders:
            needed += [part for plan in self.plans for part in parts.to_run(plan.build)]
        if runs_commands:  # A command cannot be restarted when its Bazel turns out to need this.
            needed += parts.host_compiler
        for plan in self.plans if for_wheels else ():
            needed += [parts.patchelf, *parts.to_strip(plan.build.platform)]
            needed += [part for build in plan.builds for part in parts.to_run(build)]
        self.tools.install(needed, keep_for)

    def create_venv(self, folder: Path, build: Build, packages: Sequence[str]) -> Path:
        pins = requirements.resolve(self.tools, build, packages, "the packages in `requires`")
        sysroot = pins.newer_sysroot(self.tools, build)
        python = venv.create(folder, build, self.tools, sysroot, for_building=True)
        if pins.lines:
            requirements.install(python, pins, f"`requires` cannot be installed for {build}")
            venv.precompile(folder, build, self.tools)
        return python

    def python_include(self, build: Build) -> Path:
        prefix = self.tools.folder(self.tools.components.python(build))
        return prefix / f"include/python{build.python}"

    def cuda_root(self, build: Build) -> Path:
        return cuda_root.of(self.tools, build.platform.arch)

    def objcopy(self, platform: Platform) -> Path | None:
        folders = map(self.tools.folder, self.tools.components.to_strip(platform))
        return next((gcc / f"bin/{platform.arch.triple}-objcopy" for gcc in folders), None)

    def patchelf(self) -> Path:
        return self.tools.folder(self.tools.components.patchelf) / "bin/patchelf"

    def describe(
        self, platform: Platform, binaries: Sequence[Binary], bundled: dict[str, Mapping[str, str]]
    ) -> Iterator[Component]:
        if self.distribution.config.uses_project_compiler:
            yield from sbom_components.from_binaries(binaries, glibc="")
        elif binaries:
            yield from sbom_components.locked_compiler(self.tools, platform, binaries, bundled)
        yield from sbom_components.locked_cuda(self.tools, platform, binaries)

    def packages(self, build: Build) -> list[Installed]:
        return self.tools.packages(build)

    def digest(self, build: Build) -> str:
        return self.bazel.toolchain_digest(build)

    def write_compiler(self, folder: Path, platform: Platform) -> dict[str, str]:
        if self.distribution.config.uses_project_compiler:
            return {}
        package, root = self.bazel.settings().package_path / PACKAGE, self.distribution.project.root
        return for_commands.write(folder, package, self.tools, platform, root)

    def cuobjdump(self) -> Path | None:
        config = self.distribution.config
        if not (config.cuda and config.has_kernels):
            return None
        return self.tools.folder(self.tools.components.cuda(config.cuda)) / "bin/cuobjdump"

    def linker(self, platform: Platform) -> Linker | None:
        if self.distribution.config.uses_project_compiler:
            return None
        runtime = self.tools.components.cxx_runtime(platform)
        gcc, sysroot, *_ = map(self.tools.folder, runtime.made_from)
        return Linker(platform.arch, gcc, sysroot, self.tools.folder(runtime))

    def library_folders(self, platform: Platform) -> dict[str, Path]:
        components = self.tools.components.shared_libraries(platform)
        return {one.kind: self.tools.folder(one) / "lib" for one in components}

    def requirements(self, platform: Platform) -> list[str]:
        """At least the version that it was compiled against, with the same soname.

        torch pins these packages itself, so beside it any version with that soname will do.
        """
        config = self.distribution.config
        if not (config.cuda and config.has_kernels):
            return []
        components = self.tools.components.cuda_libraries(platform)
        locked = {pin.name: pin.version for one in components for pin in self.tools.pins[one.name]}
        names = (
            nvidia.LINKABLE[one].on_pypi(config.cuda.version)
            for one in config.cuda.library_versions
        )
        versions = {name: Version(locked[name]) for name in names}
        is_pinned = any(one.name == "torch" for one in config.against)
        return [
            f"{name}>={version.major if is_pinned else version},<{version.major + 1}"
            for name, version in versions.items()
        ]


def for_builds(
    project: Project,
    builds: Sequence[Build],
    bazel_arguments: Sequence[str] = (),
    instrument: str = "",
) -> list[LockedToolchain]:
    """One for each distribution that has a wheel for any of the builds."""
    return [
        _instrumented(one, plans, bazel_arguments, instrument)
        if instrument
        else LockedToolchain(one, plans, bazel_arguments)
        for one in project.distributions
        if (plans := needed_for(one.config.plans, builds))
    ]


def _instrumented(
    distribution: Distribution, plans: Sequence[Plan], arguments: Sequence[str], name: str
) -> LockedToolchain:
    if distribution.config.uses_project_compiler:
        advice = "Pass your compiler's own flags after `--`."
        raise UsageError('sanitizers and coverage cannot be used with compiler = "project"', advice)
    native = [
        replace(plan, builds=tuple(one for one in plan.builds if one.platform.arch == host_arch()))
        for plan in plans
    ]
    own = replace(distribution, config=distribution.config.instrumented(name))
    return LockedToolchain(own, [replace(one, build=one.builds[0]) for one in native], arguments)
