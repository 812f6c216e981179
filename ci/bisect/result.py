"""What a bisection found. `github.failure` reads its JSON."""

from collections.abc import Sequence
from enum import StrEnum

import msgspec


class Outcome(StrEnum):
    """The values appear in JSON."""

    FOUND = "found"
    RANGE = "range"
    FLAKY = "flaky"
    GOOD_FAILS = "good commit fails"
    PASSES = "bad commit passes"
    STOPPED = "time limit"


class Result(msgspec.Struct, frozen=True):
    """`candidates` may hold the culprit, oldest first."""

    outcome: Outcome
    good: str
    bad: str
    error: str = ""
    culprit: str | None = None
    candidates: Sequence[str] = ()
    dependencies: Sequence[str] | None = None
    """If the good commit fails, those that changed since its nightly. None if that is unknown."""
    runs: int = 0

    @property
    def summary(self) -> str:
        """One sentence, without any text of the project."""
        count, good, bad = len(self.candidates), self.good[:12], self.bad[:12]
        noun = "commit" if count == 1 else "commits"
        return {
            Outcome.FOUND: f"The culprit is {self.culprit}. Its parent passes.",
            Outcome.RANGE: f"The culprit is one of {count} commits. "
            "All but the last fail for another reason.",
            Outcome.FLAKY: "The failure is flaky: one commit both passed and failed.",
            Outcome.GOOD_FAILS: f"The good commit {good} now fails in the same way, "
            "so the cause is not a later commit.",
            Outcome.PASSES: f"The failure did not recur at {bad}. It may be flaky.",
            Outcome.STOPPED: f"The time ran out with {count} {noun} left. "
            "Run the same command again to go on.",
        }[self.outcome]
