"""Resolve and install Python packages for another Python and platform with uv."""

import os
import shutil
import sys
import sysconfig
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from installer.records import RecordEntry, parse_record_file

from wheelyard.core import console, files, process
from wheelyard.core.errors import ToolchainError, WheelyardError
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.lock.lockfile import Pin

_PIP_VARIABLES = {"PIP_INDEX_URL": "UV_DEFAULT_INDEX", "PIP_EXTRA_INDEX_URL": "UV_INDEX"}

sysconfig.get_config_vars()  # uv's lookup needs them, and their first use is not thread-safe.


def cache_folder() -> Path:
    return Path(os.environ.get("UV_CACHE_DIR") or files.cache_folder() / "uv")


def uv_program() -> str:
    from uv import find_uv_bin  # The build backend installs it only for projects that need it.

    return find_uv_bin()


def uv_environment() -> dict[str, str]:
    from_pip = {uv: os.environ[pip] for pip, uv in _PIP_VARIABLES.items() if pip in os.environ}
    return {**from_pip, "UV_CACHE_DIR": str(cache_folder()), **os.environ}


def uv_pip(
    arguments: process.Command,
    requirements: Sequence[str],
    error: type[WheelyardError],
    failure: str,
    constraints: Sequence[str] = (),
) -> str:
    """Run `uv pip`, with a file of the requirements as its last argument."""
    env = uv_environment()
    # Source distributions would be compiled for this machine, not for the target.
    options = ["--only-binary=:all:", "--no-python-downloads", "--color=never"]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "requirements.txt").write_text("\n".join(requirements), encoding="utf-8")
        if constraints:
            Path(scratch, "constraints.txt").write_text("\n".join(constraints), encoding="utf-8")
            options.append("--constraints=constraints.txt")
        command = [uv_program(), "pip", arguments[0], *options, *arguments[1:], "requirements.txt"]
        return process.output_of(command, error, failure, cwd=Path(scratch), env=env).decode()


def solve(component: Component, wanted: Sequence[str], *options: str) -> list[Pin]:
    failure = f"cannot lock {component.name}"
    arguments = ["compile", *_target_options(component), "--format=pylock.toml", *options]
    resolved = tomllib.loads(uv_pip(arguments, wanted, ToolchainError, failure))
    pins = []
    for package in resolved["packages"]:
        for wheel in package.get("wheels", ()):
            name = wheel.get("name") or unquote(wheel["url"].rpartition("/")[2])
            if name.endswith((f"_{component.arch}.whl", *["-any.whl"] * bool(component.python))):
                pins.append(Pin("pypi", package["name"], name, wheel["hashes"]["sha256"]))
    return sorted(pins)


def install(component: Component, pins: Sequence[Pin], folder: Path) -> None:
    hashes = defaultdict(list)
    for pin in pins:
        hashes[f"{pin.name}=={pin.version}"].append(f"--hash=sha256:{pin.sha256}")
    lines = [" ".join([requirement, *options]) for requirement, options in hashes.items()]
    options = [*_target_options(component), "--no-deps", "--require-hashes", f"--target={folder}"]
    failure = f"cannot install {component.name}"
    uv_pip(["install", *options, "-r"], lines, ToolchainError, failure)
    # Installed files are hard links, so damage to the store is damage to uv's cache too.
    if not _are_wheels_intact(folder):
        console.warn(f"uv's copy of {component.name} is damaged, so it is downloaded again")
        clean = [uv_program(), "cache", "clean", f"--cache-dir={cache_folder()}"]
        process.output_of([*clean, *(pin.subdir for pin in pins)], ToolchainError, failure)
        shutil.rmtree(folder)
        uv_pip(["install", *options, "-r"], lines, ToolchainError, failure)


def _target_options(component: Component) -> list[str]:
    platform = f"{component.arch}-manylinux_{component.glibc.replace('.', '_')}"
    options = [f"--python={sys.executable}", f"--python-platform={platform}"]
    options += [f"--python-version={component.python}"] if component.python else []
    return options + ([f"--index={component.index}"] if component.index else [])


def _are_wheels_intact(site_packages: Path) -> bool:
    """Compare installed wheels with their RECORD files."""
    for record_file in site_packages.glob("*.dist-info/RECORD"):
        for row in parse_record_file(record_file.read_text(encoding="utf-8").splitlines()):
            entry = RecordEntry.from_elements(*row)
            if not (path := site_packages / entry.path).is_file():
                return False
            with path.open("rb") as file:
                if not entry.validate_stream(file):
                    return False
    return True
