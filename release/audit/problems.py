"""The problems that an audit finds, and how they become a check's result."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelyard.release.dist.record import Check, Status

_MAX_NAMES, _MAX_LINES = 3, 20


class Problem(NamedTuple):
    """An error or a warning, shown as "FILE CAUSE. ADVICE."."""

    file: str
    cause: str
    advice: str
    is_warning: bool = False


def to_check(name: str, problems: Iterable[Problem], status: Status, detail: str = "") -> Check:
    """Return a failed check if there is an error, and else one with `status` and `detail`."""
    found = list(problems)
    if errors := _format(problem for problem in found if not problem.is_warning):
        status, detail = Status.FAILED, "\n  ".join(errors)
    warnings = _format(problem for problem in found if problem.is_warning)
    return Check(name, status, detail, warnings=tuple(warnings))


def short_list(names: Sequence[str]) -> str:
    rest = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def _format(problems: Iterable[Problem]) -> list[str]:
    """One wrong flag can affect a hundred files, so files with the same problem share a line."""
    files: dict[str, dict[str, None]] = {}
    for problem in problems:
        files.setdefault(f"{problem.cause}. {problem.advice}.", {})[problem.file] = None
    lines = [
        f"{first} {text}" + (f" The same applies to {short_list(rest)}." if rest else "")
        for text, (first, *rest) in files.items()
    ]
    omitted = len(lines) - _MAX_LINES
    return lines[:_MAX_LINES] + ([f"There are {omitted} more."] if omitted > 0 else [])
