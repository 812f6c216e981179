"""The `github.triage` task: route a pull request, or answer an issue."""

from dataclasses import replace
from pathlib import Path

from wheelyard.ci.bots import replies, results, routing, settings
from wheelyard.ci.bots.results import BotResult
from wheelyard.ci.github import actions
from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Issue, Pull
from wheelyard.core.errors import UsageError


def run(
    start: Path, number: int | None, repo: str | None, at: str | None, dry_run: bool
) -> BotResult:
    config = settings.load(start)
    number, is_pull = (number, False) if number else _number_from_event()
    client = actions.require_client(repo)
    subject = _fetch(client, number, is_pull)
    if isinstance(subject, Pull):
        result = routing.route(client, subject, config.github.partners, dry_run)
    else:
        result = replies.answer_issue(client, subject, config, at, dry_run)
    result = replace(result, dry_run=dry_run)
    actions.add_to_summary(results.summary("Triage", [result]))
    return result


def _number_from_event() -> tuple[int, bool]:
    """The event's issue or pull request number, and whether it is known to be a pull request."""
    event = actions.event(actions.IssueOrPullEvent, "issue or pull request")
    if event is None or (subject := event.pull_request or event.issue) is None:
        raise UsageError("there is no issue or pull request event to read", "Add --number N.")
    return subject.number, event.pull_request is not None


def _fetch(client: Client, number: int, is_pull: bool) -> Issue | Pull:
    """Fetch the current state, because the event may be old or the run may be a rerun."""
    issue = None if is_pull else client.get(f"issues/{number}", Issue, Permission.ISSUES)
    is_pull = is_pull or bool(issue and issue.pull_request is not None)
    found = client.get(f"pulls/{number}", Pull, Permission.PULL_REQUESTS) if is_pull else issue
    if found is None:
        raise UsageError(f"{client.repo} has no issue or pull request #{number}")
    return found
