"""The build record, `WHEEL.build.json`: how a wheel was built, and its checks' results."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import msgspec
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from wheelyard.core import files, tables
from wheelyard.core.config import Api
from wheelyard.core.errors import CheckError, UsageError

_FORMAT = 1
SUFFIX = ".build.json"
CHECKS = (
    *("tests", "contents", "manylinux", "rpath", "abi3", "python-headers", "cuda"),
    *("import", "command", "gpu"),
)
"""Every check's name. A manifest lists those that a record lacks as not run."""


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
    """What is known about one wheel. A wheel from another tool has no build and no matrix."""

    format: int = _FORMAT
    wheel: str
    sha256: str
    size: int
    build: str | None = None
    matrix: tuple[str, ...] = ()
    siblings: dict[str, tuple[str, ...]] = {}
    """The matrix of each other distribution of the release."""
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
    """Such as "sm_80", oldest first. The last one also has PTX, for later GPUs."""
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


@dataclass(frozen=True)
class Wheel:
    """A wheel's file, and its record."""

    path: Path
    record: Record

    @classmethod
    def unrecorded(cls, path: Path) -> "Wheel":
        size = path.stat().st_size
        return cls(path, Record(wheel=path.name, sha256=files.sha256_of(path), size=size))

    @classmethod
    def load(cls, path: Path) -> "Wheel":
        try:
            parse_wheel_filename(path.name)
        except InvalidWheelFilename as error:
            raise UsageError(f"{path} is not named like a wheel: {error}") from error
        actual, stored = cls.unrecorded(path), record_path(path)
        if not stored.exists():
            return actual
        content = tables.read_text(stored).encode()
        record = tables.decode_stored(content, Record, _FORMAT, str(stored), CheckError)
        if (record.wheel, record.sha256) != (path.name, actual.record.sha256):
            advice = "Build it again. If another tool made it since, remove the record."
            raise CheckError(f"{path} is not the wheel that its build record describes", advice)
        if _LEGACY_TESTS_SKIPPED in record.checks:
            record = msgspec.structs.replace(record, tests_skipped=True)
        return cls(path, record)

    @property
    def project(self) -> str:
        return parse_wheel_filename(self.path.name)[0]

    @property
    def version(self) -> Version:
        return parse_wheel_filename(self.path.name)[1]

    @property
    def tags(self) -> frozenset[Tag]:
        return parse_wheel_filename(self.path.name)[3]

    def with_record(self, **changes: object) -> "Wheel":
        return Wheel(self.path, msgspec.structs.replace(self.record, **changes))

    def plus_seconds(self, seconds: float) -> "Wheel":
        return self.with_record(seconds=round(self.record.seconds + seconds, 1))

    def save_record(self) -> None:
        files.replace_file(record_path(self.path), tables.encode_stored(self.record))


def record_path(wheel: Path) -> Path:
    return wheel.with_name(wheel.name + SUFFIX)


def wheels_at(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.[wW][hH][lL]"))


def find_wheels(path: Path) -> list[Wheel]:
    """The wheel at `path`, or the wheels in that folder."""
    if not path.exists():
        raise UsageError(f"{path} does not exist", "Name a wheel, or a folder of wheels.")
    paths = wheels_at(path) if path.is_dir() else [path]
    if not paths:
        raise UsageError(f"{path} holds no wheel", "Name the folder that the .whl files are in.")
    return [Wheel.load(wheel.absolute()) for wheel in paths]


def require_no_failure(wheels: Iterable[Wheel], advice: str = "") -> None:
    failures = [
        f"{wheel.path.name} failed the {check.name} check: {check.detail}"
        for wheel in wheels
        for check in wheel.record.failures
    ]
    if failures:
        raise CheckError("\n".join(failures), advice)
