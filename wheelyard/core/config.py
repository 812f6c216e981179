"""The types of `[tool.wheelyard]`. Their docstrings become the JSON schema's descriptions."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from packaging.requirements import Requirement

from wheelyard.core import placeholders, tables
from wheelyard.core.github_config import GitHub
from wheelyard.core.plans import Abi, Plan, abi_of, plans_for
from wheelyard.core.platforms import PYTHONS, Build, Platform, platforms_named

KEY = "tool.wheelyard"
BACKEND = "wheelyard.backend"
DEFAULT_DESTINATION = "releases"
ALL_TESTS = ("//...",)
CUDA_LIBRARIES = ("cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl", "nvrtc")
OLDEST_CLANG, _DEFAULT_CLANG = 17, "21"

# A distribution's value replaces the project's. Flags, variables and libraries add up.
_REPLACED = (
    *("platforms", "abi", "abi3_from", "cuda", "requires", "exclude", "stubgen"),
    *("tests", "py_test_requires", "wheel_test", "check", "before_build", "max_size"),
)


class Cuda(tables.Table, frozen=True):
    """The toolkit's version, the GPUs to compile for, and NVIDIA's libraries to link."""

    version: str
    archs: tuple[str, ...]
    libraries: tuple[str, ...] = ()

    @property
    def library_versions(self) -> dict[str, str]:
        """Each library's version specifier, such as "==9.10.*" or "", in name order."""
        wanted = map(Requirement, self.libraries)
        return dict(sorted((one.name.lower(), str(one.specifier)) for one in wanted))

    @property
    def capabilities(self) -> list[str]:
        """Such as "80" and "90a", oldest first."""
        names = {arch.lower().removeprefix("sm_") for arch in self.archs}
        return sorted(names, key=lambda name: (int(name.rstrip("af")), name))

    @property
    def ptx_capability(self) -> str:
        """PTX is for later GPUs, so it leaves out features that only one architecture has."""
        return self.capabilities[-1].rstrip("af")


class Glibc(tables.Table, frozen=True):
    """How a platform's glibc differs from the prebuilt one."""

    patches: tuple[str, ...] = ()
    source: str = ""
    sha256: str = ""
    configure: tuple[str, ...] = ()
    build_fixes: tuple[str, ...] = ()

    @property
    def series(self) -> tuple[str, ...]:
        """Every patch, in the order in which they apply."""
        return (*self.build_fixes, *self.patches)


class RemoteCache(tables.Table, frozen=True):
    """Bazel's remote cache."""

    url: str
    instance: str = ""
    upload: Literal["always", "in-ci", "never"] = "always"


class RemoteExecution(tables.Table, frozen=True):
    """Bazel's remote execution service."""

    url: str
    instance: str = ""
    jobs: int | None = None
    properties: dict[str, str] = msgspec.field(default_factory=dict)


class WheelTest(tables.Table, frozen=True):
    """The wheel test: the modules to import and the command to run, with each wheel installed."""

    command: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    imports: tuple[str, ...] | None = None
    skip_imports: tuple[str, ...] = ()


class VersionSource(tables.Table, frozen=True):
    """Where a dynamic version is read from: a file, or the git tag."""

    file: str = ""
    pattern: str | None = None
    git_tag: bool = False


class DependencySource(tables.Table, frozen=True):
    """The requirements file that dynamic dependencies are read from."""

    file: str


class Publish(tables.Table, frozen=True):
    """Where releases go."""

    to: str = DEFAULT_DESTINATION
    if_version_taken: Literal["refuse", "post-release"] = "refuse"
    nightly_to: str = ""
    prereleases_can_be_latest: bool | None = None
    require_gpu: bool | tuple[str, ...] = False
    for_pypi: bool = False
    pypi_max_size: str = "100 MiB"
    symbols: bool | str = False

    @property
    def makes_post_releases(self) -> bool:
        return self.if_version_taken == "post-release"

    @property
    def for_nightlies(self) -> str:
        return self.nightly_to or f"{self.to.rstrip('/')}/nightly"

    @property
    def gpu_globs(self) -> tuple[str, ...]:
        return () if isinstance(self.require_gpu, bool) else self.require_gpu

    def needs_gpu(self, build: str | None) -> bool:
        """A wheel from another tool has no build, so no glob names it."""
        python, _, tag = (build or "").removeprefix("cp3").partition("-")
        builds = [Build(f"3.{python}", platform) for platform in platforms_named(tag)]
        return self.require_gpu is True or any(
            one.matches(g) for one in builds for g in self.gpu_globs
        )


class Api(tables.Table, frozen=True):
    """How a release is compared with the one before it."""

    on_break: Literal["warn", "refuse", "ignore"] = "warn"
    allow: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class Command(tables.Table, frozen=True):
    """A program to run, and the Python packages that it needs."""

    command: tuple[str, ...]
    requires: tuple[str, ...] = ()


class Options(tables.Table, frozen=True):
    """Flags for Bazel, and variables for Bazel and the project's commands."""

    bazel_flags: tuple[str, ...] = ()
    env: dict[str, str] = msgspec.field(default_factory=dict)


class PlatformOptions(Options, frozen=True):
    """One platform's own flags, variables and Bazel tests."""

    tests: tuple[str, ...] | None = None


class Checks(tables.Table, frozen=True):
    """The targets that the `check` task inspects or ignores."""

    ignore: tuple[str, ...] = ()
    analyse: tuple[str, ...] = ALL_TESTS
    targets: tuple[str, ...] = ()


class WheelOptions(Options, frozen=True):
    """The keys that both the project and each of its distributions may have."""

    files: dict[str, str] = msgspec.field(default_factory=dict)
    target: str = ""
    command: tuple[str, ...] = ()
    before_build: Command | None = None
    per_platform: dict[str, PlatformOptions] = msgspec.field(default_factory=dict)
    max_size: str | None = None
    external_libraries: dict[str, str] = msgspec.field(default_factory=dict)
    project: dict[str, Any] = msgspec.field(default_factory=dict)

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


class DistributionConfig(WheelOptions, frozen=True):
    """One of several distributions. A key that it leaves out comes from the project."""

    platforms: tuple[str, ...] | None = None
    abi: Abi | None = None
    abi3_from: str | None = None
    cuda: Cuda | bool | None = None
    requires: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    stubgen: tuple[str, ...] | None = None
    tests: tuple[str, ...] | None = None
    py_test_requires: tuple[str, ...] | None = None
    wheel_test: WheelTest | None = msgspec.field(default=None, name="try")
    check: Checks | None = None


class Config(WheelOptions, frozen=True, kw_only=True):
    """wheelyard's config: `[tool.wheelyard]` in pyproject.toml."""

    pythons: tuple[str, ...]
    platforms: tuple[str, ...]
    abi: Abi = "cpython"
    abi3_from: str = PYTHONS[0]
    requires: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    stubgen: tuple[str, ...] = ()
    strip: bool = True
    compiler: Literal["wheelyard", "gcc", "clang", "project"] = "wheelyard"
    cxx_runtime: Literal["bundled", "system", "static"] = "bundled"
    python_toolchain: Literal["wheelyard", "project"] = "wheelyard"
    stand_ins: bool = True
    gcc: str = "14.3"
    clang: str | None = None
    cuda: Cuda | None = None
    glibc: dict[str, Glibc] = msgspec.field(default_factory=dict)
    remote_cache: RemoteCache | None = None
    remote_execution: RemoteExecution | None = None
    tests: tuple[str, ...] = ALL_TESTS
    py_test_requires: tuple[str, ...] = ()
    wheel_test: WheelTest = msgspec.field(default=WheelTest(), name="try")
    check: Checks = Checks()
    wheels: dict[str, DistributionConfig] = msgspec.field(default_factory=dict)
    version: VersionSource | None = None
    tag_prefix: str | None = None
    dependencies: DependencySource | None = None
    sdist: bool = False
    api: Api = Api()
    publish: Publish = Publish()
    github: GitHub = msgspec.field(default_factory=GitHub)

    @property
    def distributions(self) -> dict[str, "Config"]:
        """The config of each distribution. Without `wheels` there is one, named ""."""
        return {name: self._with_overrides(own) for name, own in self.wheels.items()} or {"": self}

    @property
    def target_platforms(self) -> list[Platform]:
        lists = [own.platforms or self.platforms for own in self.wheels.values()]
        names = (name for listed in lists or [self.platforms] for name in listed)
        return list(dict.fromkeys(platform for name in names for platform in platforms_named(name)))

    @property
    def matrix(self) -> list[Build]:
        pythons = dict.fromkeys(self.pythons)
        return [Build(python, platform) for platform in self.target_platforms for python in pythons]

    @property
    def plans(self) -> list[Plan]:
        return plans_for(self.matrix, self.abi, self.abi3_from)

    @property
    def version_from_tags(self) -> bool:
        return bool(self.version and self.version.git_tag)

    @property
    def has_kernels(self) -> bool:
        """A pure wheel may inherit `cuda`, but holds no GPU code."""
        return self.cuda is not None and self.abi != "pure"

    @property
    def uses_project_compiler(self) -> bool:
        return self.compiler == "project"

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
        return _merged(self.layers(platform))

    def tests_on(self, platform: Platform) -> tuple[str, ...]:
        return self.options_for(platform).tests or ()

    def is_abi3(self, build: Build) -> bool:
        return abi_of(build, self.abi, self.abi3_from) == "abi3"

    def glibc_of(self, platform: Platform) -> Glibc:
        named = (glibc for name, glibc in self.glibc.items() if platform in platforms_named(name))
        return next(named, Glibc())

    def _with_overrides(self, own: DistributionConfig) -> "Config":
        changes = {key: value for key in _REPLACED if (value := getattr(own, key)) is not None}
        if own.cuda is False:
            changes["cuda"] = None
        if own.defines_wheel:
            changes |= {"files": own.files, "target": own.target, "command": own.command}
            changes["stubgen"] = own.stubgen or ()
        by_platform = {
            str(platform): _merged([*self.layers(platform), *own.layers(platform)])
            for platform in self.target_platforms
        }
        return msgspec.structs.replace(
            self,
            **changes,
            bazel_flags=(),
            env={},
            per_platform=by_platform,
            external_libraries=self.external_libraries | own.external_libraries,
            wheels={},
        )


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
