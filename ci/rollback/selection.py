"""Select the commits to scan: those of a push, of a range, or since a time."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from wheelyard.ci.github import actions
from wheelyard.ci.github.client import Client
from wheelyard.ci.rollback import clone
from wheelyard.ci.rollback.github_history import GitHubHistory
from wheelyard.ci.rollback.history import Commit, History
from wheelyard.core.errors import UsageError
from wheelyard.core.github_config import duration_of

_MAX_COMMITS_IN_EVENT = 2048
# GitHub's Revert button and its merge queue push these branches, which may never be merged.
_TEMPORARY_BRANCH = re.compile(r"revert-\d+-|gh-readonly-queue/")


@dataclass(frozen=True)
class Selection:
    """Commits, oldest first, and the branch that they are on."""

    commits: list[Commit]
    history: History
    branch: str
    pushed_sha: str | None = None
    """The head of the push, which may no longer be the head of the branch."""


def select(
    commit_range: str | None, since: str | None, repo: str, client: Client | None
) -> Selection | None:
    if commit_range and since:
        raise UsageError("--range and --since do not go together", "Give one of them.")
    if commit_range:
        start, dots, end = commit_range.strip().partition("..")
        if not dots or end.startswith("."):
            raise UsageError(f'--range "{commit_range}" is not A..B', "Write it like v1.0..main.")
        history, branch = _open_branch(end or "HEAD", repo, client)
        return Selection(history.commits_after(start), history, branch)
    if since:
        moment = _parse_since(since.strip())
        history, branch = _open_branch("HEAD", repo, client)
        return Selection(history.commits_since(moment), history, branch)
    return _from_push(repo, client)


def _from_push(repo: str, client: Client | None) -> Selection | None:
    """Select the push's commits, or return None if nothing landed on a branch."""
    is_push = os.environ.get("GITHUB_EVENT_NAME", "push") == "push"
    push = actions.event(actions.PushEvent, "push") if is_push else None
    if push is None:
        raise UsageError("there is no push event to read", "Add --range A..B, or --since DATE.")
    branch = push.ref.removeprefix("refs/heads/")
    if branch == push.ref or not push.after.strip("0") or _TEMPORARY_BRANCH.match(branch):
        return None
    history = _open_history(push.after, repo, client)
    if len(push.commits) >= _MAX_COMMITS_IN_EVENT:
        start = push.before
        if not start.strip("0"):  # A new branch: compare it with the default branch.
            default = push.repository.default_branch if push.repository else ""
            start = "" if default == branch else default
        # After a forced push only GitHub still has the old commit.
        source = GitHubHistory(client, push.after) if client else history
        return Selection(source.commits_after(start), history, branch, push.after)
    listed = {one.id: one for one in (*push.commits, push.head_commit) if one}.values()
    commits = [Commit(one.id, one.message, one.author_name) for one in listed]
    return Selection(commits, history, branch, push.after)


def after_push(selected: Selection, client: Client) -> Selection:
    """Select the commits that have reached the branch since the push."""
    history, pushed = GitHubHistory(client, selected.branch), selected.pushed_sha
    tip = history.commit(selected.branch) if pushed else None
    later = history.commits_after(pushed) if pushed and tip and tip.sha != pushed else []
    return Selection(later, history, selected.branch)


def _parse_since(text: str) -> datetime:
    """Parse `--since`. git would read a typo as "now", and find nothing."""
    if (age := duration_of(re.sub(r"(?i)[ .]ago$", "", text))) is not None:
        return datetime.now(UTC) - age
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        advice = 'Write it like 2026-01-31, 2026-01-31T12:00+01:00 or "3 days".'
        raise UsageError(f'--since "{text}" is not a date or an age', advice) from error
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _open_branch(name: str, repo: str, client: Client | None) -> tuple[History, str]:
    branch = clone.resolve_branch(name)
    if local := clone.Clone.open(name, repo):
        return local, branch
    if branch == "HEAD":
        branch = os.environ.get("GITHUB_REF_NAME", branch)
    return _open_history(branch, repo, client), branch


def _open_history(head: str, repo: str, client: Client | None) -> History:
    if local := clone.Clone.open(head, repo):
        return local
    if client is None:
        raise UsageError(
            f"this folder is not a full clone that has {head}",
            "Run it in one (`git fetch --unshallow` completes a clone), or set GITHUB_TOKEN.",
        )
    return GitHubHistory(client, head)
