"""Finds the one issue of a pull request, and files it where there is none."""

import itertools
from functools import cached_property

import msgspec

from wheelyard.ci.github import posts
from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Issue
from wheelyard.ci.rollback.references import Kind
from wheelyard.core.errors import GitHubError

_NEWEST = 100


class Event(msgspec.Struct, frozen=True, kw_only=True, tag="rollback", tag_field="marker"):
    """Marks an issue, and each comment that tells of a later rollback or reland."""

    format: int = 1
    pr: int
    kind: Kind
    commits: tuple[str, ...]


class Link(msgspec.Struct, frozen=True, kw_only=True, tag="rollback-link", tag_field="marker"):
    """Marks the comment on the pull request. It is written last, so it says that all is done."""

    format: int = 1
    issue: int


class Register:
    """It lists issues, because GitHub's search lags."""

    def __init__(self, client: Client, label: str) -> None:
        self._client = client
        self.label = label

    def issues_of(self, number: int, links: list[Link]) -> list[Issue]:
        """Oldest first. The links, and the newest issues, find one that has lost its label."""
        linked = [self._get(link.issue) for link in links]
        return self._belonging(number, [*self._labelled, *filter(None, linked), *self._newest()])

    def file(self, event: Event, title: str, text: str) -> list[Issue]:
        """The pull request's issues afterwards: several, if another run filed one meanwhile."""

        def filed() -> list[Issue]:
            return self._belonging(event.pr, self._newest())

        body = posts.marked(event, text)
        self._client.create(
            "issues", Permission.ISSUES, filed, title=title, body=body, labels=[self.label]
        )
        if issues := filed():
            return issues
        raise GitHubError(f"GitHub does not list the issue that was filed for #{event.pr}")

    def close_duplicates(self, issues: list[Issue]) -> None:
        """Every run keeps the oldest, so two runs agree without speaking."""
        for copy in (issue for issue in issues[1:] if issue.state == "open"):
            body = f"{copy.body}\n\nDuplicate of #{issues[0].number}"
            fields = {"state": "closed", "state_reason": "not_planned", "body": body}
            self._client.change("PATCH", f"issues/{copy.number}", Permission.ISSUES, **fields)

    @cached_property
    def _labelled(self) -> list[Issue]:
        query = {"state": "all", "labels": self.label}
        return list(self._client.each("issues", Issue, Permission.ISSUES, **query))

    def _newest(self) -> list[Issue]:
        listed = self._client.each("issues", Issue, Permission.ISSUES, state="all")
        return list(itertools.islice(listed, _NEWEST))

    def _get(self, number: int) -> Issue | None:
        return self._client.get(f"issues/{number}", Issue, Permission.ISSUES)

    def _belonging(self, number: int, issues: list[Issue]) -> list[Issue]:
        found = {}
        for issue in issues:
            event = posts.marker_in(issue, Event)
            if event and event.pr == number and not issue.pull_request and self._is_ours(issue):
                found[issue.number] = issue
        return [found[key] for key in sorted(found)]

    def _is_ours(self, issue: Issue) -> bool:
        if issue.is_from_insider or issue.has_label(self.label):
            return True
        return issue.user is not None and issue.user == self._client.account
