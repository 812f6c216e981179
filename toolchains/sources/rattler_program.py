"""Call py-rattler for `conda.py`, which runs this file as a program.

py-rattler has no wheel for free-threaded Pythons, so this may run on another Python than wheelyard,
and imports nothing of it. Its argument is a JSON file. Each line of its output is a JSON object.
"""

import asyncio
import itertools
import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import rattler
from rattler import exceptions

# pylint: disable=catching-non-exception  # pylint cannot read native classes.

_Request = dict[str, Any]
# Replaces the install prefix inside files, because Bazel hashes them and the store may be moved.
_PLACEHOLDER_PREFIX = Path("/nonexistent/wheelyard")


async def solve(request: _Request) -> None:
    if request["drops_excluded_first"]:
        records = await _solve_without_excluded(request)
    else:
        records = await _solve(request, request["specs"])
    kept = (one for one in records if not one.name.normalized.startswith(tuple(request["exclude"])))
    _say(pins=[(one.subdir, one.file_name, (one.sha256 or b"").hex()) for one in kept])


async def install(request: _Request) -> None:
    await rattler.install(
        [_record(*pin) for pin in request["pins"]],
        Path(request["folder"]),
        cache_dir=Path(request["cache"]),
        platform=rattler.Subdir(request["subdir"]),
        execute_link_scripts=False,
        show_progress=False,
        client=_client(),
        reporter=_DownloadProgress(),  # type: ignore[abstract]  # Its hooks are optional.
        alternative_target_prefix=_PLACEHOLDER_PREFIX,
    )


async def _solve(request: _Request, specs: list[str]) -> list[rattler.RepoDataRecord]:
    system = {"__glibc": request["glibc"], "__linux": "4.18", "__unix": "0"}
    virtual_packages = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in system.items()
    ]
    return await rattler.solve(
        [_channel(request["channel"])],
        specs,
        gateway=rattler.Gateway(Path(request["cache"]), client=_client()),
        platforms=[rattler.Subdir(request["subdir"]), rattler.Subdir("noarch")],
        virtual_packages=virtual_packages,
    )


async def _solve_without_excluded(request: _Request) -> list[rattler.RepoDataRecord]:
    """Leave out the first package's unused dependencies, because a mirror may lack them."""
    gateway = rattler.Gateway(Path(request["cache"]), client=_client())
    where = [_channel(request["channel"])], [rattler.Subdir(request["subdir"])]
    first, *others = request["specs"]
    records = itertools.chain(*await gateway.query(*where, [first], recursive=False))
    for newest in sorted(records, key=lambda one: (one.version, one.build_number), reverse=True):
        needed = [spec for spec in newest.depends if not spec.startswith(tuple(request["exclude"]))]
        with suppress(exceptions.SolverError):
            return [newest, *await _solve(request, [*needed, *others])]
    return await _solve(request, request["specs"])  # Raises the solver's explanation.


def _channel(name: str) -> rattler.Channel:
    mirror = os.environ.get("CONDA_CHANNEL_ALIAS")
    return rattler.Channel(
        name, rattler.ChannelConfig(mirror.rstrip("/") + "/") if mirror else None
    )


def _client() -> rattler.Client:
    return rattler.Client.from_config(rattler.Config.load_from_default_locations("wheelyard"))


def _record(channel: str, subdir: str, file: str, sha256: str) -> rattler.RepoDataRecord:
    name, version, build = re.sub(r"\.(conda|tar\.bz2)$", "", file).rsplit("-", 2)
    package = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
    )
    url = _channel(channel).base_url.rstrip("/")
    return rattler.RepoDataRecord(package, file, f"{url}/{subdir}/{file}", url)


class _DownloadProgress(rattler.InstallerReporter):
    """Sum a component's parallel downloads into one progress bar."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._names: dict[int, str] = {}
        self._done: dict[int, int] = {}
        self._totals: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        number = next(self._numbers)
        self._names[number] = package_name
        return number

    def on_download_start(self, cache_entry: int) -> int:
        _say(downloading=self._names[cache_entry])
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        is_news = progress >> 20 != self._done.get(download_idx, -1) >> 20
        self._done[download_idx], self._totals[download_idx] = progress, total or progress
        if is_news:
            _say(progress=(sum(self._done.values()), sum(self._totals.values())))


def _say(**message: object) -> None:
    os.write(1, f"{json.dumps(message)}\n".encode())


def _main() -> None:
    request = json.loads(Path(sys.argv[1]).read_bytes())
    try:
        asyncio.run(install(request) if "folder" in request else solve(request))
    except Exception as error:  # pylint: disable=broad-exception-caught  # They share no base.
        _say(error=str(error), is_unsolvable=isinstance(error, exceptions.SolverError))
    os._exit(0)  # rattler's thread may still be in Python code, and would abort a normal exit.


if __name__ == "__main__":
    _main()
