"""How a task failed, in a form that other runs can compare, and the file that passes it on."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from wheelyard.core import secrets

FILE_VARIABLE = "WHEELYARD_FAILURE_FILE"
"""Names the file in which a failed task describes its error."""
RETEST_VARIABLE = "WHEELYARD_RETEST"
"""Set, it turns the cache of wheel tests off."""
LINES_SEARCHED = 10_000
"""At the end of a test's log."""

_DIAGNOSTIC = re.compile(r"\b(?:error|Error(?: in \w+)?)\b:.*|undefined reference.*")
# Folders, line numbers, versions, times and addresses differ between commits with one fault.
_INCIDENTAL = re.compile(r"\S*/|0x[0-9a-f]+|\d+")
_LINES = 3
# As unittest, pytest, GoogleTest and TAP name a test that has failed.
_FAILED_CASE = re.compile(
    r"(?m)^(?:(?:FAIL|ERROR): (\w+ \([\w.]+\))|(?:FAILED|ERROR) (\S+::\S+)"
    r"|\[  FAILED  \] ([\w/]+\.[\w/]+)|not ok \d+ (.+))"
)


class Symptom(NamedTuple):
    """Two runs fail in the same way if they share one."""

    subject: str
    """A Bazel test's label, the name of a check, or the kind of error."""
    detail: str

    @classmethod
    def of(cls, subject: str, text: str, *, from_end: bool = False) -> "Symptom":
        """A compiler's first error tells more than the lines around it."""
        lines = list(filter(str.strip, text.splitlines()))
        ends = lines[-_LINES:] if from_end else lines[:_LINES]
        chosen = [] if from_end else _DIAGNOSTIC.findall(text)[:1]
        return cls(subject, " ".join(_INCIDENTAL.sub("", " ".join(chosen or ends)).split()))

    @classmethod
    def of_test(cls, subject: str, ending: str, output: str) -> list["Symptom"]:
        """For a test program that wrote no report: its failed cases, or else its last words."""
        cases = dict.fromkeys(map("".join, _FAILED_CASE.findall(output)))
        said = f"{ending} {cls.of('', output, from_end=True).detail}"
        return [cls(subject, one) for one in cases or [said]]

    @property
    def is_of_bazel_test(self) -> bool:
        return self.subject.startswith(("//", "@"))


class Failure(msgspec.Struct, frozen=True):
    """A task's error. `packages` are those that a failed wheel test had installed."""

    error: str
    symptoms: Sequence[Symptom] = ()
    build: str = ""
    packages: Sequence[str] = ()

    def save(self) -> None:
        if name := os.environ.get(FILE_VARIABLE):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(secrets.redact(msgspec.json.encode(self).decode()), "utf-8")
