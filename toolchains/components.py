"""The parts that toolchains are made of, and which of them a job needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

import msgspec

from wheelyard.core.config import Config, Cuda, Glibc
from wheelyard.core.platforms import PREBUILT_GLIBCS, Arch, Build, Platform
from wheelyard.toolchains import bazel_version

BAZELISK_VERSION = "1.28.1"

_OLDEST_HOST_GLIBC = "2.28"


class Kind(StrEnum):
    """Decides how a component is fetched and prepared."""

    GCC = "gcc"
    SYSROOT = "sysroot"
    PATCHED_SYSROOT = "patched-sysroot"
    BUILT_SYSROOT = "built-sysroot"
    GLIBC_SOURCE = "glibc-source"
    GLIBC_TOOLS = "glibc-tools"
    PYTHON = "python"
    CUDA = "cuda"
    CROSS_CUDART = "cudart"
    QEMU = "qemu"
    PATCHELF = "patchelf"
    BAZEL = "bazel"
    BAZELISK = "bazelisk"


@dataclass(frozen=True)
class Component:
    """One folder of the store: packages that are locked together, or a glibc of the config."""

    kind: Kind
    variant: str
    arch: Arch
    """The architecture of its packages."""
    specs: tuple[str, ...] = ()
    """What to lock. A glibc of the config has none."""
    glibc: str = _OLDEST_HOST_GLIBC
    without: tuple[str, ...] = ()
    """Name prefixes of dependencies that are never used, or that another component holds."""
    settings: Glibc = field(default_factory=Glibc)
    made_from: tuple["Component", ...] = ()

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.variant}" if self.variant else str(self.kind)

    @property
    def subdir(self) -> str:
        return self.arch.spelled.conda


def with_ingredients(components: Iterable[Component]) -> list[Component]:
    """Each of them once, after all that it is made from."""
    found = (one for whole in components for one in (*with_ingredients(whole.made_from), whole))
    return list(dict.fromkeys(found))


_SYSROOT_PACKAGES = ("sysroot_", "kernel-headers_", "tzdata")

# glibc before 2.38 loops for ever under make 4.4.
_GLIBC_TOOLS = (
    "make 4.3.*",
    "python 3.12.*",
    *("bash", "bison", "coreutils", "diffutils", "findutils", "gawk", "grep", "gzip", "m4", "sed"),
)


@dataclass(frozen=True)
class Components:
    """The components of one config on one host."""

    config: Config
    host: Arch

    def gcc(self, arch: Arch) -> Component:
        version, subdir = self.config.gcc, arch.spelled.conda
        # Solving with the oldest sysroot rules out a libstdc++ that needs a newer one.
        specs = (f"gxx_impl_{subdir} {version}.*", f"sysroot_{subdir} 2.17.*")
        return Component(Kind.GCC, f"{version}-{arch}", self.host, specs, without=_SYSROOT_PACKAGES)

    def sysroot(self, platform: Platform) -> Component:
        """What a platform is compiled against."""
        settings = self.config.glibc_of(platform)
        if settings.source:
            return self._built_sysroot(platform, settings)
        stock = self._prebuilt_sysroot(platform)
        if not settings.patches:
            return stock
        kind = Kind.PATCHED_SYSROOT
        return Component(kind, str(platform), platform.arch, settings=settings, made_from=(stock,))

    def stock_sysroot(self, platform: Platform, needed_glibc: str) -> Component:
        """An unpatched glibc no newer than the tag, built only if no prebuilt one will do."""
        if platform == platform.prebuilt or needed_glibc <= platform.prebuilt.glibc:
            return self._prebuilt_sysroot(platform.prebuilt)
        unpatched = msgspec.structs.replace(self.config.glibc_of(platform), patches=())
        return self._built_sysroot(platform, unpatched, "-stock")

    def newer_sysroots(self, platform: Platform) -> dict[Platform, Component]:
        """For Python packages that have no wheel for the platform's own glibc."""
        newer = (Platform(one, platform.arch) for one in PREBUILT_GLIBCS if one > platform.glibc)
        return {one: self._prebuilt_sysroot(one) for one in newer}

    def _prebuilt_sysroot(self, platform: Platform) -> Component:
        specs = (f"sysroot_{platform.arch.spelled.conda} {platform.glibc}.*",)
        return Component(
            Kind.SYSROOT, str(platform), self.host, specs, platform.glibc, without=("tzdata",)
        )

    def _built_sysroot(self, platform: Platform, settings: Glibc, suffix: str = "") -> Component:
        tarball = Glibc(source=settings.source, sha256=settings.sha256)
        made_from = (
            Component(Kind.GLIBC_SOURCE, platform.glibc, self.host, settings=tarball),
            Component(Kind.GLIBC_TOOLS, "", self.host, _GLIBC_TOOLS, without=("ld_impl_",)),
            self.gcc(platform.arch),
            self._prebuilt_sysroot(platform.prebuilt),  # For its kernel headers.
            self.gcc(self.host),
            self._prebuilt_sysroot(self.host_platform),
        )
        return Component(
            Kind.BUILT_SYSROOT,
            f"{platform}{suffix}",
            platform.arch,
            glibc=platform.glibc,
            settings=settings,
            made_from=made_from,
        )

    def python(self, build: Build) -> Component:
        # libstdc++ is for wheels, a project's dependencies among them, that expect the system's.
        abi = f"python_abi * *_{build.python_tag}"
        specs = (f"python {build.python_version}.*", abi, "libstdcxx")
        platform = build.platform.prebuilt
        variant = f"{build.python}-{platform}"
        unused = ("ld_impl_", "python_abi")
        return Component(Kind.PYTHON, variant, platform.arch, specs, platform.glibc, unused)

    def cuda(self, cuda: Cuda) -> Component:
        specs = (
            f"cuda-version {cuda.version}.*",
            f"cuda-nvcc-dev_{self.host.spelled.conda}",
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
            return self.patchelf
        specs = (f"qemu-execve-{arch}",)
        return Component(Kind.QEMU, arch, self.host, specs, without=_SYSROOT_PACKAGES)

    @property
    def patchelf(self) -> Component:
        return Component(Kind.PATCHELF, "", self.host, ("patchelf",))

    def bazel(self, version: str = bazel_version.DEFAULT) -> Component:
        """The sysroot is there for its `localedef`. Java builds fetch their own jar tools."""
        specs = (
            str(bazel_version.conda_spec(version)),
            f"sysroot_{self.host.spelled.conda} 2.17.*",
        )
        unused = ("kernel-headers_", "ijar", "singlejar")
        return Component(Kind.BAZEL, version, self.host, specs, without=unused)

    @property
    def bazelisk(self) -> Component:
        """Its makers publish it on npm, so its conda packages are only there to fetch it."""
        return Component(Kind.BAZELISK, BAZELISK_VERSION, self.host, ("nodejs",))

    @property
    def host_platform(self) -> Platform:
        """The platform for the tools, such as code generators, that a build compiles and runs."""
        platforms = sorted(self.config.target_platforms)
        native = [platform for platform in platforms if platform.arch == self.host]
        return native[0].prebuilt if native else Platform("2.17", self.host)

    @property
    def host_compiler(self) -> list[Component]:
        """Tools run on this machine's stock glibc, which may be older than a built one."""
        if self.config.uses_project_compiler:
            return []
        platform = self.host_platform
        is_built = bool(self.config.glibc_of(platform).source)
        sysroot = self._prebuilt_sysroot(platform) if is_built else self.sysroot(platform)
        return [self.gcc(self.host), sysroot]

    def compiler(self, platform: Platform) -> list[Component]:
        if self.config.uses_project_compiler:
            return []
        return [self.gcc(platform.arch), self.sysroot(platform)]

    def to_compile(self, build: Build) -> list[Component]:
        platform = build.platform
        return [*self.compiler(platform), self.python(build), *self.to_compile_cuda(platform.arch)]

    def to_compile_cuda(self, arch: Arch) -> list[Component]:
        """The toolkit, then the runtime. With its own compiler a project brings its runtime too."""
        if (cuda := self.config.cuda) is None:
            return []
        return [
            self.cuda(cuda),
            self.cudart(cuda, self.host if self.config.uses_project_compiler else arch),
        ]

    def to_emulate(self, platform: Platform) -> list[Component]:
        """For Bazel's tests."""
        is_foreign = platform.arch != self.host
        return [self.runner(platform.arch), self.sysroot(platform)] * is_foreign

    def to_strip(self, platform: Platform) -> list[Component]:
        """The compiler, for its objcopy."""
        return [self.gcc(platform.arch)] * self.config.strip

    def to_run(self, build: Build) -> list[Component]:
        sysroot = self._prebuilt_sysroot(build.platform.prebuilt)
        return [sysroot, self.python(build), self.runner(build.platform.arch)]

    def everything(self) -> list[Component]:
        """All that any task could ask for."""
        needed = [self.bazel(), self.bazelisk, *self.host_compiler]
        for build in self.config.matrix:
            needed += self.to_compile(build) + self.to_run(build)
            needed += self.to_strip(build.platform) + self.to_emulate(build.platform)
            needed.append(self.stock_sysroot(build.platform, build.platform.glibc))
        return with_ingredients(needed)


def tools_build(parts: Components, build: Build) -> Build:
    """The same Python for this machine, on which a build's own tools run."""
    return build if build.platform.arch == parts.host else Build(build.python, parts.host_platform)


def of_project(config: Config, host: Arch, *, with_extras: bool) -> list[Component]:
    """All that any of its distributions could ask for."""
    each = [Components(distribution, host) for distribution in config.distributions.values()]
    found = (one for parts in each for one in parts.everything() + _extras(parts) * with_extras)
    return list(dict.fromkeys(found))


def _extras(parts: Components) -> list[Component]:
    """What a lock file may lack, because it is older than their use."""
    platforms = parts.config.target_platforms
    newer = (one for platform in platforms for one in parts.newer_sysroots(platform).values())
    for_tools = (parts.python(tools_build(parts, build)) for build in parts.config.matrix)
    return [parts.patchelf, *newer, *for_tools]
