"""The parts that toolchains are made of, and which of them a job needs."""

from dataclasses import dataclass
from enum import StrEnum

from wheelyard.core.config import Config, Cuda
from wheelyard.core.platforms import Arch, Build, Platform

BAZEL_VERSION = "7.7.1"
BAZELISK_VERSION = "1.28.1"

_SUBDIRS = {Arch.X86_64: "linux-64", Arch.AARCH64: "linux-aarch64"}
_OLDEST_HOST_GLIBC = "2.28"


class Kind(StrEnum):
    """Decides how a component is fetched and prepared."""

    GCC = "gcc"
    SYSROOT = "sysroot"
    PYTHON = "python"
    CUDA = "cuda"
    CROSS_CUDART = "cudart"
    QEMU = "qemu"
    PATCHELF = "patchelf"
    BAZEL = "bazel"
    BAZELISK = "bazelisk"


@dataclass(frozen=True)
class Component:
    """Packages that are locked together and installed into one folder."""

    kind: Kind
    variant: str
    arch: Arch
    """The architecture of its packages."""
    specs: tuple[str, ...]
    glibc: str = _OLDEST_HOST_GLIBC
    without: tuple[str, ...] = ()
    """Name prefixes of dependencies that are never used, or that another component holds."""

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.variant}" if self.variant else str(self.kind)

    @property
    def subdir(self) -> str:
        return _SUBDIRS[self.arch]


_SYSROOT_PACKAGES = ("sysroot_", "kernel-headers_", "tzdata")


@dataclass(frozen=True)
class Components:
    """The components of one config on one host."""

    config: Config
    host: Arch

    def gcc(self, arch: Arch) -> Component:
        version, subdir = self.config.gcc, _SUBDIRS[arch]
        # Solving with the oldest sysroot rules out a libstdc++ that needs a newer one.
        specs = (f"gxx_impl_{subdir} {version}.*", f"sysroot_{subdir} 2.17.*")
        return Component(Kind.GCC, f"{version}-{arch}", self.host, specs, without=_SYSROOT_PACKAGES)

    def sysroot(self, platform: Platform) -> Component:
        specs = (f"sysroot_{_SUBDIRS[platform.arch]} {platform.glibc}.*",)
        return Component(
            Kind.SYSROOT, str(platform), self.host, specs, platform.glibc, without=("tzdata",)
        )

    def python(self, build: Build) -> Component:
        # libstdc++ is for wheels, a project's dependencies among them, that expect the system's.
        specs = (f"python {build.python}.*", f"python_abi * *_{build.python_tag}", "libstdcxx")
        platform = build.platform
        variant = f"{build.python}-{platform}"
        unused = ("ld_impl_", "python_abi")
        return Component(Kind.PYTHON, variant, platform.arch, specs, platform.glibc, unused)

    def cuda(self, cuda: Cuda) -> Component:
        specs = (
            f"cuda-version {cuda.version}.*",
            f"cuda-nvcc-dev_{_SUBDIRS[self.host]}",
            "cuda-nvcc-tools",
            "cuda-nvvm-impl",
            "cuda-cudart-dev",
            "cuda-cudart-static",
            "cuda-cuobjdump",
        )
        return Component(Kind.CUDA, cuda.version, self.host, specs)

    def cudart(self, cuda: Cuda, arch: Arch) -> Component:
        """The component that holds the CUDA runtime for `arch`."""
        if arch == self.host:
            return self.cuda(cuda)
        name = "nvidia-cuda-runtime" + ("-cu12" if cuda.version.startswith("12.") else "")
        return Component(Kind.CROSS_CUDART, f"{cuda.version}-{arch}", arch, (name,))

    def runner(self, arch: Arch) -> Component:
        """What starts a program of `arch` on another glibc than the host's."""
        if arch == self.host:
            return Component(Kind.PATCHELF, "", self.host, ("patchelf",))
        specs = (f"qemu-execve-{arch}",)
        return Component(Kind.QEMU, arch, self.host, specs, without=_SYSROOT_PACKAGES)

    @property
    def bazel(self) -> Component:
        """The sysroot is there for its `localedef`."""
        specs = (f"bazel =={BAZEL_VERSION}", f"sysroot_{_SUBDIRS[self.host]} 2.17.*")
        return Component(Kind.BAZEL, BAZEL_VERSION, self.host, specs, without=("kernel-headers_",))

    @property
    def bazelisk(self) -> Component:
        """Its makers publish it on npm, so its conda packages are only there to fetch it."""
        return Component(Kind.BAZELISK, BAZELISK_VERSION, self.host, ("nodejs",))

    @property
    def host_platform(self) -> Platform:
        """The platform for the tools, such as code generators, that a build compiles and runs."""
        platforms = sorted(self.config.target_platforms)
        native = [platform for platform in platforms if platform.arch == self.host]
        return native[0] if native else Platform("2.17", self.host)

    def compiler(self, platform: Platform) -> list[Component]:
        return [self.gcc(platform.arch), self.sysroot(platform)]

    def to_compile(self, build: Build) -> list[Component]:
        needed = [*self.compiler(build.platform), self.python(build)]
        if cuda := self.config.cuda:
            needed += [self.cuda(cuda), self.cudart(cuda, build.platform.arch)]
        return needed

    def to_run(self, build: Build) -> list[Component]:
        return [self.sysroot(build.platform), self.python(build), self.runner(build.platform.arch)]

    def to_lock(self) -> list[Component]:
        needed = [self.bazel, self.bazelisk, *self.compiler(self.host_platform)]
        for build in self.config.matrix:
            needed += self.to_compile(build) + self.to_run(build)
        return list(dict.fromkeys(needed))
