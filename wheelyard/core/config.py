"""The top level of `[tool.wheelyard]`, for the project and for each of its distributions."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from wheelyard.core import cpus, frameworks, instruments, matrix, placeholders, variants
from wheelyard.core.config_tables import (
    ALL_TESTS,
    Api,
    BuildAgainst,
    Checks,
    Command,
    Cuda,
    DependencySource,
    Glibc,
    Options,
    PlatformOptions,
    Publish,
    RemoteCache,
    RemoteExecution,
    Variant,
    VersionSource,
    WheelTest,
)
from wheelyard.core.github_config import GitHub
from wheelyard.core.matrix import Build
from wheelyard.core.plans import Abi, Plan, abi_of, plans_for
from wheelyard.core.platforms import PYTHONS, Platform, platforms_named

KEY = "tool.wheelyard"
BACKEND, BACKEND_PACKAGE = "wheelyard.backend", "wheelyard-backend"
OLDEST_CLANG, _DEFAULT_CLANG = 17, "21"

# A distribution's value replaces the project's. Flags, variables and libraries add up.
_REPLACED = (
    *("platforms", "abi", "abi3_from", "cpu", "cpu_dispatch", "cuda", "requires", "exclude"),
    *("stubgen", "tests", "py_test_requires", "wheel_test", "check", "before_build", "max_size"),
)


class WheelOptions(Options, frozen=True):
    """The keys that both the project and each of its distributions may have."""

    files: dict[str, str] = msgspec.field(default_factory=dict)
    """[The wheel's contents](#files). Example: `{ tiny = "tiny", "tiny/_ext.so" = "//:ext" }`"""
    target: str = ""
    """A Bazel target that [builds the wheel](../guides/adopting.md#choose-what-builds-the-wheel).
    """
    command: tuple[str, ...] = ()
    """A command that builds the wheel into `{out}`."""
    before_build: Command | None = None
    per_platform: dict[str, PlatformOptions] = msgspec.field(default_factory=dict)
    """By platform: more flags and variables, and other tests."""
    max_size: str | None = None
    """A limit on each wheel's size. Example: `"100 MiB"`"""
    external_libraries: dict[str, str] = msgspec.field(default_factory=dict)
    """[Libraries from other packages](../guides/adopting.md#link-libraries-from-other-packages),
    with their folders. Example: `{ "libtorch*" = "torch/lib" }`"""
    project: dict[str, Any] = msgspec.field(default_factory=dict)
    """Overrides of `[project]`, for wheelyard only. Example: `{ name = "tiny-gpu" }`"""

    @property
    def defines_wheel(self) -> bool:
        return bool(self.files or self.adopts)

    @property
    def adopts(self) -> bool:
        """Whether the project's own target or command builds the wheel."""
        return bool(self.target or self.command)

    def layers(self, platform: Platform) -> list[Options]:
        named = self.per_platform.items()
        return [self, *(own for name, own in named if platform in platforms_named(name))]


class Overrides(WheelOptions, frozen=True):
    """One of several distributions. A key that it leaves out comes from the project."""

    platforms: tuple[str, ...] | None = None
    abi: Abi | None = None
    abi3_from: str | None = None
    cpu: str | tuple[str, ...] | None = None
    cpu_dispatch: tuple[str, ...] | None = None
    cuda: Cuda | bool | None = None
    requires: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    stubgen: tuple[str, ...] | None = None
    tests: tuple[str, ...] | None = None
    py_test_requires: tuple[str, ...] | None = None
    wheel_test: WheelTest | None = msgspec.field(default=None, name="try")
    check: Checks | None = None


class _BuildKeys(WheelOptions, frozen=True, kw_only=True):
    """The keys that shape a build."""

    pythons: tuple[str, ...]
    """`"3.10"` to `"3.15"`, `"3.14t"` or `"3.15t"`. Example: `["3.12", "3.13"]`"""
    platforms: tuple[str, ...]
    """`manylinux_2_17` (or `manylinux2014`), `manylinux_2_28` or `manylinux_2_34`. Append `_x86_64`
    or `_aarch64` for only one architecture. Other versions need a [glibc from
    source](../guides/glibc.md). Example: `["manylinux_2_17"]`"""
    abi: Abi = "cpython"
    """Which Pythons [share a wheel](#abi). Example: `"abi3"`"""
    abi3_from: str = PYTHONS[0]
    """The oldest Python to use `abi3`. Example: `"3.12"`"""
    exclude_builds: tuple[str, ...] = ()
    """Globs of builds to leave out of the matrix. Example: `["cp310-*+cu130*"]`"""
    build_against: BuildAgainst = msgspec.field(default_factory=dict)
    """By name: [packages](../guides/frameworks.md) whose headers and libraries the build uses.
    Example: `{ numpy = ">=2" }`"""
    cpu: str | tuple[str, ...] = ()
    """The [oldest CPU](../guides/cpus.md) to run on, or a list with one for each architecture.
    Example: `"x86-64-v3"`"""
    cpu_dispatch: tuple[str, ...] = ()
    """Globs of the sources or binaries that run only after a [check of the
    CPU](../guides/cpus.md#run-time-dispatch). Example: `["kernels/*_avx512.cc"]`"""
    requires: tuple[str, ...] = ()
    """Requirements for `command` and `{python}`. Example: `["setuptools"]`"""
    exclude: tuple[str, ...] = ()
    """`.gitignore` patterns for the folders in `files`. Example: `["*_test.py"]`"""
    stubgen: tuple[str, ...] = ()
    """[Stub generators](../guides/rule-sets.md#nanobind_bazel) to run, with `files`.
    Example: `["//:stubs"]`"""
    strip: bool = True
    """Strip binaries."""
    compiler: Literal["gcc", "clang", "project"] = "gcc"
    """The locked GCC or [Clang](../guides/cxx.md#build-with-clang), or the project's own toolchain.
    Example: `"clang"`"""
    cxx_runtime: Literal["bundled", "system", "static"] = "bundled"
    """[Where libstdc++ comes from](../guides/cxx.md#choose-a-c-runtime). Example: `"system"`"""
    python_toolchain: Literal["wheelyard", "project"] = "wheelyard"
    """`"project"` leaves rules_python unconfigured."""
    stand_ins: bool = True
    """Use [stand-in modules](bazel.md#stand-in-modules)."""
    gcc: str = "14.3"
    """The GCC version."""
    clang: str | None = None
    """The Clang version, from 17 on. Unset, it is 21. Example: `"20"`"""
    cuda: Cuda | None = None
    glibc: dict[str, Glibc] = msgspec.field(default_factory=dict)
    """By platform: how its glibc differs from the prebuilt one."""
    remote_cache: RemoteCache | None = None
    remote_execution: RemoteExecution | None = None
    tests: tuple[str, ...] = ALL_TESTS
    """Bazel test patterns, from the workspace root. `[]` runs none.
    Example: `["//...", "-//slow/..."]`"""
    py_test_requires: tuple[str, ...] = ()
    """Requirements for every `py_test`. Example: `["numpy"]`"""
    wheel_test: WheelTest = msgspec.field(default=WheelTest(), name="try")
    check: Checks = Checks()

    @property
    def uses_project_compiler(self) -> bool:
        return self.compiler == "project"

    def cpu_of(self, platform: Platform) -> cpus.Cpu | None:
        """None for the architecture's own baseline."""
        listed = map(cpus.parse, [self.cpu] if isinstance(self.cpu, str) else self.cpu)
        return next(
            (one for one in listed if one and one.arch == platform.arch and one.features), None
        )

    def glibc_of(self, platform: Platform) -> Glibc:
        named = (glibc for name, glibc in self.glibc.items() if platform in platforms_named(name))
        return next(named, Glibc())


class DistributionConfig(_BuildKeys, frozen=True, kw_only=True):
    """What one distribution is built with: the project's keys, and its own `Overrides` of them."""

    debug_info: bool = False
    """Whether to compile with -g, for `publish.symbols`."""
    instrument: str = ""
    """The sanitizer, or "coverage", that the command line asks for."""
    variant: str = ""
    is_default: bool = True
    """Whether its wheels' version goes without the variant's label."""

    def instrumented(self, name: str) -> "DistributionConfig":
        """Only GCC has a locked runtime for coverage."""
        compiler = "gcc" if name == instruments.COVERAGE else self.compiler
        libraries = {one.library: "" for one in instruments.SANITIZERS.values()}
        return msgspec.structs.replace(
            self,
            instrument=name,
            compiler=compiler,
            strip=False,
            external_libraries=self.external_libraries | libraries,
        )

    @property
    def instrument_flags(self) -> tuple[str, ...]:
        """`assert` is on, unless a framework's headers must match its own build."""
        if not (instrument := instruments.ALL.get(self.instrument)):
            return ()
        keeps_ndebug = any(one.name == "tensorflow" for one in self.against)
        return instrument.compile if keeps_ndebug else (*instrument.compile, "-UNDEBUG")

    @property
    def links_runtime_statically(self) -> bool:
        return self.cxx_runtime == "static" and self.instrument not in instruments.SANITIZERS

    @property
    def against(self) -> list[frameworks.Entry]:
        """A pure wheel may inherit `build-against`, but compiles nothing."""
        packages = variants.as_tables(self.build_against) if self.abi != "pure" else {}
        return [frameworks.Entry(name, package) for name, package in sorted(packages.items())]

    @property
    def target_platforms(self) -> list[Platform]:
        return list(dict.fromkeys(build.platform for build in self.matrix))

    @property
    def matrix(self) -> list[Build]:
        builds = matrix.expand(self.pythons, _platforms_in(self.platforms), self.variant)
        return [one for one in builds if not any(map(one.matches, self.exclude_builds))]

    @property
    def plans(self) -> list[Plan]:
        return plans_for(self.matrix, self.abi, self.abi3_from)

    @property
    def has_kernels(self) -> bool:
        """A pure wheel may inherit `cuda`, but holds no GPU code."""
        return self.cuda is not None and self.abi != "pure"

    @property
    def clang_version(self) -> str | None:
        """None unless the compiler is Clang."""
        return self.clang or _DEFAULT_CLANG if self.compiler == "clang" else None

    @property
    def placeholders(self) -> set[str]:
        """The names of the placeholders that the config uses."""
        words = [*self.command, *(self.before_build.command if self.before_build else ())]
        for options in map(self.options_for, self.target_platforms):
            words += [*options.bazel_flags, *options.env.values()]
        return placeholders.used_in(words)

    def options_for(self, platform: Platform) -> PlatformOptions:
        """A platform outside the matrix gets the options that are for every platform."""
        shared = PlatformOptions(self.bazel_flags, self.env, self.tests)
        return dict(self.per_platform).get(str(platform), shared)

    def tests_on(self, platform: Platform) -> tuple[str, ...]:
        return self.options_for(platform).tests or ()

    def is_abi3(self, build: Build) -> bool:
        return abi_of(build, self.abi, self.abi3_from) == "abi3"


class Config(_BuildKeys, frozen=True, kw_only=True):
    """wheelyard's config: `[tool.wheelyard]` in pyproject.toml."""

    wheels: dict[str, Overrides] = msgspec.field(default_factory=dict)
    """By name: [several distributions](#several-distributions) from one project.
    Example: `{ tiny-cpu = { cuda = false } }`"""
    variants: dict[str, Variant] = msgspec.field(default_factory=dict)
    """By name: [flavours](../guides/variants.md) of every wheel, in one release.
    Example: `{ cpu = { cuda = false }, cu130 = { cuda.version = "13.0" } }`"""
    default_variant: str = ""
    """The label of the variant that goes to `simple/` and to PyPI. Example: `"cu130"`"""
    unanswered: tuple[str, ...] = ()
    """What [`init`](../guides/adopting.md) could not decide. Until it is empty, no wheel is
    built."""
    version: VersionSource | None = None
    tag_prefix: str | None = None
    """The text before the version in tags. Example: `"tiny-v"`"""
    dependencies: DependencySource | None = None
    sdist: bool = False
    """Also build and publish an [sdist](../guides/backend.md#sdists) of the sources.
    Example: `true`"""
    api: Api = Api()
    publish: Publish = Publish()
    github: GitHub = msgspec.field(default_factory=GitHub)

    @property
    def distributions(self) -> dict[str, DistributionConfig]:
        """By `NAME` or `NAME+LABEL`. Without `wheels`, the name is ""."""
        found = {}
        for name, overrides in (self.wheels or {"": Overrides()}).items():
            for label, keys in variants.expand(self._with_overrides(overrides), self.variants):
                own = self._distribution(label, keys)
                if own.matrix or not self.exclude_builds:
                    found[f"{name}+{label}" if label else name] = own
        return found

    @property
    def labels(self) -> list[str]:
        return list(
            dict.fromkeys(one.variant for one in self.distributions.values() if one.variant)
        )

    @property
    def target_platforms(self) -> list[Platform]:
        own = (table.platforms or self.platforms for table in self.wheels.values())
        lists = [*(own if self.wheels else [self.platforms])]
        lists += [variant.platforms or () for variant in self.variants.values()]
        return _platforms_in([name for listed in lists for name in listed])

    @property
    def matrix(self) -> list[Build]:
        return list(dict.fromkeys(b for one in self.distributions.values() for b in one.matrix))

    @property
    def version_from_tags(self) -> bool:
        return bool(self.version and self.version.git_tag)

    def _with_overrides(self, own: Overrides) -> dict[str, Any]:
        keys = {key: getattr(self, key) for key in _BuildKeys.__struct_fields__}
        keys |= {key: value for key in _REPLACED if (value := getattr(own, key)) is not None}
        if own.cuda is False:
            keys["cuda"] = None
        if own.defines_wheel:
            keys |= {"files": own.files, "target": own.target, "command": own.command}
            keys["stubgen"] = own.stubgen or ()
        shared = _merged([Options(self.bazel_flags, self.env), Options(own.bazel_flags, own.env)])
        keys |= {"bazel_flags": shared.bazel_flags, "env": shared.env}
        keys["per_platform"] = {
            str(platform): _merged([*self.layers(platform), *own.layers(platform)])
            for platform in self.target_platforms
        }
        keys["external_libraries"] = self.external_libraries | own.external_libraries
        return keys

    def _distribution(self, label: str, keys: dict[str, Any]) -> DistributionConfig:
        own = DistributionConfig(
            **keys,
            debug_info=self.publish.symbols is not False,
            variant=label,
            is_default=label == self.default_variant.lower(),
        )
        if own.cxx_runtime == "bundled" and any(one.shares_cxx_runtime for one in own.against):
            return msgspec.structs.replace(own, cxx_runtime="system")
        return own


def _platforms_in(names: Sequence[str]) -> list[Platform]:
    return list(dict.fromkeys(platform for name in names for platform in platforms_named(name)))


def is_label(source: str) -> bool:
    return source.startswith(("//", "@", ":"))


def bytes_in(size: str) -> int | None:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([kmg])(i?)b", size.lower(), re.ASCII)
    if found is None:
        return None
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " kmg".index(found[2]))


def _merged(layers: Sequence[Options]) -> PlatformOptions:
    tests = (getattr(layer, "tests", None) for layer in reversed(layers))
    return PlatformOptions(
        tuple(flag for layer in layers for flag in layer.bazel_flags),
        {name: value for layer in layers for name, value in layer.env.items()},
        next((patterns for patterns in tests if patterns is not None), None),
    )
