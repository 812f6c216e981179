"""Filter Bazel's output: show progress while it runs, and an excerpt if it fails."""

import itertools
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from wheelyard.core import console, process

_LINES_SHOWN = 30
_LINES_OF_CONTEXT = 4
_SECONDS_BETWEEN_PROGRESS = 30

_PROGRESS = re.compile(
    r"\[[\d,]+ / [\d,]+\]|(Loading|Analyzing|Computing main repo mapping):|Starting local Bazel"
    r"|Extracting Bazel installation|\.\.\. still trying to connect"
    r"|([\d/]+ [\d:]+ )?Downloading[ :]"
    r"| +(currently loading|Fetching |no actions running)"
)
_ERROR = re.compile(r"ERROR|FATAL")
# Bazel calls this an error, but a project need not have Bazel tests.
_NO_TESTS = "ERROR: No test targets were found"
_NOISE = re.compile(
    r"\s*$|INFO:|DEBUG:|Use --(sandbox_debug|verbose_failures)|Target \S+ failed to build"
    r"|ERROR: (Build did NOT complete|Build failed\. Not running|Couldn't start the build)"
    r"|FAILED:|Executed \d+ out of|\S+ +(NO STATUS|FAILED TO BUILD|SKIPPED|(\(cached\) )?PASSED in)"
    r"|(WARNING: )?errors encountered while"
)
# Bazel follows the failed target with as much of the command line as fits.
_COMMAND = re.compile(r": \S+ failed: error executing .*?\(from (?:\S+ rule )?target (\S+)\).*")
_DIAGNOSTIC = re.compile(r"\b(?:error|Error)\b.{0,20}:|undefined reference")


def progress(step: console.Step) -> Callable[[str], None]:
    """Show each line if the step is live. Otherwise show a heartbeat, and `replay` the rest."""
    if step.is_live:
        return step.show
    shown = time.monotonic()

    def show(line: str) -> None:
        nonlocal shown
        if line.strip() and time.monotonic() - shown > _SECONDS_BETWEEN_PROGRESS:
            shown = time.monotonic()
            step.show(line)

    return show


def replay(log: Path, step: console.Step) -> None:
    """Show the output of a command that succeeded, unless it was shown live."""
    if not step.is_live:
        for line in _without_progress(log):
            if not line.startswith(_NO_TESTS):
                step.show(line)


def excerpt(log: Path) -> str:
    """Return Bazel's first error, or else the last lines of the log."""
    relevant = (line for line in _without_progress(log) if not _NOISE.match(line))
    last = "\n".join(deque(relevant, _LINES_SHOWN))
    if "could not download Bazel" in last:  # Only bazelisk's progress line has the version.
        return process.tail(log).partition("\n")[2]
    return first_error(log) or last


def first_error(log: Path) -> str:
    """Return Bazel's first error with the failed tool's message, or "" if there is none."""
    lines = itertools.dropwhile(lambda line: not _ERROR.match(line), _without_progress(log))
    relevant = [line for line in lines if not _NOISE.match(line)]
    if not relevant:
        return ""
    first, *rest = relevant
    if _COMMAND.search(first):
        # Show only the first failed action, and skip the warnings before its error.
        rest = list(itertools.takewhile(lambda line: not _ERROR.match(line), rest))
        at = next((number for number, line in enumerate(rest) if _DIAGNOSTIC.search(line)), 0)
        rest = rest[max(at - _LINES_OF_CONTEXT, 0) :]
    shown = [_COMMAND.sub(r" in \1", first), *rest]
    return "\n".join(shown[:_LINES_SHOWN])


def _without_progress(log: Path) -> Iterator[str]:
    with log.open(encoding="utf-8") as lines:
        for line in itertools.islice(lines, 1, None):  # The first is the command.
            if not _PROGRESS.match(line):
                yield line.rstrip()
