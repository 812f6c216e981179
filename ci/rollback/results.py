"""The results of `github.rollback`, as text, JSON and a job summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from wheelyard.ci.github import markdown
from wheelyard.ci.rollback.references import Kind
from wheelyard.core import secrets
from wheelyard.core.errors import GitHubError


class Action(StrEnum):
    """What a run did about a commit."""

    FILED = "filed"
    REOPENED = "reopened"
    COMMENTED = "commented"
    CLOSED = "closed"
    UNCHANGED = "unchanged"
    FOUND = "found"  # A dry run without a token, which cannot look at issues.
    UNRESOLVED = "no pull request"
    FAILED = "failed"


@dataclass(frozen=True)
class RollbackResult:
    """One rollback or reland, of one pull request or of none."""

    commit: str
    subject: str
    kind: Kind | None
    action: Action
    pr: int | None = None
    issue: int | None = None
    detail: str = ""
    dry_run: bool = False

    @property
    def change(self) -> str:
        return f"{self.kind or 'commit'}{f' of #{self.pr}' if self.pr else ''}"

    @property
    def outcome(self) -> str:
        text = f"{self.action} #{self.issue}" if self.issue else str(self.action)
        return f"would be {text}" if self.dry_run and self.action != Action.UNCHANGED else text

    def __str__(self) -> str:
        heading = f"{self.commit[:10]} {self.change}: {self.outcome}"
        return "\n    ".join(filter(None, (heading, self.subject[:200], self.detail)))


def summary(results: Sequence[RollbackResult]) -> str:
    items = []
    for result in results:
        detail = f" ({markdown.code(secrets.redact(result.detail))})" if result.detail else ""
        subject = markdown.code(result.subject)
        items.append(f"{result.commit} {subject}, {result.change}: **{result.outcome}**{detail}")
    return markdown.summary_list("Rollbacks", items)


def require_no_failure(results: Sequence[RollbackResult]) -> None:
    failed = [f"{one.commit[:10]}: {one.detail}" for one in results if one.action == Action.FAILED]
    if failed:
        raise GitHubError("\n".join(failed), "The rest is done. Run it again for these commits.")
