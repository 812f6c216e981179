"""Follows what a commit names back to the pull requests that it takes out or brings back."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from wheelyard.ci.rollback import reading, references
from wheelyard.ci.rollback.history import Commit, History, Pulls
from wheelyard.ci.rollback.reading import Reading
from wheelyard.ci.rollback.references import Kind, Targets
from wheelyard.core.errors import GitHubError

MAX_TARGETS = 200
MAX_CHAIN = 100


@dataclass
class Resolution:
    """What a commit does to each pull request, and why some of its targets lead to none."""

    kind: Kind
    effects: dict[int, Kind] = field(default_factory=dict)
    dead_ends: list[str] = field(default_factory=list)


class Resolver:
    """Remembers each commit, because chains share their links."""

    def __init__(
        self, history: History, pulls: Pulls, repo: str, patterns: reading.Compiled
    ) -> None:
        self._history = history
        self._pulls = pulls
        self._repo = repo
        self._known: dict[str, Resolution] = {}
        self._read = functools.cache(lambda message: reading.read(message, repo, patterns))

    def resolve(self, commit: Commit) -> Resolution:
        if self._read(commit.message).kind == Kind.NONE:
            return Resolution(Kind.NONE)
        found = self._follow(commit, MAX_CHAIN)
        if why := self._pulls.why_not_landed(commit):
            return Resolution(found.kind, dead_ends=[why])
        if found.kind == Kind.RELAND and not found.effects:
            return Resolution(found.kind, self._mentioned(commit))
        return found

    def _follow(self, commit: Commit, links_left: int) -> Resolution:
        if commit.sha not in self._known:
            said = self._read(commit.message)
            if said.kind != Kind.NONE and not (said.undone or said.redone):
                # A squash may keep only the title of what GitHub's Revert button wrote.
                described = self._read(self._pulls.description(commit))
                said = described if described.kind == said.kind else said
            if len(said.undone) + len(said.redone) > MAX_TARGETS or not links_left:
                limits = f"{MAX_TARGETS} targets, or a chain of {MAX_CHAIN} reverts"
                raise GitHubError(f"it is past the limit of {limits}")
            self._known[commit.sha] = self._resolve(commit, said, links_left - 1)
        return self._known[commit.sha]

    def _resolve(self, commit: Commit, said: Reading, links_left: int) -> Resolution:
        found = Resolution(said.kind)
        for number, target in self._landed(commit, said.undone, said.quoted_prs, found):
            earlier = self._follow(target, links_left)
            if earlier.kind == Kind.ROLLBACK:
                found.kind = Kind.RELAND
            if earlier.effects:
                flipped = {pr: kind.opposite for pr, kind in earlier.effects.items()}
                found.effects = flipped | found.effects
            elif found.kind == Kind.ROLLBACK:
                self._add(found, commit, target, number)
        for number, target in self._landed(commit, said.redone, (), Resolution(said.kind)):
            earlier = self._follow(target, links_left)
            found.effects = dict.fromkeys(earlier.effects, Kind.RELAND) | found.effects
            if earlier.kind == Kind.NONE and found.kind == Kind.RELAND:
                self._add(found, commit, target, number)
        if found.kind == Kind.ROLLBACK and not said.undone:
            found.dead_ends.append("it names no commit or pull request of this repository")
        return found

    def _add(self, found: Resolution, commit: Commit, target: Commit, number: int | None) -> None:
        origin = number or self._pulls.origin(target)
        if origin is None:
            found.dead_ends.append(f"{target.sha[:10]} came from no pull request")
        elif number or origin != self._pulls.origin(commit):  # Else both are of one pull request.
            found.effects.setdefault(origin, found.kind)

    def _landed(
        self, commit: Commit, named: Targets, quoted_prs: Sequence[int], found: Resolution
    ) -> list[tuple[int | None, Commit]]:
        """The named commits, then each named pull request with the commit that landed it."""
        landed: list[tuple[int | None, Commit]] = []
        for sha in named.commits:
            target = self._history.commit(sha)
            if target and self._history.precedes(target.sha, commit.sha):
                landed.append((None, target))
            else:
                found.dead_ends.append(f"{sha[:10]} is not on this branch")
        # A number in a reverted title may be another repository's, so its commit decides.
        decided = quoted_prs if landed and len(landed) == len(named.commits) else ()
        for number in (number for number in named.prs if number not in decided):
            if target := self._pulls.landing(number, commit):
                landed.append((number, target))
            else:
                found.dead_ends.append(f"#{number} is no pull request that landed on this branch")
        return landed

    def _mentioned(self, commit: Commit) -> dict[int, Kind]:
        """For "second try, same as #12". This can close an issue, but never leads to a new one."""
        named = Targets.of(references.all_in(commit.message), self._repo).prs[:MAX_TARGETS]
        landed = {n: one for n in named if (one := self._pulls.landing(n, commit))}
        plain = {n: one for n, one in landed.items() if self._read(one.message).kind == Kind.NONE}
        return {
            number: Kind.RELAND
            for number, target in plain.items()
            if len(plain) == 1 or target.subject.removesuffix(f" (#{number})") in commit.message
        }
