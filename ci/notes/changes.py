"""List the pull requests that a release adds, without those that were rolled back."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Pull
from wheelyard.ci.notes import shipped
from wheelyard.ci.rollback import classifier, origins
from wheelyard.ci.rollback.clone import Clone
from wheelyard.ci.rollback.github_history import GitHubPulls
from wheelyard.ci.rollback.history import Commit, PullLookup, subject_of
from wheelyard.ci.rollback.references import Kind
from wheelyard.ci.rollback.resolver import Resolver
from wheelyard.core import git
from wheelyard.core.errors import UsageError

# The token of a workflow has 1,000 requests an hour.
_MAX_LOOKUPS = 300
_PARTIAL = re.compile(r"(?i)\b(partial(ly)?|partly|parts? of)\b")
_CHERRY_PICK = re.compile(r"cherry picked from commit ([0-9a-f]{40})")


@dataclass(frozen=True)
class Entry:
    """A pull request, or a commit that came from none."""

    title: str
    number: int | None
    commit: str
    labels: Sequence[str] = ()


def between(previous: str, commit: str, repo: str, client: Client | None) -> list[Entry]:
    """Oldest first. Without a `previous` commit, the whole history counts."""
    if (history := Clone.open(commit, repo)) is None:
        advice = "Run `git fetch --unshallow --tags`, or give actions/checkout `fetch-depth: 0`."
        raise UsageError(f"the notes need the whole history of {commit[:12]}", advice)
    commits = history.commits_after(previous)
    on_github = GitHubPulls(client, history, "") if client else None
    entries = _entries(commits, history, repo, on_github)
    if client and on_github:
        entries = _with_details(entries, client, on_github, _time_of(previous))
    repo = repo or _named_by_reverts(commits)
    undone, relands = _undone(commits, entries, history, repo)
    gone = {one.commit for one in entries if undone & {one.number, one.commit}}
    staying = {one.commit for one in entries} - gone
    gone -= shipped.among(gone - relands, staying | (gone & relands), previous, commit)
    earlier = _backported(previous, commit, repo)
    return [
        one for one in entries if one.commit not in gone and not earlier & {one.number, one.commit}
    ]


def _named_by_reverts(commits: Sequence[Commit]) -> str:
    """GitHub's Revert button writes the repository's own name."""
    found = (re.search(r"(?m)^Reverts ([\w.-]+/[\w.-]+)#\d+", one.message) for one in commits)
    return next((one[1] for one in found if one), "")


class _Numbers:
    """Implements `PullLookup` with git, and with the numbers that only GitHub could tell."""

    def __init__(self, history: Clone, entries: Sequence[Entry]) -> None:
        self._history = history
        self._numbers = {one.commit: one.number for one in entries}
        self._commits = {one.number: one.commit for one in entries}

    def description(self, _commit: Commit, /) -> str:
        return ""

    def why_not_landed(self, _commit: Commit, /) -> str:
        return ""

    def pull_number(self, commit: Commit) -> int | None:
        return self._history.pull_number(commit) or self._numbers.get(commit.sha)

    def landing_commit(self, number: int, before: Commit) -> Commit | None:
        sha = self._commits.get(number, "")
        is_earlier = sha and self._history.precedes(sha, before.sha)
        return (
            self._history.commit(sha)
            if is_earlier
            else self._history.landing_commit(number, before)
        )


def _entries(
    commits: Sequence[Commit], history: Clone, repo: str, github: PullLookup | None
) -> list[Entry]:
    found: dict[int | str, Entry] = {}
    lookups = itertools.count()
    for commit in commits:
        origin, number = origins.parse_origin(commit.message, repo), history.pull_number(commit)
        if origin is None and (number or commit.subject.startswith("Merge ")):
            continue  # Its merge stands for it.
        if number is None and github and next(lookups) < _MAX_LOOKUPS:
            number = github.pull_number(commit)
        found[number or commit.sha] = Entry(_title(commit), number, commit.sha)
    return list(found.values())


def _title(commit: Commit) -> str:
    subject = commit.subject
    if origins.MERGE.match(subject):
        subject = subject_of(commit.message.lstrip().partition("\n")[2]) or subject
    return origins.NUMBER_SUFFIX.sub("", origins.COPYBARA_TITLE.sub("", subject, count=1)).strip()


def _with_details(
    entries: Sequence[Entry], client: Client, github: GitHubPulls, since: datetime
) -> list[Entry]:
    """One page lists 100 pull requests, which is cheaper than asking for each."""
    wanted, pulls = {one.number for one in entries if one.number}, dict[int | None, Pull]()
    query = {"state": "closed", "sort": "updated", "direction": "desc"}
    for pull in itertools.islice(
        client.items("pulls", Pull, Permission.PULL_REQUESTS, **query), 100 * len(wanted)
    ):
        if pull.updated_at < since or not wanted:
            break
        if pull.number in wanted:
            wanted.remove(pull.number)
            pulls[pull.number] = pull
    pulls |= {one.number: one for one in map(github.pull, sorted(wanted)[:_MAX_LOOKUPS]) if one}
    return [
        replace(
            one,
            title=pulls[one.number].title,
            labels=[label.name for label in pulls[one.number].labels],
        )
        if one.number in pulls
        else one
        for one in entries
    ]


def _undone(
    commits: Sequence[Commit], entries: Sequence[Entry], history: Clone, repo: str
) -> tuple[set[int | str], set[str]]:
    """The changes that ended rolled back, and the rollbacks and relands that tell users nothing.

    Also return the commits of the relands.
    """
    events: dict[int, list[tuple[Kind, int | str]]] = defaultdict(list)
    by_commit, listed = {one.commit: one for one in entries}, {one.number for one in entries}
    carriers, pulls = set[int | str](), _Numbers(history, entries)
    resolver, relands = Resolver(history, pulls, repo, ()), set[str]()
    for commit in (one for one in commits if not _PARTIAL.search(one.subject)):
        entry = by_commit.get(commit.sha)
        key = (entry.number or entry.commit) if entry else pulls.pull_number(commit) or commit.sha
        effects = resolver.resolve(commit).effects
        for number, kind in effects.items():
            events[number].append((kind, key))
        if effects and entry:  # A pull request that holds a revert beside other work stays.
            carriers.add(key)
            relands.update([commit.sha] if Kind.RELAND in effects.values() else [])
    dropped: set[int | str] = set()
    for number, steps in events.items():
        if number in listed:
            dropped.update([number] if steps[-1][0] == Kind.ROLLBACK else [])
        elif steps[0][0] == steps[-1][0]:  # It changes what an earlier release did.
            carriers.discard(steps[-1][1])
    return dropped | carriers | _undone_commits(commits, by_commit.keys(), entries, repo), relands


def _undone_commits(
    commits: Sequence[Commit], listed: Collection[str], entries: Sequence[Entry], repo: str
) -> set[str]:
    """Commits without a pull request cancel in pairs, newest first."""
    plain = {one.commit[:7]: one.commit for one in entries if one.number is None}
    cancelled: set[str] = set()
    for commit in reversed(commits):
        if (
            commit.sha in listed
            and commit.sha not in cancelled
            and not _PARTIAL.search(commit.subject)
        ):
            named = classifier.parse(commit.message, repo).reverted.commits
            targets = {plain.get(sha[:7], "") for sha in named}
            if targets and "" not in targets and targets.isdisjoint(cancelled):
                cancelled |= {commit.sha, *targets}
    return cancelled


def _backported(previous: str, commit: str, repo: str) -> set[int | str]:
    """What the previous release's branch had picked from this one."""
    words = "log", "-z", "--no-show-signature", "--format=%H%n%B", f"{commit}..{previous}", "--"
    picks: dict[str, set[int | str]] = {}
    for entry in reversed(git.fields(Path.cwd(), *words)) if previous else ():
        sha, _, message = entry.partition("\n")
        verdict = classifier.classify(message, repo)
        numbers = set(map(int, re.findall(r"\(#(\d+)\)", subject_of(message))))
        if verdict.kind == Kind.ROLLBACK:
            numbers -= set(verdict.prs)
            picks = {
                one: names
                for one, names in picks.items()
                if names.isdisjoint(verdict.prs) and not one.startswith(tuple(verdict.commits))
            }
        picks[sha] = {*numbers, *_CHERRY_PICK.findall(message)}
    return {name for names in picks.values() for name in names}


def _time_of(commit: str) -> datetime:
    words = "log", "-1", "--no-show-signature", "--format=%ct", commit
    return datetime.fromtimestamp(int(git.output(Path.cwd(), *words)) if commit else 0, UTC)
