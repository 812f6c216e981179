"""The `github.rollback` task: select commits, resolve their rollbacks, and update the issues."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from wheelyard.ci.github import actions
from wheelyard.ci.github.client import Client
from wheelyard.ci.github.issues import MarkedIssues, require_label
from wheelyard.ci.rollback import results, selection
from wheelyard.ci.rollback.classifier import CompiledPatterns, compile_patterns
from wheelyard.ci.rollback.clone import Clone
from wheelyard.ci.rollback.github_history import GitHubPulls
from wheelyard.ci.rollback.history import Change, Commit
from wheelyard.ci.rollback.references import Kind
from wheelyard.ci.rollback.resolver import Resolver
from wheelyard.ci.rollback.results import Action, RollbackResult
from wheelyard.ci.rollback.selection import Selection
from wheelyard.ci.rollback.tracker import Tracker
from wheelyard.core.errors import GitHubError, UsageError

_Changes = dict[int, list[Change]]
"""The rollbacks and relands of each pull request number, oldest first."""


@dataclass(frozen=True)
class RollbackOptions:
    """The task's flags."""

    range: str | None
    since: str | None
    repo: str | None
    label: str
    patterns: Sequence[str]
    dry_run: bool


def run(options: RollbackOptions) -> list[RollbackResult]:
    """Run the task. A commit that fails gives a failed result, and the rest go on."""
    require_label(options.label)
    # A workflow's input is one value with one pattern per line.
    lines = (line for value in options.patterns for line in value.splitlines() if line.strip())
    patterns = compile_patterns(lines)
    repo = actions.repository_name(options.repo)
    client = actions.connect(repo)
    if client is None and not options.dry_run:
        raise UsageError("GITHUB_TOKEN is not set", "Set it, or add --dry-run to ask git alone.")
    selected = selection.select(options.range, options.since, repo, client)
    outcomes: list[RollbackResult] = []
    try:
        if selected and client:
            outcomes += _track_issues(selected, client, patterns, options)
        elif selected:
            outcomes += _list_from_clone(selected, repo, patterns)
    finally:  # Also report what was done before a fatal error.
        if outcomes:
            actions.add_to_summary(results.summary(outcomes))
    return outcomes


def _resolve(
    commits: Sequence[Commit], resolver: Resolver
) -> tuple[_Changes, list[RollbackResult]]:
    """Group the changes by pull request. Commits that do not resolve give results at once."""
    changes: _Changes = defaultdict(list)
    unresolved = []
    for commit in commits:
        sha, subject = commit.sha, commit.subject
        try:
            resolved = resolver.resolve(commit)
        except GitHubError as error:
            unresolved.append(RollbackResult(sha, subject, None, Action.FAILED, detail=str(error)))
            continue
        for number, kind in resolved.effects.items():
            changes[number].append((kind, commit))
        if resolved.kind == Kind.ROLLBACK and resolved.problems:
            detail = "; ".join(resolved.problems)
            unresolved.append(
                RollbackResult(sha, subject, resolved.kind, Action.UNRESOLVED, detail=detail)
            )
    return changes, unresolved


def _list_from_clone(
    selected: Selection, repo: str, patterns: CompiledPatterns
) -> list[RollbackResult]:
    local = selected.history
    assert isinstance(local, Clone), "without a token there is no other history"
    changes, outcomes = _resolve(selected.commits, Resolver(local, local, repo, patterns))
    outcomes += [
        RollbackResult(commit.sha, commit.subject, kind, Action.FOUND, number)
        for number, pull_changes in changes.items()
        for kind, commit in pull_changes
    ]
    order = {commit.sha: rank for rank, commit in enumerate(selected.commits)}
    return sorted(outcomes, key=lambda result: order[result.commit])


def _track_issues(
    selected: Selection, client: Client, patterns: CompiledPatterns, options: RollbackOptions
) -> Iterator[RollbackResult]:
    opened = set()
    for result in _update_issues(selected, client, patterns, options):
        if result.kind == Kind.ROLLBACK and result.issue:
            opened.add(result.pr)
        yield result
    if opened and not options.dry_run:
        # The run for a later reland may have come first, with no issue to close.
        later = selection.after_push(selected, client)
        yield from _update_issues(later, client, patterns, options, only=opened)


def _update_issues(
    selected: Selection,
    client: Client,
    patterns: CompiledPatterns,
    options: RollbackOptions,
    only: Container[int | None] | None = None,
) -> Iterator[RollbackResult]:
    pulls = GitHubPulls(client, selected.history, selected.branch)
    resolver = Resolver(selected.history, pulls, client.repo, patterns)
    changes, unresolved = _resolve(selected.commits, resolver)
    if only is None:
        yield from unresolved
    else:
        changes = {number: changes[number] for number in changes if number in only}
    issues = MarkedIssues(client, options.label)
    for number, pull_changes in changes.items():
        try:
            pull = pulls.pull(number)
            if pull is None:
                raise GitHubError(f"#{number} is gone")
            tracker = Tracker(client, issues, selected.history, pull, options.dry_run)
            yield from tracker.apply(pull_changes)
        except GitHubError as error:
            kind, commit = pull_changes[-1]
            yield RollbackResult(
                commit.sha, commit.subject, kind, Action.FAILED, number, detail=str(error)
            )
