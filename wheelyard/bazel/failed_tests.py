"""Summarise failed Bazel tests, with one log excerpt for each cause."""

import re
import signal
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelyard.bazel.events import TestRun
from wheelyard.core import process

_CAUSES_SHOWN, _NAMES_SHOWN, _LINES_SHOWN = 3, 3, 20
_SIGNAL_OFFSET = 128  # A shell's exit status for a signal is this plus its number.
_HEADER = re.compile(r"\Aexec \$\{PAGER.*\nExecuting tests from .*\n-+\n?")
_EXIT_IN_REPORT = re.compile(r'<error message="exited with error code (\d{1,3})"')
# Paths, labels, times and addresses differ from test to test.
_INCIDENTAL = re.compile(r"\S*/\S*|0x[0-9a-f]+|\d+\.\d+|\d+ ?ms")


@dataclass(frozen=True)
class Failure:
    """One failed test."""

    label: str
    status: str
    where: str
    exit_code: int | None
    output: str
    log: Path | None
    is_finding: bool = False
    """The output is a sanitizer's report."""

    def __str__(self) -> str:
        heading = f"{self.label} {self.status.lower()} on {self.where}{_exit_text(self.exit_code)}"
        text = f"{heading}:\n{self.output or 'It wrote nothing.'}"
        return f"{text}\nIts log is {self.log}" if self.log else text

    @property
    def cause(self) -> Hashable:
        """Equal for tests that ended in the same way, with the same last lines of output."""
        if self.is_finding:  # Its places in the source.
            return self.where, tuple(re.findall(r"\S+\.\w+:\d+", self.output)[:1])
        last = "\n".join(self.output.splitlines()[-3:]).replace(self.label.rpartition(":")[2], "")
        return self.status, self.where, self.exit_code, _INCIDENTAL.sub("", last)


def describe(test: TestRun, where: str, log: Path | None) -> Failure:
    output = _HEADER.sub("", process.tail(log)) if log else ""
    shown = "\n".join(output.splitlines()[-_LINES_SHOWN:])
    return Failure(test.label, test.status, where, _exit_code(test), shown, log)


def summarise(failures: Sequence[Failure]) -> str:
    by_cause = defaultdict(list)
    for failure in failures:
        by_cause[failure.cause].append(failure)
    groups, lines = list(by_cause.values()), []
    for first, *alike in groups[:_CAUSES_SHOWN]:
        lines.append(str(first))
        if alike:
            lines.append(f"{len(alike)} more ended in the same way: {_names(alike)}")
    if others := [failure for group in groups[_CAUSES_SHOWN:] for failure in group]:
        lines.append(f"{len(others)} more failed in other ways: {_names(others)}")
    return "\n".join(lines)


def _names(failures: Sequence[Failure]) -> str:
    names = ", ".join(failure.label for failure in failures[:_NAMES_SHOWN])
    return f"{names}, ..." if len(failures) > _NAMES_SHOWN else names


def _exit_code(test: TestRun) -> int | None:
    code = test.exit_code
    if code is None and test.report and test.report.is_file():
        found = _EXIT_IN_REPORT.search(test.report.read_text(encoding="utf-8", errors="replace"))
        code = int(found[1]) if found else None
    return code if code and test.status != "TIMEOUT" else None


def _exit_text(code: int | None) -> str:
    if code is None:
        return ""
    with suppress(ValueError):
        return f" with signal {signal.Signals(code - _SIGNAL_OFFSET).name} (exit status {code})"
    return f" with exit status {code}"
