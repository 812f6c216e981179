"""Match labels against the `check.ignore` entries."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


class IgnoreMatcher:
    """Records which entries have matched, so that unused ones can be reported."""

    def __init__(self) -> None:
        self.used: set[str] = set()

    def matches(self, entries: Sequence[str], *labels: str) -> bool:
        matching = {entry for entry in entries for label in labels if _entry_matches(entry, label)}
        self.used |= matching
        return bool(matching)


def _entry_matches(entry: str, label: str) -> bool:
    """An entry is a label, one of Bazel's target patterns, or a glob."""
    package, _, name = entry.partition(":")
    if package.endswith("..."):
        return (label.partition(":")[0] + "/").startswith(package.removesuffix("..."))
    name = "*" if name in ("all", "all-targets") else name or package.rpartition("/")[2]
    return fnmatchcase(label, f"{package}:{name}")
