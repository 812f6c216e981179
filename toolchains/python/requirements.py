"""Resolve and install Python packages for a target, on the oldest glibc that they run on."""

import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelyard.core import threads
from wheelyard.core.config_tables import WheelTest
from wheelyard.core.errors import CheckError
from wheelyard.core.matrix import Build
from wheelyard.core.platforms import Platform
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.python import venv
from wheelyard.toolchains.sources import pypi

_INDEX_FAILED = "Failed to fetch"


@dataclass(frozen=True)
class Pins:
    """The exact requirements that an installer on the target would choose today."""

    lines: Sequence[str] = ()
    newer: Platform | None = None
    """The platform to run on, if one of them has no wheel for the build's own glibc."""
    replaceable: frozenset[str] = frozenset()
    """The names of those from a URL or a folder, where other bytes can take the same pin."""
    indexes: Sequence[str] = ()
    """uv's options for the indexes to prefer."""

    @classmethod
    def parse(cls, output: str, newer: Platform | None) -> "Pins":
        """uv names the index below each pin that came from one."""
        lines, replaceable = [], set()
        for line, index in re.findall(r"(?m)^(\w.*)(?:\n +# from (.*))?", output):
            lines.append(line)
            if not index.startswith("http"):
                replaceable.add(re.split(r"[ =]", line)[0])
        return cls(lines, newer, frozenset(replaceable))

    def newer_sysroot(self, tools: LockedTools, build: Build) -> Path | None:
        if self.newer is None:
            return None
        sysroot = tools.components.newer_sysroots(build.platform)[self.newer]
        tools.install([sysroot])
        return tools.folder(sysroot)


def resolve(
    tools: LockedTools,
    build: Build,
    wanted: Sequence[str],
    what: str,
    constraints: Sequence[str] = (),
    options: Sequence[str] = (),
) -> Pins:
    """The indexes of `build-against` come first."""
    if not wanted:
        return Pins()
    named = (entry.settings.index for entry in tools.components.config.against)
    indexes = [f"--index={url}" for url in dict.fromkeys(named) if url]
    with tempfile.TemporaryDirectory() as scratch:
        python = Path(sys.executable)
        if build.is_free_threaded:  # uv takes the ABI from an interpreter, never from an option.
            python = venv.create(Path(scratch), build, tools)
        failures = []
        for newer in (None, *tools.components.newer_sysroots(build.platform)):
            platform = newer or build.platform.prebuilt
            arguments = [
                "compile",
                f"--python={python}",
                f"--python-version={build.python_version}",
                f"--python-platform={platform.arch}-manylinux_{platform.glibc.replace('.', '_')}",
                "--no-header",
                "--no-annotate",
                "--emit-index-annotation",
                *indexes,
                *options,
            ]
            try:
                failure = f"{what} have no wheels for {build}"
                output = pypi.uv_pip(arguments, wanted, CheckError, failure, constraints)
                return replace(Pins.parse(output, newer), indexes=indexes)
            except CheckError as error:
                failures.append(error)
                if _INDEX_FAILED in str(error):
                    break
        raise failures[-1]


def resolve_for_wheel_test(
    tools: LockedTools,
    build: Build,
    settings: WheelTest,
    name: str,
    own: Path,
    siblings: Sequence[str] = (),
) -> tuple[Pins, Pins]:
    """Pin what the wheel needs, and what its test command needs. Both include the wheel.

    `own` is the wheel, or a folder whose pyproject.toml has its metadata.
    """

    def pins(lines: Sequence[str]) -> Pins:
        return resolve(tools, build, lines, f"the dependencies of {own.name}", siblings)

    wanted = [[f"{name}[] @ {own.as_uri()}"]]
    if settings.extras or settings.requires:
        wanted.append([f"{name}[{','.join(settings.extras)}] @ {own.as_uri()}", *settings.requires])
    found = threads.parallel_map(pins, wanted, len(wanted))
    return found[0], found[-1]


def lowest(tools: LockedTools, build: Build, wanted: Sequence[str]) -> Sequence[str]:
    """Pin each requirement that has a lower bound to the oldest wheel that it allows."""
    bounded = [line for line in wanted if re.match(r"[^;@]*(>|~=|==)", line)]
    options = "--resolution=lowest-direct", "--no-deps"
    return resolve(tools, build, bounded, "the lowest dependencies", options=options).lines


def install(python: Path, pins: Pins, failure: str) -> None:
    # uv notices a replaced file only if the requirement is its URL.
    names = (line.partition("==")[0] for line in pins.lines)
    again = (f"--reinstall-package={name}" for name in names if name in pins.replaceable)
    arguments = ["install", f"--python={python}", "--no-deps", "--link-mode=copy", *again]
    pypi.uv_pip([*arguments, *pins.indexes, "-r"], pins.lines, CheckError, failure)
