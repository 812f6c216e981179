"""Solve and install conda packages."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import astuple
from importlib import util
from pathlib import Path
from typing import Any

from wheelyard.core import console, files, process
from wheelyard.core.errors import ToolchainError
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.lock.lockfile import Pin
from wheelyard.toolchains.sources import licenses, pypi

CHANNEL = "conda-forge"
RATTLER = "py-rattler>=0.30,<1"

_PACKAGE = re.compile(r"(.+-[^-]+-[^-]+)\.(?:conda|tar\.bz2)")


class _UnsolvableError(ToolchainError):
    """The channel answered, and lacks the packages."""


def is_available(component: Component) -> bool:
    """Whether the channel has the packages. A network failure is raised."""
    try:
        return bool(solve(component))
    except _UnsolvableError:
        return False


def solve(component: Component) -> list[Pin]:
    answer = _call_rattler(
        console.Step(lambda line: None),
        cache=str(files.cache_folder() / "repodata"),
        channel=CHANNEL,
        subdir=component.subdir,
        specs=component.specs,
        glibc=component.glibc,
        exclude=component.exclude,
        drops_excluded_first=component.kind == "bazel",
    )
    if "error" in answer:
        error = _UnsolvableError if answer.get("is_unsolvable") else ToolchainError
        advice = f"Choose versions that {CHANNEL} has, and check that it can be reached."
        raise error(f"cannot lock {component.name}: {answer['error']}", advice)
    return [Pin(CHANNEL, *fields) for fields in answer["pins"]]


def install(component: Component, pins: Sequence[Pin], folder: Path, step: console.Step) -> None:
    # Unpacked downloads would double the store's size, so they go when the task ends.
    # Packages of two architectures can share a file name, and would evict each other.
    cache = files.folder_until_exit(files.cache_folder() / "downloads") / component.subdir
    unpacked = []
    for pin in pins:
        if (parts := _PACKAGE.fullmatch(pin.file)) is None:
            raise ToolchainError(f"{pin.file} is not a conda package", "Restore wheelyard.lock.")
        unpacked.append(cache / parts[1])
    step.show(f"downloading {len(pins)} conda package{'s' * (len(pins) > 1)}")
    where = {"cache": str(cache), "folder": str(folder), "subdir": component.subdir}
    if error := _call_rattler(step, pins=list(map(astuple, pins)), **where).get("error"):
        advice = "Check the network and the mirror. If a hash differs, do not trust the download."
        raise ToolchainError(f"cannot install {component.name}: {error}", advice)
    licenses.keep_from_packages(unpacked, folder)


def _call_rattler(step: console.Step, **request: object) -> dict[str, Any]:
    """Return the fields of all its messages."""
    answer: dict[str, Any] = {}

    def receive(line: str) -> None:
        message = json.loads(line) if line.startswith('{"') else {}
        answer.update(message)
        if "downloading" in message and step.is_live:
            step.show(f"downloading {message['downloading']}")
        if "progress" in message:
            step.advance(*message["progress"])

    python, env = _python_with_rattler()
    with tempfile.TemporaryDirectory() as scratch:
        given, log = Path(scratch, "request.json"), Path(scratch, "log")
        given.write_text(json.dumps(request), encoding="utf-8")
        command: process.Command = [*python, Path(__file__).with_name("rattler_program.py"), given]
        if process.run_logged(command, log, receive, cwd=Path(scratch), env=env) != 0:
            answer["error"] = f"py-rattler did not run:\n{process.tail(log)}"
    return answer


def _python_with_rattler() -> tuple[list[str], dict[str, str]]:
    if (spec := util.find_spec("rattler")) and spec.origin:
        # An isolated build's packages are on a path that its child processes do not get.
        packages = str(Path(spec.origin).parents[1])
        return [sys.executable, "-P"], {**os.environ, "PYTHONPATH": packages}
    run = ["run", "--no-project", "--isolated", "--python=3+gil", f"--with={RATTLER}"]
    return [pypi.uv_program(), *run, "python", "-I"], pypi.uv_environment()
