"""`manifest.json` and `SHA256SUMS`, which describe the files in a version's folder."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelyard.core import files
from wheelyard.core.config_tables import Api
from wheelyard.core.nightlies import is_nightly
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.dist.files import DistFile, build_names
from wheelyard.release.dist.record import Check, Record, Status
from wheelyard.release.publish.catalog.model import Catalog, File, FileName
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Storage

_FORMAT = 1
ALWAYS_LISTED = (
    *("tests", "contents", "manylinux", "rpath", "abi3", "python-headers", "cuda"),
    *("import", "command", "gpu"),
)
"""The checks that format 1 lists as not run if a record lacks them. A new check needs no entry."""
IN_CATALOG = ("cuda", "gpu_archs", "ptx", "cpu", "variant", "built_against", "indexes")
"""The fields of a file that the catalog has too."""


class ListedFile(msgspec.Struct, frozen=True, omit_defaults=True):
    """A manifest's entry for a wheel or an sdist."""

    name: FileName
    size: int
    sha256: str
    url: str
    """Points into the version's folder even from `latest/`, whose copies can lag."""
    commit: str | None
    toolchain: str | None
    checks: dict[str, Status]
    cuda: str | None = None
    gpu_archs: tuple[str, ...] | None = None
    """Empty for a wheel that was built without CUDA, and None where nothing recorded it."""
    compiled_modules: dict[str, tuple[str, ...]] = {}
    """From the build record. The next release is compared with these names."""
    dirty: tuple[str, ...] = ()
    api: Api | None = None
    """The config's `api` if it refuses breaks, so that a promotion does so wherever it runs."""
    # The catalog has these too, but the two formats have their own versions.
    # pylint: disable=duplicate-code
    ptx: str | None = None
    cpu: str | None = None
    variant: str = ""
    built_against: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    wheelyard: str | None = None
    test_packages: dict[str, str] = {}
    """For a nightly, the versions that its wheel test installed, by `package_key`."""

    def as_record(self) -> Record:
        """What the gate needs of the build record, which a destination does not keep."""
        ran = [Check(*pair) for pair in self.checks.items() if pair[1] != Status.NOT_RUN]
        # A manifest that was rebuilt from the catalog must not escape `publish.require-gpu`.
        if is_rebuilt := bool(self.gpu_archs) and not ran:
            ran.append(Check("cuda", Status.NOT_RUN))
        return Record(
            wheel=self.name,
            sha256=self.sha256,
            size=self.size,
            build=build_names(self.name)[-1] if self.toolchain or is_rebuilt else None,
            commit=self.commit,
            dirty=self.dirty,
            checks=tuple(ran),
            api=self.api,
            variant=self.variant,
        )

    def as_file(self, requires_python: str | None) -> File:
        copied = {key: getattr(self, key) for key in IN_CATALOG}
        return File(self.name, self.size, self.sha256, requires_python, **copied)


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    """A manifest. It has no timestamp or location, so that promotion does not change its bytes."""

    format: int
    version: str
    files: tuple[ListedFile, ...]
    api: Comparison | None = None

    @property
    def commit(self) -> str | None:
        """It is dirty if that of any file is."""
        return max((file.commit for file in self.files if file.commit), key=len, default=None)


def describe(dist_files: Sequence[DistFile], api: Comparison | None = None) -> Manifest:
    version = str(dist_files[0].release)
    listed = (
        ListedFile(
            record.wheel,
            record.size,
            record.sha256,
            "../" + quote(f"{version}/{record.wheel}"),
            record.commit,
            record.toolchain,
            dict.fromkeys(ALWAYS_LISTED, Status.NOT_RUN)
            | {one.name: one.status for one in record.checks},
            record.cuda,
            _gpu_archs_of(record),
            record.compiled_modules,
            record.dirty,
            record.api if record.api and record.api.on_break == "refuse" else None,
            record.ptx,
            record.cpu,
            record.variant,
            record.built_against,
            record.indexes,
            record.wheelyard,
            _test_packages_of(record) if is_nightly(dist_files[0].release) else {},
        )
        for record in (dist_file.record for dist_file in dist_files)
    )
    return Manifest(_FORMAT, version, tuple(listed), api if api and api.old else None)


def package_key(name: str) -> str:
    """A test may install a private package, whose name must not be published."""
    return files.digest(canonicalize_name(name))[:12]


def versions_in(pins: Iterable[str]) -> dict[str, str]:
    """By name. A requirement with a URL has none."""
    found = (re.match(r"([\w.-]+)==([\w.!+]+)", line) for line in pins)
    return {one[1]: one[2] for one in found if one}


def _test_packages_of(record: Record) -> dict[str, str]:
    pins = (line for lines in record.test_packages.values() for line in lines)
    return {package_key(name): version for name, version in versions_in(pins).items()}


def empty(version: str) -> Manifest:
    return Manifest(_FORMAT, version, ())


def _gpu_archs_of(record: Record) -> tuple[str, ...] | None:
    # A record that names no compiler is older than the CUDA fields, or another tool built it.
    uses_gpu = any(check.name == "cuda" for check in record.checks) or any(
        re.match(r"lib(cu(?!rl|ps)|nv|nccl)", glob) for glob in record.external_libraries
    )
    return record.gpu_archs or (() if record.compiler and not uses_gpu else None)


def read(storage: Storage, folder: str) -> Manifest | None:
    """Read a folder's manifest. Return None if it has none that wheelyard wrote."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, InvalidVersion):
        content = storage.read(f"{folder}/{layout.MANIFEST}")[0]
        found = msgspec.json.decode(content, type=Manifest)
        Version(found.version)
        if found.format == _FORMAT and f"{folder}/" in (f"{found.version}/", layout.LATEST):
            return found
    return None


def unlisted(storage: Storage, names: Iterable[str], catalog: Catalog) -> list[Manifest]:
    """Read the manifests among `names` whose versions the catalog lacks. List the names first."""
    folders = {name.partition("/")[0] for name in names if name.endswith(f"/{layout.MANIFEST}")}
    folders -= {layout.LATEST.rstrip("/"), *(release.version for release in catalog.releases)}
    return list(filter(None, storage.parallel(lambda one: read(storage, one), sorted(folders))))


def checksums(listed: Iterable[File | ListedFile]) -> bytes:
    return "".join(f"{file.sha256}  {file.name}\n" for file in listed).encode()
