"""Resolve and install Python packages for another Python and platform with uv."""

import os
import shutil
import sys
import tempfile
import threading
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from uv import find_uv_bin

from wheelyard.core import console, files, process
from wheelyard.core.errors import ToolchainError, WheelyardError
from wheelyard.toolchains import integrity
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.lockfile import Pin

_PIP_VARIABLES = {"PIP_INDEX_URL": "UV_DEFAULT_INDEX", "PIP_EXTRA_INDEX_URL": "UV_INDEX"}
_index_is_down = threading.Event()  # Lets later calls skip uv's retries.


def cache_folder() -> Path:
    return Path(os.environ.get("UV_CACHE_DIR") or files.cache_folder() / "uv")


def uv_pip(
    arguments: process.Command,
    requirements: Sequence[str],
    error: type[WheelyardError],
    failure: str,
    constraints: Sequence[str] = (),
) -> str:
    """Run `uv pip`, with a file of the requirements as its last argument."""
    from_pip = {uv: os.environ[pip] for pip, uv in _PIP_VARIABLES.items() if pip in os.environ}
    env = {**from_pip, "UV_CACHE_DIR": str(cache_folder()), **os.environ}
    # Source distributions would be compiled for this machine, not for the target.
    options = ["--only-binary=:all:", "--no-python-downloads", "--color=never"]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "requirements.txt").write_text("\n".join(requirements), encoding="utf-8")
        if constraints:
            Path(scratch, "constraints.txt").write_text("\n".join(constraints), encoding="utf-8")
            options.append("--constraints=constraints.txt")
        command = [find_uv_bin(), "pip", arguments[0], *options, *arguments[1:], "requirements.txt"]

        def run(*more: str) -> str:
            words = [*command, *more]
            return process.output_of(words, error, failure, cwd=Path(scratch), env=env).decode()

        if _index_is_down.is_set():
            with suppress(error):
                return run("--offline")
        try:
            return run()
        except error:
            # Only a network failure passes offline: any other attempt has refreshed uv's cache.
            with suppress(error):
                output = run("--offline")
                _index_is_down.set()
                console.warn("the package index is unavailable, so packages come from the cache")
                return output
            raise


def solve(component: Component, wanted: Sequence[str], *, with_dependencies: bool) -> list[Pin]:
    failure = f"cannot lock {component.name}"
    arguments = ["compile", *_target_options(component), "--format=pylock.toml"]
    if not with_dependencies:
        arguments.append("--no-deps")
    resolved = tomllib.loads(uv_pip(arguments, wanted, ToolchainError, failure))
    pins = []
    for package in resolved["packages"]:
        for wheel in package["wheels"]:
            name = wheel.get("name") or wheel["url"].rpartition("/")[2]
            if name.endswith(f"_{component.arch}.whl"):
                pins.append(Pin("pypi", package["name"], name, wheel["hashes"]["sha256"]))
    return sorted(pins)


def install(component: Component, pins: Sequence[Pin], folder: Path) -> None:
    hashes = defaultdict(list)
    for pin in pins:
        hashes[f"{pin.subdir}=={pin.file.split('-')[1]}"].append(f"--hash=sha256:{pin.sha256}")
    lines = [" ".join([requirement, *options]) for requirement, options in hashes.items()]
    options = [*_target_options(component), "--no-deps", "--require-hashes", f"--target={folder}"]
    failure = f"cannot install {component.name}"
    uv_pip(["install", *options, "-r"], lines, ToolchainError, failure)
    # Installed files are hard links, so damage to the store is damage to uv's cache too.
    if not integrity.are_wheels_intact(folder):
        console.warn(f"uv's copy of {component.name} is damaged, so it is downloaded again")
        clean = [find_uv_bin(), "cache", "clean", f"--cache-dir={cache_folder()}"]
        process.output_of([*clean, *(pin.subdir for pin in pins)], ToolchainError, failure)
        shutil.rmtree(folder)
        uv_pip(["install", *options, "-r"], lines, ToolchainError, failure)


def _target_options(component: Component) -> list[str]:
    platform = f"{component.arch}-manylinux_{component.glibc.replace('.', '_')}"
    return [f"--python={sys.executable}", f"--python-platform={platform}"]
