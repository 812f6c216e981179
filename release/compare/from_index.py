"""Find a release's wheels on a package index, and download those that are compared."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import requests
from packaging.version import Version

from wheelyard.core import files
from wheelyard.core.errors import CheckError, UsageError
from wheelyard.core.platforms import PYTHONS
from wheelyard.release.compare.inputs import Input
from wheelyard.release.dist.files import DistFile
from wheelyard.toolchains.sources import pypi

_TIMEOUT, _CHUNK_BYTES = 60, 2**20


def wheels_of(requirement: str, folder: Path) -> list[Input]:
    """Those of the newest version that fits, on the index that uv is set up for."""
    listed = sorted(_list(requirement), key=lambda wheel: wheel.get("size", 0))
    with _download(listed[0], folder) as path:
        first = replace(Input.of(DistFile.unrecorded(path)), is_from_index=True)
    return [
        replace(first, name=_name(one), fetch=partial(_download, one, folder)) for one in listed
    ]


def _list(requirement: str) -> list[dict[str, Any]]:
    """uv lists the wheels from a given Python on, and only if the release allows that Python."""
    failure = f"{requirement} is neither a path nor a release with wheels on the package index"
    errors = []
    for python in ("3.8", "3.9", *(one for one in PYTHONS if not one.endswith("t"))):
        options = ["--universal", "--no-deps", "--format=pylock.toml", f"--python-version={python}"]
        try:
            output = pypi.uv_pip(["compile", *options], [requirement], UsageError, failure)
        except UsageError as error:
            errors.append(error)
            if "No solution found" not in str(error):
                break
        else:
            newest = max(tomllib.loads(output)["packages"], key=lambda one: Version(one["version"]))
            return list(newest["wheels"])
    raise errors[-1]


def _name(wheel: dict[str, Any]) -> str:
    return unquote(urlsplit(wheel.get("url") or wheel["path"]).path).rpartition("/")[2]


@contextmanager
def _download(wheel: dict[str, Any], folder: Path) -> Iterator[Path]:
    url, path = urlsplit(wheel.get("url") or wheel["path"]), folder / _name(wheel)
    if url.scheme in ("", "file"):
        path = Path(url2pathname(url.path))
    elif not path.exists():
        try:
            with requests.get(url.geturl(), stream=True, timeout=_TIMEOUT) as reply:
                reply.raise_for_status()
                with path.open("wb") as file:
                    file.writelines(reply.iter_content(_CHUNK_BYTES))
        except requests.RequestException as error:
            raise CheckError(f"{path.name} cannot be downloaded: {error}") from error
    if wheel.get("hashes", {}).get("sha256") not in (None, files.sha256_of(path)):
        raise CheckError(f"{path.name} does not have the hash that the index lists")
    yield path
