"""The build record, `WHEEL.build.json`: how a wheel was built, and its checks' results."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

import msgspec

from wheelyard.core import tables
from wheelyard.core.config_tables import Api
from wheelyard.core.errors import CheckError

_FORMAT = 1
SUFFIX = ".build.json"


class Status(StrEnum):
    """How a check ended."""

    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not run"


WORST_FIRST = (Status.FAILED, Status.NOT_RUN, Status.PASSED)
"""When several builds or jobs ran the same check, the worst result counts."""


class Check(msgspec.Struct, frozen=True):
    """The result of one named check."""

    name: str
    status: Status
    detail: str = ""
    cases_not_run: int = 0
    cached: bool = False
    warnings: tuple[str, ...] = ()
    """Warnings never stop a release."""


class DebugFile(msgspec.Struct, frozen=True):
    """The symbols that were stripped from one binary. `binary` is its path in the wheel."""

    binary: str
    build_id: str
    sha256: str
    size: int


# Old records have no `tests_skipped`. They mark skipped tests with exactly this check.
_LEGACY_TESTS_SKIPPED = Check("tests", Status.NOT_RUN, "`build` runs none")


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """What is known about a wheel or an sdist. That of another tool has no build and no matrix."""

    format: int = _FORMAT
    wheel: str
    sha256: str
    size: int
    build: str | None = None
    matrix: tuple[str, ...] = ()
    siblings: dict[str, tuple[str, ...]] = {}
    """The matrix of each other distribution of the release."""
    variant: str = ""
    """Its label. The default variant's file name does not have it."""
    built_against: tuple[str, ...] = ()
    """As pinned requirements, such as "torch==2.13.0+cpu"."""
    indexes: tuple[str, ...] = ()
    """Those that the config names for these packages."""
    stable_abi: str = ""
    """The oldest torch whose stable ABI it keeps to."""
    commit: str | None = None
    dirty: tuple[str, ...] = ()
    """Each input that the commit does not have, with its fix."""
    wheelyard: str | None = None
    """The version of the wheelyard that built it."""
    bazel_flags: tuple[str, ...] = ()
    test_packages: dict[str, tuple[str, ...]] = {}
    """What the wheel test installed on each build, as pinned requirements."""
    compiler: str | None = None
    """The config's `compiler`."""
    cuda: str | None = None
    """The toolkit's version."""
    gpu_archs: tuple[str, ...] = ()
    """Such as "sm_80", oldest first."""
    ptx: str | None = None
    """The architecture that also has PTX, or "". In older records it is None: the last one has."""
    cpu: str | None = None
    """The config's `cpu` for the wheel's architecture, if that is above its baseline."""
    cpu_dispatch: tuple[str, ...] = ()
    external_libraries: tuple[str, ...] = ()
    """Globs of the libraries that the project declared as coming from other packages."""
    toolchain: str | None = None
    glibc: str | None = None
    """The newest glibc symbol version that the wheel needs."""
    debug_files: tuple[DebugFile, ...] = ()
    compiled_modules: dict[str, tuple[str, ...]] = {}
    """The public names that the import test found in each extension module."""
    checks: tuple[Check, ...] = ()
    tests_skipped: bool = False
    """The config has Bazel tests, and `build` ran without `--test`."""
    seconds: float = 0.0
    needs_gpu: bool = False
    """The wheel may not be published until its `gpu` check has passed."""
    api: Api | None = None
    """The config's `api`, which applies when the wheel is published outside its project."""

    @property
    def is_built_by_us(self) -> bool:
        return self.build is not None or any(check.name == "sdist" for check in self.checks)

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.status == Status.FAILED]

    def with_checks(self, checks: Iterable[Check]) -> "Record":
        """A check that did not run this time leaves an earlier result in place."""
        merged = {check.name: check for check in self.checks}
        for check in checks:
            earlier = merged.get(check.name)
            if earlier is None or check.status != Status.NOT_RUN or earlier.status == check.status:
                merged[check.name] = check
        return msgspec.structs.replace(self, checks=tuple(merged.values()))


def ptx_of(gpu_archs: Sequence[str], recorded: str | None) -> str:
    """The architecture from which on every GPU can compile a wheel's PTX, or ""."""
    return gpu_archs[-1].rstrip("af") if gpu_archs and recorded is None else recorded or ""


def path_for(dist_file: Path) -> Path:
    return dist_file.with_name(dist_file.name + SUFFIX)


def read(path: Path) -> Record:
    content = tables.read_text(path).encode()
    record = tables.decode_stored(content, Record, _FORMAT, str(path), CheckError)
    is_skipped = record.tests_skipped or _LEGACY_TESTS_SKIPPED in record.checks
    return msgspec.structs.replace(record, tests_skipped=is_skipped)
