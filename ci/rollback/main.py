"""The whole job of `github.rollback`."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wheelyard.ci.github import actions
from wheelyard.ci.rollback import reading, results, selection
from wheelyard.ci.rollback.chains import Resolver
from wheelyard.ci.rollback.clone import Clone
from wheelyard.ci.rollback.history import Change, Commit
from wheelyard.ci.rollback.references import Kind
from wheelyard.ci.rollback.results import Action, Result
from wheelyard.ci.rollback.selection import Selection
from wheelyard.core.errors import GitHubError, UsageError

if TYPE_CHECKING:
    from wheelyard.ci.github.client import Client

_Changes = dict[int, list[Change]]
"""For each pull request, what happened to it, oldest first."""


@dataclass(frozen=True)
class Options:
    """The task's flags."""

    range: str | None
    since: str | None
    repo: str | None
    label: str
    patterns: Sequence[str]
    dry_run: bool


def run(options: Options) -> list[Result]:
    """Failures of single commits are among the results."""
    if "," in options.label or len(options.label) > 50:
        raise UsageError("--label cannot hold a comma, or more than 50 characters")
    # One value may hold a pattern a line, as a workflow's input does.
    lines = (line for value in options.patterns for line in value.splitlines() if line.strip())
    patterns = reading.compile_patterns(lines)
    repo = actions.repository(options.repo)
    client = actions.connect(repo)
    if client is None and not options.dry_run:
        raise UsageError("GITHUB_TOKEN is not set", "Set it, or add --dry-run to ask git alone.")
    chosen = _select(options, repo, client)
    found: list[Result] = []
    try:
        if chosen and client:
            found += _track(chosen, client, patterns, options)
        elif chosen:
            found += _list(chosen, repo, patterns)
    finally:  # What was done before a fatal error is reported too.
        if found:
            actions.add_to_summary(results.summary(found))
    return found


def _select(options: Options, repo: str, client: "Client | None") -> Selection | None:
    if options.range and options.since:
        raise UsageError("--range and --since do not go together", "Give one of them.")
    if options.range:
        return selection.of_range(options.range, repo, client)
    if options.since:
        return selection.since(options.since, repo, client)
    return selection.of_push(repo, client)


def _resolve(commits: Sequence[Commit], resolver: Resolver) -> tuple[_Changes, list[Result]]:
    changes: _Changes = defaultdict(list)
    others = []
    for commit in commits:
        try:
            resolved = resolver.resolve(commit)
        except GitHubError as error:
            others.append(
                Result(commit.sha, commit.subject, None, Action.FAILED, detail=str(error))
            )
            continue
        for number, kind in resolved.effects.items():
            changes[number].append((kind, commit))
        if resolved.kind == Kind.ROLLBACK and resolved.dead_ends:
            why = "; ".join(resolved.dead_ends)
            others.append(
                Result(commit.sha, commit.subject, resolved.kind, Action.UNRESOLVED, detail=why)
            )
    return changes, others


def _list(chosen: Selection, repo: str, patterns: reading.Compiled) -> list[Result]:
    local = chosen.history
    assert isinstance(local, Clone), "without a token there is no other history"
    changes, found = _resolve(chosen.commits, Resolver(local, local, repo, patterns))
    found += [
        Result(commit.sha, commit.subject, kind, Action.FOUND, number)
        for number, happened in changes.items()
        for kind, commit in happened
    ]
    order = {commit.sha: rank for rank, commit in enumerate(chosen.commits)}
    return sorted(found, key=lambda result: order[result.commit])


def _track(
    chosen: Selection, client: "Client", patterns: reading.Compiled, options: Options
) -> Iterator[Result]:
    opened = set()
    for result in _apply(chosen, client, patterns, options):
        if result.kind == Kind.ROLLBACK and result.issue:
            opened.add(result.pr)
        yield result
    if opened and not options.dry_run:
        # The run for a later reland may have come first, and found no issue to close.
        later = selection.after_push(chosen, client)
        yield from _apply(later, client, patterns, options, only=opened)


def _apply(
    chosen: Selection,
    client: "Client",
    patterns: reading.Compiled,
    options: Options,
    only: Container[int | None] | None = None,
) -> Iterator[Result]:
    from wheelyard.ci.rollback.hosted import HostedPulls
    from wheelyard.ci.rollback.register import Register
    from wheelyard.ci.rollback.tracker import Services, Tracker

    pulls = HostedPulls(client, chosen.history, chosen.branch)
    changes, others = _resolve(
        chosen.commits, Resolver(chosen.history, pulls, client.repo, patterns)
    )
    if only is None:
        yield from others
    else:
        changes = {number: changes[number] for number in changes if number in only}
    services = Services(client, Register(client, options.label), chosen.history, options.dry_run)
    for number, happened in changes.items():
        try:
            pull = pulls.pull(number)
            if pull is None:
                raise GitHubError(f"#{number} is gone")
            yield from Tracker(services, pull).apply(happened)
        except GitHubError as error:
            kind, commit = happened[-1]
            yield Result(commit.sha, commit.subject, kind, Action.FAILED, number, detail=str(error))
