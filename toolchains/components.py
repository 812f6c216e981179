"""Which components a config has, and which of them each job needs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec

from wheelyard.core import files, instruments, nvidia
from wheelyard.core.config import DistributionConfig
from wheelyard.core.config_tables import Cuda, Glibc
from wheelyard.core.frameworks import Entry
from wheelyard.core.matrix import Build
from wheelyard.core.platforms import PREBUILT_GLIBCS, SYSTEM_LIBSTDCXX_FROM, Arch, Platform
from wheelyard.core.project import Project
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.component import Component

BAZELISK_VERSION = "1.28.1"


def _with_inputs(components: Iterable[Component]) -> list[Component]:
    """List each component once, after the components that it is made from."""
    found = []
    for component in components:
        found += [*_with_inputs(component.made_from), component]
    return list(dict.fromkeys(found))


_SYSROOT_PACKAGES = ("sysroot_", "kernel-headers_", "tzdata")

# glibc before 2.38 loops for ever under make 4.4.
_GLIBC_TOOLS = (
    "make 4.3.*",
    "python 3.12.*",
    *("bash", "bison", "coreutils", "diffutils", "findutils", "gawk", "grep", "gzip", "m4", "sed"),
)


@dataclass(frozen=True)
class Components:  # pylint: disable=too-many-public-methods  # One for each kind and each job.
    """The components of one config on one host."""

    config: DistributionConfig
    host: Arch

    def gcc(self, arch: Arch) -> Component:
        version, subdir = self.config.gcc, arch.spelled.conda
        # Solving with the oldest sysroot rules out a libstdc++ that needs a newer one.
        specs = (f"gxx_impl_{subdir} {version}.*", f"sysroot_{subdir} 2.17.*")
        return Component("gcc", f"{version}-{arch}", self.host, specs, exclude=_SYSROOT_PACKAGES)

    def _clang(self) -> list[Component]:
        """One Clang serves every architecture. It uses GCC's libstdc++ and start files."""
        if (version := self.config.clang_version) is None:
            return []
        names = (f"clang-{version.partition('.')[0]}", "lld", "llvm-tools")
        specs = tuple(f"{name} {version}.*" for name in names)
        unused = (*_SYSROOT_PACKAGES, "binutils", "compiler-rt", "ld_impl_", "libgcc-devel")
        return [Component("clang", version, self.host, specs, exclude=unused)]

    def cxx_runtime(self, platform: Platform) -> Component:
        """The libraries that the compiler adds to a link: libstdc++, OpenMP and so on."""
        platform, mode = platform.prebuilt, str(self.config.cxx_runtime)
        if self.config.instrument in instruments.SANITIZERS:
            mode = "sanitized"
        if mode == "system" and platform.glibc < SYSTEM_LIBSTDCXX_FROM:
            mode = "static"  # Only build tools can have such a platform.
        made_from = [self.gcc(platform.arch), self._prebuilt_sysroot(platform)]
        if version := self.config.clang_version:
            variant, specs = f"{version}-{platform}", (f"llvm-openmp {version}.*",)
            made_from.append(
                Component("llvm-openmp", variant, platform.arch, specs, platform.glibc)
            )
        return Component(
            "cxx-runtime",
            f"{mode}-{platform}",
            platform.arch,
            glibc=platform.glibc,
            made_from=tuple(made_from),
        )

    def sysroot(self, platform: Platform) -> Component:
        """The sysroot to compile against: prebuilt, patched, or built from source."""
        settings = self.config.glibc_of(platform)
        if settings.source:
            return self._built_sysroot(platform, settings)
        stock = self._prebuilt_sysroot(platform)
        if not settings.patches:
            return stock
        kind, variant = "patched-sysroot", str(platform)
        return Component(kind, variant, platform.arch, glibc_config=settings, made_from=(stock,))

    def stock_sysroot(self, platform: Platform, needed_glibc: str) -> Component:
        """An unpatched glibc no newer than the tag, built only if no prebuilt one is new enough."""
        if platform == platform.prebuilt or needed_glibc <= platform.prebuilt.glibc:
            return self._prebuilt_sysroot(platform.prebuilt)
        unpatched = msgspec.structs.replace(self.config.glibc_of(platform), patches=())
        return self._built_sysroot(platform, unpatched, "-stock")

    def newer_sysroots(self, platform: Platform) -> dict[Platform, Component]:
        """Fallbacks for Python dependencies that have no wheel for the platform's own glibc."""
        newer = (Platform(one, platform.arch) for one in PREBUILT_GLIBCS if one > platform.glibc)
        return {one: self._prebuilt_sysroot(one) for one in newer}

    def _prebuilt_sysroot(self, platform: Platform) -> Component:
        specs = (f"sysroot_{platform.arch.spelled.conda} {platform.glibc}.*",)
        return Component(
            "sysroot", str(platform), self.host, specs, platform.glibc, exclude=("tzdata",)
        )

    def _built_sysroot(self, platform: Platform, settings: Glibc, suffix: str = "") -> Component:
        tarball = Glibc(source=settings.source, sha256=settings.sha256)
        made_from = (
            Component("glibc-source", platform.glibc, self.host, glibc_config=tarball),
            Component("glibc-tools", "", self.host, _GLIBC_TOOLS, exclude=("ld_impl_",)),
            self.gcc(platform.arch),
            self._prebuilt_sysroot(platform.prebuilt),  # For its kernel headers.
            self.gcc(self.host),
            self._prebuilt_sysroot(self.host_platform),
        )
        return Component(
            "built-sysroot",
            f"{platform}{suffix}",
            platform.arch,
            glibc=platform.glibc,
            glibc_config=settings,
            made_from=made_from,
        )

    def python(self, build: Build) -> Component:
        # Wheels, including a project's dependencies, may expect a system libstdc++.
        abi = f"python_abi * *_{build.python_tag}"
        specs = (f"python {build.python_version}.*", abi, "libstdcxx")
        platform = build.platform.prebuilt
        variant = f"{build.python}-{platform}"
        unused = ("ld_impl_", "python_abi")
        return Component("python", variant, platform.arch, specs, platform.glibc, unused)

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
        return Component("cuda", cuda.version, self.host, specs)

    def cuda_sanitizer(self, cuda: Cuda) -> Component:
        specs = (f"cuda-version {cuda.version}.*", "cuda-sanitizer-api")
        return Component("cuda-sanitizer", cuda.version, self.host, specs)

    def cudart(self, cuda: Cuda, arch: Arch) -> Component:
        """The component that provides the CUDA runtime for `arch`."""
        if arch == self.host:
            return self.cuda(cuda)
        name = "nvidia-cuda-runtime" + ("-cu12" if cuda.version.startswith("12.") else "")
        return Component("cudart", f"{cuda.version}-{arch}", arch, (name,))

    def cuda_libraries(self, platform: Platform) -> list[Component]:
        """All of `cuda.libraries` are one component, so that their versions agree."""
        if not (cuda := self.config.cuda) or not cuda.libraries:
            return []
        platform, specs = platform.prebuilt, nvidia.specs(cuda.library_versions, cuda.version)
        wanted = (name + version for name, version in cuda.library_versions.items())
        variant = "-".join([cuda.version, *wanted, str(platform)])
        return [Component("cuda-libraries", variant, platform.arch, specs, platform.glibc)]

    def package(self, entry: Entry, build: Build) -> Component:
        """A package of `build-against`. Its name has a digest of the index, never the URL."""
        platform = build.platform.prebuilt
        if not entry.framework.libraries:  # Headers work with any glibc.
            platform = Platform(PREBUILT_GLIBCS[-1], platform.arch)
        spec, index = f"{entry.name}{entry.range}", entry.settings.index
        parts = [spec, *([files.digest(index)[:8]] if index else []), build.python, str(platform)]
        named = Component("package", "-".join(parts), platform.arch, (spec,), platform.glibc)
        return replace(named, python=build.python, index=index)

    def packages(self, build: Build) -> list[Component]:
        """A wheel for several Pythons is built against the oldest one's."""
        plan = next((plan for plan in self.config.plans if build in plan.builds), None)
        return [self.package(one, plan.build if plan else build) for one in self.config.against]

    def runner(self, arch: Arch) -> Component:
        """patchelf or qemu, whichever runs a program for `arch` on a sysroot's glibc."""
        if arch == self.host:
            return self.patchelf
        specs = (f"qemu-execve-{arch}",)
        return Component("qemu", arch, self.host, specs, exclude=_SYSROOT_PACKAGES)

    @property
    def patchelf(self) -> Component:
        return Component("patchelf", "", self.host, ("patchelf",))

    def bazel(self, version: str = bazel_version.DEFAULT) -> Component:
        """Includes a sysroot for its `localedef`. Java builds fetch their own jar tools."""
        sysroot = f"sysroot_{self.host.spelled.conda} 2.17.*"
        specs = (str(bazel_version.conda_spec(version)), sysroot)
        unused = ("kernel-headers_", "ijar", "singlejar")
        return Component("bazel", version, self.host, specs, exclude=unused)

    @property
    def bazelisk(self) -> Component:
        """bazelisk comes from npm. The conda spec is only for the Node.js that downloads it."""
        return Component("bazelisk", BAZELISK_VERSION, self.host, ("nodejs",))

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
        plain = replace(self, config=msgspec.structs.replace(self.config, instrument=""))
        return [self.gcc(self.host), sysroot, plain.cxx_runtime(platform), *self._clang()]

    def compiler(self, platform: Platform) -> list[Component]:
        if self.config.uses_project_compiler:
            return []
        gcc, runtime = self.gcc(platform.arch), self.cxx_runtime(platform)
        return [gcc, self.sysroot(platform), runtime, *self._clang()]

    def to_compile(self, build: Build) -> list[Component]:
        platform = build.platform
        cuda = [*self.to_compile_cuda(platform.arch), *self.cuda_libraries(platform)]
        return [*self.compiler(platform), self.python(build), *cuda, *self.packages(build)]

    def shared_libraries(self, platform: Platform) -> list[Component]:
        """The components whose `lib/` a built binary needs until it is repaired."""
        runtime = [] if self.config.uses_project_compiler else [self.cxx_runtime(platform)]
        return [*runtime, *self.cuda_libraries(platform)]

    def to_compile_cuda(self, arch: Arch) -> list[Component]:
        """The toolkit and the runtime. A project with its own compiler needs no cross runtime."""
        if (cuda := self.config.cuda) is None:
            return []
        runtime_arch = self.host if self.config.uses_project_compiler else arch
        return [self.cuda(cuda), self.cudart(cuda, runtime_arch)]

    def to_emulate(self, platform: Platform) -> list[Component]:
        """qemu and the sysroot, for Bazel's tests on another architecture."""
        if platform.arch == self.host:
            return []
        return [self.runner(platform.arch), self.sysroot(platform), *self.exec_hook(platform)]

    def exec_hook(self, platform: Platform) -> list[Component]:
        """It lets a test under qemu, and its shells, start the target's programs."""
        if platform.arch == self.host:
            return []
        native = self.gcc(self.host), self._prebuilt_sysroot(self.host_platform)
        made_from = (*native, self.gcc(platform.arch), self._prebuilt_sysroot(platform.prebuilt))
        return [Component("exec-hook", str(platform.prebuilt), platform.arch, made_from=made_from)]

    def to_strip(self, platform: Platform) -> list[Component]:
        """The compiler, for its objcopy."""
        return [self.gcc(platform.arch)] if self.config.strip else []

    def to_run(self, build: Build) -> list[Component]:
        sysroot = self._prebuilt_sysroot(build.platform.prebuilt)
        runner, hook = self.runner(build.platform.arch), self.exec_hook(build.platform)
        sanitizers = self.shared_libraries(build.platform)[:1] if self.config.instrument else []
        return [sysroot, self.python(build), runner, *hook, *sanitizers]

    def tools_build(self, build: Build) -> Build:
        """The build's Python for the host, on which its build tools run."""
        is_native = build.platform.arch == self.host
        return build if is_native else replace(build, platform=self.host_platform)


def optional_components(project: Project, host: Arch) -> list[Component]:
    """Those that locking adds if it can, and that only a rare task needs."""
    configs = (one.config for one in project.distributions)
    return [Components(one, host).cuda_sanitizer(one.cuda) for one in configs if one.cuda]


def all_components(project: Project, host: Arch) -> list[Component]:
    """The components that the lock file must pin, and those that are made from them."""
    needed = []
    for distribution in project.distributions:
        own = Components(distribution.config, host)
        needed += [own.bazel(), own.bazelisk, own.patchelf, *own.host_compiler]
        for build in distribution.config.matrix:
            platform = build.platform
            needed += [*own.to_compile(build), *own.to_run(build)]
            needed.append(own.python(own.tools_build(build)))
            needed += [*own.to_strip(platform), *own.to_emulate(platform)]
            needed.append(own.stock_sysroot(platform, platform.glibc))
            needed += own.newer_sysroots(platform).values()
    return _with_inputs(needed)
