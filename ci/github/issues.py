"""Find and file the issues that a bot keeps, one for each subject."""

import itertools
from collections.abc import Callable, Iterable
from functools import cached_property

import msgspec

from wheelyard.ci.github import markers
from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Issue
from wheelyard.core.errors import AccessError, GitHubError, UsageError

_ISSUES = Permission.ISSUES
_NEWEST_TO_SCAN = 100

IsAbout = Callable[[Issue], bool]
"""Whether an issue's marker is for the subject."""


def require_label(label: str) -> None:
    if "," in label or len(label) > 50:
        raise UsageError("--label cannot hold a comma, or more than 50 characters")


class MarkedIssues:
    """They are found by listing, because GitHub's search lags."""

    def __init__(self, client: Client, label: str) -> None:
        self._client = client
        self._label = label

    def find(self, is_about: IsAbout, linked: Iterable[int] = ()) -> list[Issue]:
        """Oldest first, including any that lost the label."""
        named = [self._client.get(f"issues/{one}", Issue, _ISSUES) for one in linked]
        return self._marked(is_about, [*self._labelled, *filter(None, named), *self._newest()])

    def file(self, is_about: IsAbout, marker: markers.Marker, title: str, text: str) -> list[Issue]:
        """File an issue and return it, with any that a concurrent run filed, oldest first."""

        def filed() -> list[Issue]:
            return self._marked(is_about, self._newest())

        fields = {
            "title": title,
            "body": markers.with_marker(marker, text),
            "labels": [self._label],
        }
        reply = self._client.create("issues", _ISSUES, filed, **fields)
        # The list can lag behind the issue that the reply describes.
        created = [msgspec.convert(reply, Issue)] if reply else []
        found = {issue.number: issue for issue in (*created, *filed())}
        if found:
            return [found[number] for number in sorted(found)]
        raise GitHubError(f"GitHub does not list the issue that was filed as {title!r}")

    def require_label_on(self, issue: Issue) -> None:
        if not issue.has_label(self._label):
            problem = f"GitHub dropped the label of #{issue.number}, and its assignees"
            raise AccessError(problem, f"Use an account with push access, and `{_ISSUES}`.")

    def close_duplicates(self, issues: list[Issue]) -> None:
        """Close all but the oldest issue, so that concurrent runs keep the same one."""
        for copy in (issue for issue in issues[1:] if issue.state == "open"):
            body = f"{copy.body}\n\nDuplicate of #{issues[0].number}"
            fields = {"state": "closed", "state_reason": "not_planned", "body": body}
            self._client.update("PATCH", f"issues/{copy.number}", _ISSUES, **fields)

    @cached_property
    def _labelled(self) -> list[Issue]:
        return list(self._client.items("issues", Issue, _ISSUES, state="all", labels=self._label))

    def _newest(self) -> list[Issue]:
        listed = self._client.items("issues", Issue, _ISSUES, state="all")
        return list(itertools.islice(listed, _NEWEST_TO_SCAN))

    def _marked(self, is_about: IsAbout, issues: list[Issue]) -> list[Issue]:
        own = (one for one in issues if not one.pull_request and is_about(one))
        found = {issue.number: issue for issue in own if self._is_trusted(issue)}
        return [found[key] for key in sorted(found)]

    def _is_trusted(self, issue: Issue) -> bool:
        if issue.is_trusted or issue.has_label(self._label):
            return True
        return issue.user is not None and issue.user == self._client.account
