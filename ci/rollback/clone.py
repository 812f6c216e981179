"""Read a branch's history, and infer its pull requests, from a local git clone."""

import bisect
import re
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wheelyard.ci.rollback import origins
from wheelyard.ci.rollback.history import Commit
from wheelyard.core import git, process
from wheelyard.core.errors import UsageError


class _LogEntry(NamedTuple):
    commit: Commit
    parents: list[str]
    time: int


class Clone:
    """Implements `History` and `PullLookup`. The log is read once, on first use."""

    def __init__(self, head: str, repo: str) -> None:
        self._head = head
        self._repo = repo

    @classmethod
    def open(cls, head: str, repo: str) -> "Clone | None":
        """Open the current folder's clone, or return None if it lacks `head`'s full history."""
        if git.query(Path.cwd(), "rev-parse", "--is-shallow-repository") != "false":
            return None
        return cls(sha, repo) if (sha := _resolve_sha(head)) else None

    def commit(self, sha: str) -> Commit | None:
        if sha in self._log:
            return self._log[sha].commit
        at = bisect.bisect_left(self._sorted_shas, sha)
        found = [full for full in self._sorted_shas[at : at + 2] if full.startswith(sha)]
        return self._log[found[0]].commit if len(found) == 1 else None

    def precedes(self, earlier: str, later: str) -> bool:
        first, second = self.commit(earlier), self.commit(later)
        return bool(first and second and self._positions[first.sha] < self._positions[second.sha])

    def commits_after(self, start: str) -> list[Commit]:
        if not start:
            return [self._log[sha].commit for sha in self._positions]
        if (base := _resolve_sha(start)) is None:
            raise UsageError(f"the clone has no commit {start}", "Correct it, or run `git fetch`.")
        new = set(_git("rev-list", f"{base}..{self._head}").split())
        return [self._log[sha].commit for sha in self._positions if sha in new]

    def commits_since(self, moment: datetime) -> list[Commit]:
        # Go by merge time, because a merge brings in older commits.
        start = int(moment.timestamp())
        older = (step for step, sha in enumerate(self._mainline) if self._log[sha].time < start)
        last = max(older, default=-1)
        return [self._log[sha].commit for sha, (step, _) in self._positions.items() if step > last]

    def pull_number(self, commit: Commit) -> int | None:
        merge = self._mainline[self._positions[commit.sha][0]]
        for message in (commit.message, self._log[merge].commit.message):
            if origin := origins.parse_origin(message, self._repo):
                return origin.number
        return None

    def landing_commit(self, number: int, before: Commit) -> Commit | None:
        commits = self._commits_by_pull[number]
        return next((one for one in commits if self.precedes(one.sha, before.sha)), None)

    def description(self, _commit: Commit, /) -> str:
        return ""

    def why_not_landed(self, _commit: Commit, /) -> str:
        return ""

    @cached_property
    def _log(self) -> dict[str, _LogEntry]:
        options = ("-z", "--encoding=UTF-8", "--no-show-signature", "--format=%H %ct %P%n%an%n%B")
        log = {}
        for entry in _git("log", *options, self._head, "--").split("\0")[:-1]:
            hashes, author, message = entry.split("\n", 2)
            sha, time, *parents = hashes.split()
            log[sha] = _LogEntry(Commit(sha, message, author), parents, int(time))
        return log

    @cached_property
    def _sorted_shas(self) -> list[str]:
        return sorted(self._log)

    @cached_property
    def _mainline(self) -> list[str]:
        """The first parents, oldest first."""
        line = [self._head]
        while parents := self._log[line[-1]].parents:
            line.append(parents[0])
        return line[::-1]

    @cached_property
    def _positions(self) -> dict[str, tuple[int, int]]:
        """Map each commit, oldest first, to the mainline step that brought it in, and its rank."""
        positions: dict[str, tuple[int, int]] = {}
        for step, tip in enumerate(self._mainline):
            pending = [tip]
            while pending:
                unvisited = [sha for sha in self._log[pending[-1]].parents if sha not in positions]
                if unvisited:
                    pending.append(unvisited[0])
                else:
                    positions[pending.pop()] = (step, len(positions))
        return positions

    @cached_property
    def _commits_by_pull(self) -> dict[int, list[Commit]]:
        commits = defaultdict(list)
        for commit in self.commits_after(""):
            if origin := origins.parse_origin(commit.message, self._repo):
                commits[origin.number].append(commit)
        return commits


def resolve_branch(name: str) -> str:
    """Resolve a name such as HEAD or origin/main to its branch. Other names are unchanged."""
    options = ("--symbolic-full-name", "--verify", "--end-of-options")
    full = git.query(Path.cwd(), "rev-parse", *options, name) or name
    return re.sub(r"^refs/(heads|remotes/[^/]+)/", "", full)


def _resolve_sha(name: str) -> str | None:
    return git.query(Path.cwd(), "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")


def _git(*arguments: str) -> str:
    output = process.output_of(["git", *arguments], UsageError, "git cannot read the history")
    return output.decode(errors="replace")
