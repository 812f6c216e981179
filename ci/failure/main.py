"""The `github.failure` task. All state is on GitHub, and each step can be repeated."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from wheelyard.ci.failure.reports import Reports
from wheelyard.ci.github import assignees, markdown, markers
from wheelyard.ci.github.client import Client, Permission, RequestRejected
from wheelyard.ci.github.issues import MarkedIssues
from wheelyard.ci.github.models import Issue, Pull
from wheelyard.ci.rollback.github_history import GitHubHistory, GitHubPulls
from wheelyard.ci.rollback.issues import CulpritMarker, LinkMarker
from wheelyard.core import files
from wheelyard.core.errors import UsageError
from wheelyard.core.symptoms import Symptom


class RunMarker(markers.Marker, frozen=True, kw_only=True, tag="failure"):
    """Marks the issue, and each comment about a later run. `key` is for a workflow and a branch."""

    key: str
    run: tuple[int, int]
    """Its id and its attempt."""
    passed: bool = False
    error: str = ""
    """A digest, so that the same error is not quoted each night."""
    pr: int | None = None


class Run(NamedTuple):
    """The workflow's run."""

    name: str
    branch: str
    sha: str
    order: tuple[int, int]
    url: str

    @classmethod
    def from_environment(cls, repo: str, name: str | None) -> "Run":
        env, server = os.environ, os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        try:
            number, attempt = int(env["GITHUB_RUN_ID"]), int(env.get("GITHUB_RUN_ATTEMPT", "1"))
            url = f"{server}/{repo}/actions/runs/{number}/attempts/{attempt}"
            title = name or env["GITHUB_WORKFLOW"]
            return cls(title, env["GITHUB_REF_NAME"], env["GITHUB_SHA"], (number, attempt), url)
        except (KeyError, ValueError) as error:
            problem = f"a variable of the workflow's run is missing or wrong: {error}"
            raise UsageError(problem, "Run this task in GitHub Actions.") from error


@dataclass(frozen=True)
class FailureResult:
    """`action` is filed, commented, closed or unchanged."""

    action: str
    issue: int | None = None
    pr: int | None = None
    dry_run: bool = False

    def __str__(self) -> str:
        subject = f"#{self.issue}" if self.issue else "The issue"
        if self.action == "unchanged":
            return f"{subject} is up to date." if self.issue else "No issue is open."
        return f"{subject} {'would be' if self.dry_run else 'was'} {self.action}."


class Reporter:
    """Keeps one open issue while a workflow fails on a branch."""

    def __init__(self, client: Client, run: Run, label: str, dry_run: bool) -> None:
        self._client, self._run, self._dry_run = client, run, dry_run
        self._issues, self._key = (
            MarkedIssues(client, label),
            files.digest(run.name, run.branch)[:16],
        )
        found = self._issues.find(self._is_ours)
        self._open = [issue for issue in found if issue.state == "open"]
        self._issue = next(iter(self._open or found[::-1]), None)
        self._events: list[RunMarker] = []
        if self._issue:
            first = markers.read_marker(self._issue, RunMarker)
            self._events = [*filter(None, [first]), *self._comments(self._issue).markers(RunMarker)]

    def passed(self) -> FailureResult:
        if not (self._issue and self._open) or self._is_outdated:
            return self._result("unchanged")
        if not self._dry_run:
            self._issues.close_duplicates(self._open)
            marker = RunMarker(key=self._key, run=self._run.order, passed=True)
            if marker not in self._events:
                text = f"It passes again at {self._run.sha}. [Log]({self._run.url})"
                self._comments(self._issue).add(marker, text)
            fields = {"state": "closed", "state_reason": "completed"}
            self._client.update(
                "PATCH", f"issues/{self._issue.number}", Permission.ISSUES, **fields
            )
        return self._result("closed")

    def failed(self, reports: Reports) -> FailureResult:
        is_recorded = any(one.run == self._run.order for one in self._events)
        if self._is_outdated or (is_recorded and not self._open):
            return self._result("unchanged")
        pull, known = self._pull_of(reports.culprit), self._events if self._open else []
        error = files.digest(Symptom.of("", reports.error).detail)[:16]
        marker = RunMarker(
            key=self._key, run=self._run.order, error=error, pr=pull.number if pull else None
        )
        action = "unchanged" if is_recorded else "commented" if self._open else "filed"
        if self._dry_run:
            return FailureResult(
                action, self._open[0].number if self._open else None, marker.pr, True
            )
        taken = {one.login for one in self._open[0].assignees or ()} if self._open else set()
        room = assignees.MAX_ASSIGNEES - len(taken)
        logins, others = assignees.choose(self._client, pull, room) if pull else ([], [])
        is_same = bool(known) and known[-1].error == error
        parts = ["It failed again, with the same error." if is_same else reports.quoted_error]
        parts.append(f"At {self._run.sha}. [Log]({self._run.url})")
        parts += reports.findings()
        if pull and all(one.pr != pull.number for one in known):
            parts += [f"It came from #{pull.number} ({markdown.code(pull.title)})."]
            parts += assignees.mention([one for one in others if one not in taken])
        if action == "filed":
            self._file(marker, parts)
        elif action == "commented":
            self._comments(self._open[0]).add(marker, "\n\n".join(parts))
        self._issues.close_duplicates(self._open)
        if pull:
            self._link(pull, self._open[0], logins)
        return self._result(action, marker.pr)

    @property
    def _is_outdated(self) -> bool:
        """Someone may repeat an old run."""
        return any(one.run > self._run.order for one in self._events)

    def _is_ours(self, issue: Issue) -> bool:
        marker = markers.read_marker(issue, RunMarker)
        return marker is not None and marker.key == self._key

    def _file(self, marker: RunMarker, parts: list[str]) -> None:
        def is_current(issue: Issue) -> bool:
            return issue.state == "open" and self._is_ours(issue)

        title = markdown.line(f"{self._run.name} fails on {self._run.branch}", 200)
        text = "\n\n".join([*parts, "A run that passes closes this issue."])
        self._open = self._issues.file(is_current, marker, title, text)
        self._issue = self._open[0]
        self._issues.require_label_on(self._issue)

    def _pull_of(self, culprit: str | None) -> Pull | None:
        """Only a commit of the run's own history can be blamed."""
        history = GitHubHistory(self._client, self._run.sha)
        if not (culprit and (culprit == self._run.sha or history.precedes(culprit, self._run.sha))):
            return None
        pulls, commit = (
            GitHubPulls(self._client, history, self._run.branch),
            history.commit(culprit),
        )
        number = pulls.pull_number(commit) if commit else None
        return pulls.pull(number) if number else None

    def _link(self, pull: Pull, issue: Issue, logins: list[str]) -> None:
        """The comment on the pull request comes last, so people are assigned only once."""
        on_pull = markers.Comments(self._client, pull.number, Permission.PULL_REQUESTS, issue.user)
        if (link := CulpritMarker(issue=issue.number)) in on_pull.markers(CulpritMarker):
            return
        if logins:
            path = f"issues/{issue.number}/assignees"
            self._client.update("POST", path, Permission.ISSUES, assignees=logins)
        for rollback in on_pull.markers(LinkMarker):
            text = f"#{pull.number} was rolled back. #{rollback.issue} tracks that."
            self._comments(issue).add_once(rollback, text)
        text = f"{markdown.code(self._run.name)} fails since this was merged. See #{issue.number}."
        with suppress(RequestRejected):  # It is locked.
            on_pull.add(link, text)

    def _comments(self, issue: Issue) -> markers.Comments:
        return markers.Comments(self._client, issue.number, Permission.ISSUES, issue.user)

    def _result(self, action: str, pull: int | None = None) -> FailureResult:
        issue = self._issue.number if self._issue and self._open else None
        return FailureResult(action, issue, pull, self._dry_run)
