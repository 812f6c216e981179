"""Search a line of commits for the first bad one, and trust no single run."""

import itertools
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Protocol

from wheelyard.ci.bisect.result import Outcome


class Verdict(StrEnum):
    """How a commit's run ended."""

    GOOD = "good"
    BAD = "bad"
    OTHER = "fails for another reason"


class Judge(Protocol):
    """Runs the task at a commit."""

    def first(self, commit: str) -> Verdict:
        """The commit's first verdict, which is remembered."""

    def stays_bad(self, commit: str) -> bool:
        """Whether it fails again."""

    def stays_good(self, commit: str) -> bool:
        """Whether it passes several more times."""


def run(line: Sequence[str], judge: Judge) -> tuple[Outcome, Sequence[str]]:
    """`line` starts with the good commit, and its last one has failed. Also return candidates."""
    verdicts = {line[-1]: Verdict.BAD}
    while untested := _next(line, verdicts):
        verdicts[untested] = judge.first(untested)
    low, high = bounds(line, verdicts)
    # The good commit runs only if no later one has passed.
    start = judge.first(line[low])
    if start == Verdict.BAD:
        return Outcome.GOOD_FAILS if judge.stays_bad(line[0]) else Outcome.FLAKY, ()
    if not judge.stays_bad(line[high]):
        return Outcome.FLAKY, ()
    if start == Verdict.OTHER:
        return Outcome.RANGE, line[: high + 1]
    if not judge.stays_good(line[low]):
        return Outcome.FLAKY, ()
    return Outcome.FOUND if high - low == 1 else Outcome.RANGE, line[low + 1 : high + 1]


def bounds(line: Sequence[str], verdicts: Mapping[str, Verdict]) -> tuple[int, int]:
    """The places of the first bad commit, and of the last good one before it."""
    places = range(1, len(line))
    high = next((at for at in places if verdicts.get(line[at]) == Verdict.BAD), len(line) - 1)
    good = (at for at in range(high) if verdicts.get(line[at]) == Verdict.GOOD)
    return max(good, default=0), high


def _next(line: Sequence[str], verdicts: Mapping[str, Verdict]) -> str | None:
    """The middle of the longest untested stretch, since broken commits come in rows."""
    low, high = bounds(line, verdicts)
    tested = [low, *(at for at in range(low + 1, high) if line[at] in verdicts), high]
    start, end = max(itertools.pairwise(tested), key=lambda gap: gap[1] - gap[0])
    return line[(start + end) // 2] if end - start > 1 else None
