"""File, close and reopen one pull request's issue to match its rollbacks and relands.

All state is on GitHub, and each step can be repeated, so a run finishes what another began.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress

from wheelyard.ci.github import assignees, markdown, markers
from wheelyard.ci.github.client import Client, Permission, RequestRejected
from wheelyard.ci.github.issues import MarkedIssues
from wheelyard.ci.github.models import Issue, Pull, User
from wheelyard.ci.rollback.history import Change, Commit, History
from wheelyard.ci.rollback.issues import CulpritMarker, EventMarker, LinkMarker, about
from wheelyard.ci.rollback.references import Kind
from wheelyard.ci.rollback.results import Action, RollbackResult
from wheelyard.core import console

_MAX_QUOTED_COMMITS = 5
_MAX_MESSAGE_LENGTH = 5000
_HASH_LENGTH = 16
_STATE_AFTER = {
    Kind.ROLLBACK: {"state": "open", "state_reason": "reopened"},
    Kind.RELAND: {"state": "closed", "state_reason": "completed"},
}


class Tracker:
    """Updates the issue of one pull request. In a dry run it only reads."""

    def __init__(
        self, client: Client, issues: MarkedIssues, history: History, pull: Pull, dry_run: bool
    ) -> None:
        self._client = client
        self._issues = issues
        self._history = history
        self._pull = pull
        self._dry_run = dry_run
        self._issue: Issue | None = None
        self._events: list[EventMarker] = []
        self._is_open = False

    def apply(self, changes: Sequence[Change]) -> Iterator[RollbackResult]:
        """Record each change that is new. `changes` must be oldest first."""
        links = self._comments_on_pull().markers(LinkMarker)
        if issues := self._issues.find(about(self._pull.number), [one.issue for one in links]):
            self._resume(issues)
        # A merge and the commits in it say the same thing, and count as one event.
        for (kind, is_recorded), group in itertools.groupby(changes, self._group_key):
            commits = [commit for _, commit in group]
            hashes = tuple(commit.sha[:_HASH_LENGTH] for commit in commits)
            event = EventMarker(pr=self._pull.number, kind=kind, commits=hashes)
            action, detail = (Action.UNCHANGED, "") if is_recorded else self._record(event, commits)
            sha, subject = commits[0].sha, commits[0].subject
            issue = self._issue.number if self._issue else None
            yield RollbackResult(sha, subject, kind, action, event.pr, issue, detail, self._dry_run)

    def _group_key(self, change: Change) -> tuple[Kind, bool]:
        short = change[1].sha[:_HASH_LENGTH]
        return change[0], any(short in event.commits for event in self._events)

    def _record(self, event: EventMarker, commits: list[Commit]) -> tuple[Action, str]:
        if not self._events:
            if event.kind == Kind.RELAND:
                return Action.UNCHANGED, "it has no issue"
            return Action.FILED, self._file(event, commits)
        if not self._is_new(event):
            return Action.UNCHANGED, ""
        was_open, self._is_open = self._is_open, event.kind == Kind.ROLLBACK
        self._events.append(event)
        if self._issue and not self._dry_run:
            if was_open != self._is_open:  # First, because the comment marks the event as done.
                path = f"issues/{self._issue.number}"
                self._client.update("PATCH", path, Permission.ISSUES, **_STATE_AFTER[event.kind])
            what = "rolled back again" if event.kind == Kind.ROLLBACK else "relanded"
            self._comments(self._issue).add(event, f"#{event.pr} was {what}.\n\n{_quote(commits)}")
        if was_open == self._is_open:
            return Action.COMMENTED, ""
        return (Action.REOPENED if self._is_open else Action.CLOSED), ""

    def _is_new(self, event: EventMarker) -> bool:
        """False for an older commit, and for a rebased or cherry-picked copy of the last one."""
        last, precedes = self._events[-1], self._history.precedes
        if event.kind != last.kind:
            return not precedes(event.commits[-1], last.commits[-1])
        return event.kind == Kind.ROLLBACK and precedes(last.commits[-1], event.commits[-1])

    def _file(self, event: EventMarker, commits: list[Commit]) -> str:
        logins, others = assignees.choose(self._client, self._pull)
        title = f"PR #{event.pr} was rolled back: {markdown.line(self._pull.title, 200)}"
        if self._dry_run:
            self._events, self._is_open = [event], True
        else:
            body = _issue_body(self._pull, commits, others)
            issues = self._issues.file(about(event.pr), event, title, body)
            self._resume(issues, logins)
            self._issues.require_label_on(issues[0])
        return f"{title} (for {', '.join([*logins, *others]) or 'no one'})"

    def _resume(self, issues: list[Issue], chosen: list[str] | None = None) -> None:
        """Load the oldest issue's state, and finish filing it if an earlier run did not."""
        issue = self._issue = issues[0]
        self._is_open = issue.state == "open"
        first = markers.read_marker(issue, EventMarker)
        self._events = [*filter(None, [first]), *self._comments(issue).markers(EventMarker)]
        if self._dry_run:
            return
        self._issues.close_duplicates(issues)
        link = LinkMarker(issue=issue.number)
        on_pull = self._comments_on_pull(issue.user)
        if link in on_pull.markers(LinkMarker):
            return
        for failure in on_pull.markers(CulpritMarker):
            on_failure = markers.Comments(
                self._client, failure.issue, Permission.ISSUES, issue.user
            )
            with suppress(RequestRejected):  # It is locked or deleted.
                on_failure.add_once(
                    link, f"#{self._pull.number} was rolled back. #{issue.number} tracks that."
                )
        if not issue.assignees and (
            logins := chosen or assignees.choose(self._client, self._pull)[0]
        ):
            path = f"issues/{issue.number}/assignees"
            self._client.update("POST", path, Permission.ISSUES, assignees=logins)
        text = f"This pull request was rolled back. #{issue.number} tracks what comes next."
        try:
            on_pull.add(link, text)
        except RequestRejected as error:
            if error.status != 403:
                raise
            console.note(f"#{self._pull.number} is locked, so it gets no comment")

    def _comments(self, issue: Issue) -> markers.Comments:
        return markers.Comments(self._client, issue.number, Permission.ISSUES, issue.user)

    def _comments_on_pull(self, trusted: User | None = None) -> markers.Comments:
        return markers.Comments(self._client, self._pull.number, Permission.PULL_REQUESTS, trusted)


def _issue_body(pull: Pull, commits: Sequence[Commit], unassigned: Sequence[str]) -> str:
    parts = [f"#{pull.number} ({markdown.code(pull.title)}) was rolled back.", _quote(commits)]
    parts += assignees.mention(unassigned)
    parts.append("A reland closes this issue. If the change is not coming back, close it by hand.")
    return "\n\n".join(parts)


def _quote(commits: Sequence[Commit]) -> str:
    parts = [
        f"{commit.sha}, by {markdown.code(commit.author)}, says:\n\n"
        + markdown.block(commit.message, _MAX_MESSAGE_LENGTH)
        for commit in commits[:_MAX_QUOTED_COMMITS]
    ]
    if len(commits) > _MAX_QUOTED_COMMITS:
        parts.append(f"{len(commits) - _MAX_QUOTED_COMMITS} more commits follow.")
    return "\n\n".join(parts)
