"""Find and file the rollback issue of a pull request."""

import itertools
from functools import cached_property

import msgspec

from wheelyard.ci.github import markers
from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Issue
from wheelyard.ci.rollback.references import Kind
from wheelyard.core.errors import GitHubError

_ISSUES = Permission.ISSUES
_NEWEST_TO_SCAN = 100


class EventMarker(markers.Marker, frozen=True, kw_only=True, tag="rollback"):
    """Marks an issue, and each comment about a later rollback or reland."""

    pr: int
    kind: Kind
    commits: tuple[str, ...]


class LinkMarker(markers.Marker, frozen=True, kw_only=True, tag="rollback-link"):
    """Marks the comment on the pull request. It is written last, so filing is then complete."""

    issue: int


class RollbackIssues:
    """A repository's rollback issues. They are found by listing, because GitHub's search lags."""

    def __init__(self, client: Client, label: str) -> None:
        self._client = client
        self.label = label

    def find(self, number: int, links: list[LinkMarker]) -> list[Issue]:
        """Find a pull request's issues, oldest first, including any that lost the label."""
        linked = [self._client.get(f"issues/{one.issue}", Issue, _ISSUES) for one in links]
        return self._marked_for(number, [*self._labelled, *filter(None, linked), *self._newest()])

    def file(self, event: EventMarker, title: str, text: str) -> list[Issue]:
        """File an issue and return it, with any that a concurrent run filed, oldest first."""

        def filed() -> list[Issue]:
            return self._marked_for(event.pr, self._newest())

        body = markers.with_marker(event, text)
        fields = {"title": title, "body": body, "labels": [self.label]}
        reply = self._client.create("issues", _ISSUES, filed, **fields)
        # The list can lag behind the issue that the reply describes.
        created = [msgspec.convert(reply, Issue)] if reply else []
        found = {issue.number: issue for issue in (*created, *filed())}
        if found:
            return [found[number] for number in sorted(found)]
        raise GitHubError(f"GitHub does not list the issue that was filed for #{event.pr}")

    def close_duplicates(self, issues: list[Issue]) -> None:
        """Close all but the oldest issue, so that concurrent runs keep the same one."""
        for copy in (issue for issue in issues[1:] if issue.state == "open"):
            body = f"{copy.body}\n\nDuplicate of #{issues[0].number}"
            fields = {"state": "closed", "state_reason": "not_planned", "body": body}
            self._client.update("PATCH", f"issues/{copy.number}", _ISSUES, **fields)

    @cached_property
    def _labelled(self) -> list[Issue]:
        return list(self._client.items("issues", Issue, _ISSUES, state="all", labels=self.label))

    def _newest(self) -> list[Issue]:
        listed = self._client.items("issues", Issue, _ISSUES, state="all")
        return list(itertools.islice(listed, _NEWEST_TO_SCAN))

    def _marked_for(self, number: int, issues: list[Issue]) -> list[Issue]:
        found = {}
        for issue in issues:
            event = markers.read_marker(issue, EventMarker)
            if event and event.pr == number and not issue.pull_request and self._is_trusted(issue):
                found[issue.number] = issue
        return [found[key] for key in sorted(found)]

    def _is_trusted(self, issue: Issue) -> bool:
        if issue.is_trusted or issue.has_label(self.label):
            return True
        return issue.user is not None and issue.user == self._client.account
