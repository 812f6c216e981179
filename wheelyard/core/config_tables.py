"""The subtables of `[tool.wheelyard]`. `schema.py` publishes each field's docstring."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

import msgspec
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelyard.core import tables

DEFAULT_DESTINATION = "releases"
ALL_TESTS = ("//...",)


class Cuda(tables.Table, frozen=True):
    """The toolkit's version, the GPUs to compile for, and NVIDIA's libraries to link."""

    version: str = ""
    """A [compatible](toolchains.md#cuda-compatibility) toolkit version. Example: `"12.9"`"""
    archs: tuple[str, ...] = ()
    """The GPUs. The newest without an `a` or `f` also gets PTX, for later ones.
    Example: `["sm_80", "sm_90a"]`"""
    libraries: tuple[str, ...] = ()
    """[NVIDIA's libraries](../guides/bazel.md#link-nvidias-libraries) to link.
    Example: `["cublas"]`"""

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
        """The newest plain one, or "". Code for an `a` or `f` one may not compile without that."""
        return next((one for one in reversed(self.capabilities) if one.isdigit()), "")


class Package(tables.Table, frozen=True):
    """A Python package whose headers and libraries the build uses."""

    version: str | tuple[str, ...] = ""
    """A range, or a list of ranges with a wheel for each."""
    index: str = ""
    """The URL of the index that has it."""
    include: tuple[str, ...] = ()
    """Its folders of headers, below site-packages."""
    libraries: tuple[str, ...] = ()
    """Globs of the libraries to link, below site-packages."""
    defines: tuple[str, ...] = ()
    """Macros for the code that uses it."""
    stable_abi: str = ""
    """The oldest torch to run on, through its stable ABI."""
    requirement: str | None = None
    """The versions that the wheel requires, in place of those that its ABI calls for."""


BuildAgainst = dict[str, str | tuple[str, ...] | Package]


class Variant(tables.Table, frozen=True):
    """One flavour of every wheel. It overrides the project's keys, and those of their tables."""

    pythons: tuple[str, ...] | None = None
    platforms: tuple[str, ...] | None = None
    cuda: Cuda | bool | None = None
    compiler: Literal["gcc", "clang", "project"] | None = None
    gcc: str | None = None
    clang: str | None = None
    cpu: str | tuple[str, ...] | None = None
    build_against: BuildAgainst = msgspec.field(default_factory=dict)
    bazel_flags: tuple[str, ...] = ()
    env: dict[str, str] = msgspec.field(default_factory=dict)


class Glibc(tables.Table, frozen=True):
    """How a platform's glibc differs from the prebuilt one."""

    patches: tuple[str, ...] = ()
    """[glibc patches](../guides/glibc.md), in order. Example: `["glibc/madv-free.patch"]`"""
    source: str = ""
    """The path or URL of a glibc tarball to build. Example: `"glibc/glibc-2.17.tar.xz"`"""
    sha256: str = ""
    """The tarball's hash."""
    configure: tuple[str, ...] = ()
    """Arguments for glibc's `configure`. Example: `["--disable-werror"]`"""
    build_fixes: tuple[str, ...] = ()
    """Patches that the source needs to build. Example: `["glibc/new-gcc.patch"]`"""

    @property
    def series(self) -> tuple[str, ...]:
        """Every patch, in the order in which they apply."""
        return (*self.build_fixes, *self.patches)


class RemoteCache(tables.Table, frozen=True):
    """Bazel's remote cache."""

    url: str
    """A `gs`, `grpcs`, `grpc`, `https` or `http` [cache](../guides/remote-cache.md).
    Example: `"gs://my-cache"`"""
    instance: str = ""
    """The cache's instance name."""
    upload: Literal["always", "in-ci", "never"] = "always"
    """When to upload results. `"in-ci"` means when `CI` is set. Example: `"in-ci"`"""


class RemoteExecution(tables.Table, frozen=True):
    """Bazel's remote execution service."""

    url: str
    """A `grpcs` or `grpc` service. Example: `"grpcs://build.example.com"`"""
    instance: str = ""
    """The service's instance name."""
    jobs: int | None = None
    """Concurrent actions, in place of Bazel's default. Example: `64`"""
    properties: dict[str, str] = msgspec.field(default_factory=dict)
    """Platform properties that select workers. Example: `{ OSFamily = "linux" }`"""


class WheelTest(tables.Table, frozen=True):
    """The wheel test: the modules to import and the command to run, with each wheel installed."""

    command: tuple[str, ...] = ()
    """The [wheel test](checks.md#the-wheel-test) command. Example: `["pytest", "tests"]`"""
    sources: tuple[str, ...] = ()
    """Project files and folders that the command needs. Example: `["tests"]`"""
    requires: tuple[str, ...] = ()
    """Requirements of the command. Example: `["pytest"]`"""
    extras: tuple[str, ...] = ()
    """The wheel's extras to install. Example: `["cuda"]`"""
    imports: tuple[str, ...] | None = None
    """Modules to import, in place of all but `__main__`."""
    skip_imports: tuple[str, ...] = ()
    """Modules or globs not to import, with their submodules. Example: `["tiny.gui"]`"""
    versions: tuple[Literal["lowest", "newest"], ...] = ()
    """Also test with the `"lowest"` or the `"newest"` dependencies that the wheel allows.
    Example: `["lowest"]`"""
    skip_libraries: tuple[str, ...] = ()
    """Globs of the libraries and programs not to load, such as a plugin of another program.
    Example: `["libtiny_mpi.so"]`"""
    parallel: bool = False
    """Test [as many wheels at once](checks.md#order-and-concurrency) as there are cores."""


class VersionSource(tables.Table, frozen=True):
    """Where a dynamic version is read from: a file, or the git tag."""

    file: str = ""
    """A file with the [version](#metadata). Example: `"tiny/_version.py"`"""
    pattern: str | None = None
    """A regular expression whose one group is the version. Example: `'RELEASE = "(.*)"'`"""
    git_tag: bool = False
    """Take the version from the [tag](versions.md#tags), instead of a file."""


class DependencySource(tables.Table, frozen=True):
    """The requirements file that dynamic dependencies are read from."""

    file: str
    """A file with one dependency per line. Example: `"requirements.txt"`"""


class Publish(tables.Table, frozen=True):
    """Where releases go."""

    to: str = DEFAULT_DESTINATION
    """A folder, or `gs://bucket/prefix`. Example: `"gs://my-wheels/tiny"`"""
    if_version_taken: Literal["refuse", "post-release"] = "refuse"
    """Refuse other files, or make a [post-release](versions.md#post-releases)."""
    nightly_to: str = ""
    """The destination for nightlies, in place of `nightly` under `publish.to`."""
    nightly_name: str = ""
    """[Another name](versions.md#nightlies) for nightlies, in which `{name}` is the usual one.
    Example: `"{name}-nightly"`"""
    prereleases_can_be_latest: bool | None = None
    """Let a pre-release displace a final one. Unset, the destination keeps its rule, at first
    `false`."""
    require_gpu: bool | tuple[str, ...] = False
    """`true`, or globs of the builds that must pass the `gpu` check. Example: `["*_x86_64"]`"""
    for_pypi: bool = False
    """Refuse what [PyPI would refuse](../guides/maintaining.md#upload-to-pypi), even without
    `--index`. Example: `true`"""
    pypi_max_size: str = "100 MiB"
    """PyPI's limit on your project's files."""
    symbols: bool | str = False
    """`true` publishes [debug symbols](../guides/symbols.md) with the release. Or their own
    destination. Example: `"gs://my-symbols"`"""

    @property
    def makes_post_releases(self) -> bool:
        return self.if_version_taken == "post-release"

    @property
    def for_nightlies(self) -> str:
        return self.nightly_to or f"{self.to.rstrip('/')}/nightly"

    def name_of_nightly(self, name: str) -> str:
        return canonicalize_name((self.nightly_name or "{name}").replace("{name}", name))

    @property
    def gpu_globs(self) -> tuple[str, ...]:
        return () if isinstance(self.require_gpu, bool) else self.require_gpu

    def needs_gpu(self, names: Iterable[str]) -> bool:
        """`names` are those of a wheel's builds, in every spelling."""
        matches = (fnmatchcase(name, glob.lower()) for name in names for glob in self.gpu_globs)
        return self.require_gpu is True or any(matches)


class Api(tables.Table, frozen=True):
    """How a release is compared with the one before it."""

    on_break: Literal["warn", "refuse", "ignore"] = "warn"
    """What publishing does about an [API break](compare.md#releases) that its version does not
    allow. Example: `"refuse"`"""
    allow: tuple[str, ...] = ()
    """Breaks to accept: a name, a glob or a whole kind. They are still listed.
    Example: `["python-removed:3.10"]`"""
    exclude: tuple[str, ...] = ()
    """Modules, names, paths or globs to leave out of the comparison.
    Example: `["tiny.experimental"]`"""


class Command(tables.Table, frozen=True):
    """A program to run, and the Python packages that it needs."""

    command: tuple[str, ...]
    """A command to run before Bazel. Example: `["python", "configure.py"]`"""
    requires: tuple[str, ...] = ()
    """Requirements of the command. Example: `["numpy"]`"""


class Options(tables.Table, frozen=True):
    """Flags for Bazel, and variables for Bazel and the project's commands."""

    bazel_flags: tuple[str, ...] = ()
    """Bazel flags, one argument each. Example: `["--copt=-O3"]`"""
    env: dict[str, str] = msgspec.field(default_factory=dict)
    """Variables for Bazel and commands. Example: `{ PYTHON_BIN_PATH = "{python}" }`"""


class PlatformOptions(Options, frozen=True):
    """One platform's own flags, variables and Bazel tests."""

    tests: tuple[str, ...] | None = None
    """Bazel test patterns, in place of the project's. Example: `["//core/..."]`"""


class Checks(tables.Table, frozen=True):
    """The targets that the `check` task inspects or ignores."""

    ignore: tuple[str, ...] = ()
    """Labels, patterns or globs exempt from `test-dependencies` and `cuda-free`.
    Example: `["//tools/..."]`"""
    analyse: tuple[str, ...] = ALL_TESTS
    """Targets for [`check`](checks.md#repository-checks)."""
    targets: tuple[str, ...] = ()
    """The targets that `command` builds. They narrow the [SBOM](sbom.md) too."""
