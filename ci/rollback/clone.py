"""A branch's history and pull requests, as far as a local clone shows them."""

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


class _Entry(NamedTuple):
    commit: Commit
    parents: list[str]
    time: int


class Clone:
    """Implements `History` and `Pulls`. The log is read once, when it is first needed."""

    def __init__(self, head: str, repo: str) -> None:
        self._head = head
        self._repo = repo

    @classmethod
    def open(cls, head: str, repo: str) -> "Clone | None":
        """None unless the current folder is in a clone that has all of `head`'s history."""
        if git.query(Path.cwd(), "rev-parse", "--is-shallow-repository") != "false":
            return None
        return cls(sha, repo) if (sha := _sha_of(head)) else None

    def commit(self, sha: str) -> Commit | None:
        if sha in self._log:
            return self._log[sha].commit
        at = bisect.bisect_left(self._sorted_shas, sha)
        found = [full for full in self._sorted_shas[at : at + 2] if full.startswith(sha)]
        return self._log[found[0]].commit if len(found) == 1 else None

    def precedes(self, earlier: str, later: str) -> bool:
        first, second = self.commit(earlier), self.commit(later)
        return bool(first and second and self._arrivals[first.sha] < self._arrivals[second.sha])

    def after(self, start: str) -> list[Commit]:
        if not start:
            return [self._log[sha].commit for sha in self._arrivals]
        if (base := _sha_of(start)) is None:
            raise UsageError(f"the clone has no commit {start}", "Correct it, or run `git fetch`.")
        new = set(_git("rev-list", f"{base}..{self._head}").split())
        return [self._log[sha].commit for sha in self._arrivals if sha in new]

    def since(self, moment: datetime) -> list[Commit]:
        # By the time of merging, because a merge brings in older commits.
        start = int(moment.timestamp())
        older = (step for step, sha in enumerate(self._mainline) if self._log[sha].time < start)
        last = max(older, default=-1)
        return [self._log[sha].commit for sha, (step, _) in self._arrivals.items() if step > last]

    def origin(self, commit: Commit) -> int | None:
        merge = self._mainline[self._arrivals[commit.sha][0]]
        for message in (commit.message, self._log[merge].commit.message):
            if origin := origins.origin_of(message, self._repo):
                return origin.number
        return None

    def landing(self, number: int, before: Commit) -> Commit | None:
        earlier = (one for one in self._landings[number] if self.precedes(one.sha, before.sha))
        return next(earlier, None)

    def description(self, _commit: Commit, /) -> str:
        return ""

    def why_not_landed(self, _commit: Commit, /) -> str:
        return ""

    @cached_property
    def _log(self) -> dict[str, _Entry]:
        options = ("-z", "--encoding=UTF-8", "--no-show-signature", "--format=%H %ct %P%n%an%n%B")
        log = {}
        for entry in _git("log", *options, self._head, "--").split("\0")[:-1]:
            hashes, author, message = entry.split("\n", 2)
            sha, time, *parents = hashes.split()
            log[sha] = _Entry(Commit(sha, message, author), parents, int(time))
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
    def _arrivals(self) -> dict[str, tuple[int, int]]:
        """For each commit, oldest first: the step of the mainline that brought it, and its rank."""
        arrivals: dict[str, tuple[int, int]] = {}
        for step, tip in enumerate(self._mainline):
            pending = [tip]
            while pending:
                waiting = [sha for sha in self._log[pending[-1]].parents if sha not in arrivals]
                if waiting:
                    pending.append(waiting[0])
                else:
                    arrivals[pending.pop()] = (step, len(arrivals))
        return arrivals

    @cached_property
    def _landings(self) -> dict[int, list[Commit]]:
        landings = defaultdict(list)
        for commit in self.after(""):
            if origin := origins.origin_of(commit.message, self._repo):
                landings[origin.number].append(commit)
        return landings


def branch_named(name: str) -> str:
    """The branch that a name such as HEAD or origin/main stands for, if any."""
    options = ("--symbolic-full-name", "--verify", "--end-of-options")
    full = git.query(Path.cwd(), "rev-parse", *options, name) or name
    return re.sub(r"^refs/(heads|remotes/[^/]+)/", "", full)


def _sha_of(name: str) -> str | None:
    return git.query(Path.cwd(), "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")


def _git(*arguments: str) -> str:
    output = process.output_of(["git", *arguments], UsageError, "git cannot read the history")
    return output.decode(errors="replace")
