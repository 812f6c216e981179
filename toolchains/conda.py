"""Solve and install conda packages with py-rattler."""

import asyncio
import atexit
import itertools
import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import rattler
from rattler import exceptions

from wheelyard.core import console, cores, files, threads
from wheelyard.core.errors import ToolchainError
from wheelyard.toolchains import integrity, licenses
from wheelyard.toolchains.components import Component, Kind
from wheelyard.toolchains.lockfile import Pin

CHANNEL = "conda-forge"

# Replaces the install prefix inside files, because Bazel hashes them and the store may be moved.
_PLACEHOLDER_PREFIX = Path("/nonexistent/wheelyard")

# pylint: disable=catching-non-exception  # pylint cannot read native classes.
_RATTLER_ERRORS = (
    exceptions.ConfigError,
    exceptions.FetchRepoDataError,
    exceptions.GatewayError,
    exceptions.InstallerError,
    exceptions.InvalidChannelError,
    exceptions.InvalidUrlError,
    exceptions.IoError,
    exceptions.SolverError,
)

# rattler's thread is still running Python code just after it delivers a result, and aborts the
# process if the interpreter exits at that moment.
atexit.register(time.sleep, 0.1)


def is_available(component: Component) -> bool:
    """Whether the channel has the packages. A network failure is raised."""
    try:
        return bool(solve(component))
    except ToolchainError as error:
        if isinstance(error.__cause__, exceptions.SolverError):
            return False
        raise


def solve(component: Component) -> list[Pin]:
    solving = _solve_bazel if component.kind == Kind.BAZEL else _solve
    try:
        records = asyncio.run(solving(component, component.specs))
    except _RATTLER_ERRORS as error:
        advice = f"Choose versions that {CHANNEL} has, and check that it can be reached."
        raise ToolchainError(f"cannot lock {component.name}: {error}", advice) from error
    return [
        Pin(CHANNEL, record.subdir, record.file_name, (record.sha256 or b"").hex())
        for record in records
        if not record.name.normalized.startswith(component.exclude)
    ]


async def _solve(component: Component, specs: Sequence[str]) -> list[rattler.RepoDataRecord]:
    system = {"__glibc": component.glibc, "__linux": "4.18", "__unix": "0"}
    virtual_packages = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in system.items()
    ]
    return await rattler.solve(
        [_channel(CHANNEL)],
        specs,
        gateway=_gateway(),
        platforms=[rattler.Subdir(component.subdir), rattler.Subdir("noarch")],
        virtual_packages=virtual_packages,
    )


async def _solve_bazel(component: Component, specs: Sequence[str]) -> list[rattler.RepoDataRecord]:
    """Solve without Bazel's unused dependencies, because a mirror may lack them."""
    subdirs = [rattler.Subdir(component.subdir)]
    found = await _gateway().query([_channel(CHANNEL)], subdirs, specs[:1], recursive=False)
    records = [record for in_subdir in found for record in in_subdir]
    for bazel in sorted(records, key=lambda one: (one.version, one.build_number), reverse=True):
        needed = [spec for spec in bazel.depends if not spec.startswith(component.exclude)]
        with suppress(exceptions.SolverError):
            return [bazel, *await _solve(component, [*needed, *specs[1:]])]
    return await _solve(component, specs)  # Raises the solver's explanation.


def install(component: Component, pins: Sequence[Pin], folder: Path, step: console.Step) -> None:
    _install(component, pins, folder, step)
    cache = _package_cache() / component.subdir
    packages = [cache / re.sub(r"\.(conda|tar\.bz2)$", "", pin.file) for pin in pins]
    if cache.parent == files.cache_folder() / "packages":
        _replace_damaged(packages, lambda: _install(component, pins, folder, step), folder)
    licenses.keep_from_packages(packages, folder)


def _replace_damaged(packages: Sequence[Path], reinstall: Callable[[], None], folder: Path) -> None:
    """Installed files are hard links, so damage to the store is damage to a kept download too."""
    intact = threads.parallel_map(integrity.is_conda_package_intact, packages, cores.usable())
    if not all(intact):
        for package, is_intact in zip(packages, intact, strict=True):
            if not is_intact and package.is_dir():
                console.warn(f"{package} is damaged, so it is downloaded again")
                files.discard(package)
        shutil.rmtree(folder)
        reinstall()


def _install(component: Component, pins: Sequence[Pin], folder: Path, step: console.Step) -> None:
    try:
        installing = rattler.install(
            [_record(pin) for pin in pins],
            folder,
            # Packages of two architectures can share a file name, and would evict each other.
            cache_dir=_package_cache() / component.subdir,
            platform=rattler.Subdir(component.subdir),
            execute_link_scripts=False,
            show_progress=False,
            client=_client(),
            reporter=_DownloadProgress(step),  # type: ignore[abstract]  # Its hooks are optional.
            alternative_target_prefix=_PLACEHOLDER_PREFIX,
        )
        asyncio.run(installing)
    except _RATTLER_ERRORS as error:
        advice = "Check the network and the mirror. If a hash differs, do not trust the download."
        raise ToolchainError(f"cannot install {component.name}: {error}", advice) from error


def _package_cache() -> Path:
    """Unpacked downloads would double the store's size, so they are kept only on request."""
    kept = files.cache_folder() / "packages"
    return kept if kept.is_dir() else files.folder_until_exit(files.cache_folder() / "downloads")


def _channel(name: str) -> rattler.Channel:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    return rattler.Channel(
        name, rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else None
    )


def _gateway() -> rattler.Gateway:
    return rattler.Gateway(files.cache_folder() / "repodata", client=_client())


def _client() -> rattler.Client:
    return rattler.Client.from_config(rattler.Config.load_from_default_locations("wheelyard"))


def _record(pin: Pin) -> rattler.RepoDataRecord:
    parts = re.fullmatch(r"(.+)-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)", pin.file)
    if parts is None:
        raise ToolchainError(f"{pin.file} is not a conda package", "Restore wheelyard.lock.")
    name, version, build = parts.groups()
    package = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, pin.subdir, sha256=bytes.fromhex(pin.sha256)
    )
    channel = _channel(pin.channel).base_url.rstrip("/")
    return rattler.RepoDataRecord(package, pin.file, f"{channel}/{pin.subdir}/{pin.file}", channel)


class _DownloadProgress(rattler.InstallerReporter):
    """Sum a component's parallel downloads into one progress bar."""

    def __init__(self, step: console.Step) -> None:
        self._step = step
        self._numbers = itertools.count()
        self._names: dict[int, str] = {}
        self._done: dict[int, int] = {}
        self._totals: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        number = next(self._numbers)
        self._names[number] = package_name
        return number

    def on_download_start(self, cache_entry: int) -> int:
        self._step.show(f"downloading {self._names[cache_entry]}")
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._done[download_idx] = progress
        self._totals[download_idx] = total or progress
        self._step.advance(sum(self._done.values()), sum(self._totals.values()))
