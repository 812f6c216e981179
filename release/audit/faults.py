"""What an audit finds, and how that is put into a check."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wheelyard.release.record import Check, Status

_MOST_NAMED, _MOST_LINES = 3, 20


@dataclass(frozen=True)
class Fault:
    """The file and the cause read as one sentence."""

    file: str
    cause: str
    cure: str
    is_warning: bool = False


def check_of(name: str, faults: Iterable[Fault], otherwise: Status, detail: str = "") -> Check:
    """`otherwise` and `detail` hold if there are only warnings."""
    found = list(faults)
    errors = _lines(fault for fault in found if not fault.is_warning)
    warnings = tuple(_lines(fault for fault in found if fault.is_warning))
    if errors:
        return Check(name, Status.FAILED, "\n  ".join(errors), warnings=warnings)
    return Check(name, otherwise, detail, warnings=warnings)


def short_list(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def _lines(faults: Iterable[Fault]) -> list[str]:
    """One wrong flag spoils a hundred files, so those with the same cause share a line."""
    files: dict[tuple[str, str], dict[str, None]] = {}
    for fault in faults:
        files.setdefault((fault.cause, fault.cure), {})[fault.file] = None
    lines = [
        f"{first} {cause}. {cure}." + (f" The same holds for {short_list(rest)}." if rest else "")
        for (cause, cure), (first, *rest) in files.items()
    ]
    left_out = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + ([f"There are {left_out} more."] if left_out > 0 else [])
