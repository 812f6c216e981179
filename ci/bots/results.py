"""The results of the bots, as text, JSON and a job summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from wheelyard.ci.github import markdown
from wheelyard.core import secrets
from wheelyard.core.errors import GitHubError


class Action(StrEnum):
    """What a bot did to an issue or a pull request."""

    ROUTED = "routed"
    ANSWERED = "answered"
    REMINDED = "reminded"
    UNCHANGED = "unchanged"
    FAILED = "failed"


@dataclass(frozen=True)
class BotResult:
    """One issue's or pull request's result. The last three fields are what was added."""

    number: int
    action: Action
    detail: str
    dry_run: bool = False
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    comment: str | None = None

    @property
    def outcome(self) -> str:
        if self.dry_run and self.action not in (Action.UNCHANGED, Action.FAILED):
            return f"would be {self.action}"
        return str(self.action)

    @property
    def description(self) -> str:
        added = {"labels": self.labels, "reviewers": self.reviewers}
        lists = (f"{what}: {', '.join(names)}" for what, names in added.items() if names)
        return "; ".join([self.detail, *lists])

    def __str__(self) -> str:
        preview = (self.comment or "").splitlines() if self.dry_run else []
        return "\n    ".join([f"#{self.number} {self.outcome}: {self.description}", *preview])


def unchanged(number: int, reason: str) -> BotResult:
    return BotResult(number, Action.UNCHANGED, reason)


def summary(title: str, results: Sequence[BotResult]) -> str:
    items = []
    for result in results:
        description = markdown.code(secrets.redact(result.description))
        items.append(f"#{result.number} **{result.outcome}**: {description}")
    return markdown.summary_list(title, items)


def require_no_failure(results: Sequence[BotResult]) -> None:
    if failed := [f"#{one.number}: {one.detail}" for one in results if one.action == Action.FAILED]:
        raise GitHubError("\n".join(failed), "The rest is done. A rerun does only what is left.")
