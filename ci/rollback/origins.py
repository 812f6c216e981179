"""Read from a commit's message which pull request it came from."""

import re
from dataclasses import dataclass

from wheelyard.ci.rollback import references
from wheelyard.ci.rollback.history import subject_of
from wheelyard.ci.rollback.references import NUMBER, Reference

MERGE = re.compile(
    rf"(?:Merge pull request|Auto merge of|Rollup merge of) #({NUMBER})\b(?: (?:from|-) (\S+))?"
)
COPYBARA_TITLE = re.compile(rf"PR #({NUMBER}): ")
NUMBER_SUFFIX = re.compile(rf"\((?:#|GH-|gh-)({NUMBER})\)\.?$")

# Copybara, Meta's ShipIt, PyTorch's merge bot, and the scripts of Angular and Node.js.
# A search for a line break is several times faster than one for `^`.
_IMPORT = re.compile(
    r"\n(?:Imported from GitHub PR|Merging this change closes|COPYBARA_INTEGRATE_REVIEW="
    r"|Pull[ -]Request(?: resolved|-resolved)?:|PR Close|PR-URL:) ?"
)


@dataclass(frozen=True)
class Origin:
    """A commit's pull request. One that a tool imported may show as closed, not merged."""

    number: int
    imported: bool


def imported_pull(message: str) -> Reference | None:
    """The pull request that a tool imported the commit from, in any repository."""
    lines = f"\n{message}"
    for marker in _IMPORT.finditer(lines):
        if match := references.REFERENCE.match(lines, marker.end()):
            return references.from_match(match)
    return None


def parse_origin(message: str, repo: str) -> Origin | None:
    subject = subject_of(message)
    if imported := imported_pull(message):
        ours = references.belongs_to(imported, repo) and isinstance(imported.target, int)
        return Origin(int(imported.target), imported=True) if ours else None
    if match := COPYBARA_TITLE.match(subject):
        return Origin(int(match[1]), imported=True)
    if match := MERGE.match(subject):
        return Origin(int(match[1]), imported="PiperOrigin-RevId:" in message)
    match = NUMBER_SUFFIX.search(subject)
    return Origin(int(match[1]), imported=False) if match else None
