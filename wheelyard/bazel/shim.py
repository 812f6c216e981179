"""The `bazel` script that a project's own commands find on PATH, and the events that it leaves."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from wheelyard.bazel import bazelrc
from wheelyard.bazel.events import Events
from wheelyard.bazel.launcher import Launcher

_EVENTS = "events"
_PYTHONPATH_FOR_RUN = 'for word; do [ "$word" = run ] && export PYTHONPATH={}; done\n'
_SCRIPT = """#!/bin/sh
[ "$1" = --version ] && exec {bazelisk} --version
case $1 in clean | shutdown) exit 0 ;; esac # wheelyard still needs the outputs.
[ -e {events} ] && mv {events} {events}.$$
{packages}exec {bazelisk} {startup} "$@"
"""


def event_flags(folder: Path) -> list[str]:
    return [
        f"--build_event_json_file={folder / _EVENTS}",
        "--nobuild_event_json_file_path_conversion",
    ]


def write(folder: Path, launcher: Launcher, bazelrc_text: str, packages: Path | None) -> None:
    """A Python program that the script starts with `run` can import from `packages`."""
    (folder / "bazelrc").write_text(bazelrc_text, "utf-8")
    # It sets the variables itself, because its caller may replace the environment.
    variables = (f"{name}={value}" for name, value in launcher.variables.items())
    script = _SCRIPT.format(
        events=shlex.quote(str(folder / _EVENTS)),
        packages=_PYTHONPATH_FOR_RUN.format(shlex.quote(str(packages))) if packages else "",
        bazelisk=shlex.join(["/usr/bin/env", *variables, str(launcher.bazelisk)]),
        startup=shlex.join([*bazelrc.STARTUP_FLAGS, f"--bazelrc={folder / 'bazelrc'}"]),
    )
    for name in ("bazel", "bazelisk"):
        (folder / name).write_bytes(os.fsencode(script))
        (folder / name).chmod(0o755)


def take_events(folder: Path, launcher: Launcher) -> Iterator[Events]:
    """Those of each command since the last call. They include the environment, so none is kept."""
    for path in sorted(folder.glob(f"{_EVENTS}*")):
        events = Events.read(path, launcher.decode)
        path.unlink()
        yield events
