"""Follow a commit's chain of reverts to the pull requests that it rolls back or relands."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from wheelyard.ci.rollback import classifier, references
from wheelyard.ci.rollback.classifier import CompiledPatterns, ParsedMessage
from wheelyard.ci.rollback.history import Commit, History, PullLookup
from wheelyard.ci.rollback.references import Kind, Targets
from wheelyard.core.errors import GitHubError

MAX_TARGETS = 200
MAX_CHAIN = 100
_Landed = tuple[int | None, Commit]  # A target's commit, and its number if it was named by one.


@dataclass
class Resolution:
    """What a commit does to each pull request, and why any of its targets is unresolved."""

    kind: Kind
    effects: dict[int, Kind] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Resolver:
    """Resolves commits. Results are cached, because chains of reverts share commits."""

    def __init__(
        self, history: History, pulls: PullLookup, repo: str, patterns: CompiledPatterns
    ) -> None:
        self._history = history
        self._pulls = pulls
        self._repo = repo
        self._cache: dict[str, Resolution] = {}
        self._parse = functools.cache(lambda message: classifier.parse(message, repo, patterns))

    def resolve(self, commit: Commit) -> Resolution:
        if self._parse(commit.message).kind == Kind.NONE:
            return Resolution(Kind.NONE)
        result = self._follow(commit, depth=0)
        if why := self._pulls.why_not_landed(commit):
            return Resolution(result.kind, problems=[why])
        if result.kind == Kind.RELAND and not result.effects:
            return Resolution(result.kind, self._guess_relanded(commit))
        return result

    def _follow(self, commit: Commit, depth: int) -> Resolution:
        if commit.sha not in self._cache:
            parsed = self._parse(commit.message)
            if parsed.kind != Kind.NONE and not (parsed.reverted or parsed.relanded):
                # A squash may keep only the title of what GitHub's Revert button wrote.
                described = self._parse(self._pulls.description(commit))
                parsed = described if described.kind == parsed.kind else parsed
            if len(parsed.reverted) + len(parsed.relanded) > MAX_TARGETS or depth == MAX_CHAIN:
                limits = f"{MAX_TARGETS} targets, or a chain of {MAX_CHAIN} reverts"
                raise GitHubError(f"it is past the limit of {limits}")
            self._cache[commit.sha] = self._resolve_targets(commit, parsed, depth + 1)
        return self._cache[commit.sha]

    def _resolve_targets(self, commit: Commit, parsed: ParsedMessage, depth: int) -> Resolution:
        reverted, problems = self._find_landed(commit, parsed.reverted, parsed.quoted_prs)
        result = Resolution(parsed.kind, problems=problems)
        for number, target in reverted:
            earlier = self._follow(target, depth)
            if earlier.kind == Kind.ROLLBACK:
                result.kind = Kind.RELAND
            if earlier.effects:
                flipped = {pr: kind.opposite for pr, kind in earlier.effects.items()}
                result.effects = flipped | result.effects
            elif result.kind == Kind.ROLLBACK:
                self._add_effect(result, commit, (number, target))
        relanded, _ = self._find_landed(commit, parsed.relanded)
        for number, target in relanded:
            earlier = self._follow(target, depth)
            result.effects = dict.fromkeys(earlier.effects, Kind.RELAND) | result.effects
            if earlier.kind == Kind.NONE and result.kind == Kind.RELAND:
                self._add_effect(result, commit, (number, target))
        if result.kind == Kind.ROLLBACK and not parsed.reverted:
            result.problems.append("it names no commit or pull request of this repository")
        return result

    def _add_effect(self, result: Resolution, commit: Commit, landed: _Landed) -> None:
        number, target = landed
        pull = number or self._pulls.pull_number(target)
        if pull is None:
            result.problems.append(f"{target.sha[:10]} came from no pull request")
        elif number or pull != self._pulls.pull_number(commit):  # Skip a revert within one PR.
            result.effects.setdefault(pull, result.kind)

    def _find_landed(
        self, commit: Commit, named: Targets, quoted_prs: Sequence[int] = ()
    ) -> tuple[list[_Landed], list[str]]:
        """Look up the named commits and pull requests. Also return why any was not found."""
        landed: list[_Landed] = []
        problems = []
        for sha in named.commits:
            target = self._history.commit(sha)
            if target and self._history.precedes(target.sha, commit.sha):
                landed.append((None, target))
            else:
                problems.append(f"{sha[:10]} is not on this branch")
        # A number quoted in a revert's title may be another repository's, so trust the commit.
        decided = quoted_prs if landed and len(landed) == len(named.commits) else ()
        for number in named.prs:
            if number in decided:
                continue
            if target := self._pulls.landing_commit(number, commit):
                landed.append((number, target))
            else:
                problems.append(f"#{number} is not a pull request that landed on this branch")
        return landed, problems

    def _guess_relanded(self, commit: Commit) -> dict[int, Kind]:
        """Guess what "second try, same as #12" relands. It may close an issue, never file one."""
        named = Targets.in_repo(references.find_all(commit.message), self._repo).prs[:MAX_TARGETS]
        landed = {n: one for n in named if (one := self._pulls.landing_commit(n, commit))}
        plain = {n: one for n, one in landed.items() if self._parse(one.message).kind == Kind.NONE}
        return {
            number: Kind.RELAND
            for number, target in plain.items()
            if len(plain) == 1 or target.subject.removesuffix(f" (#{number})") in commit.message
        }
