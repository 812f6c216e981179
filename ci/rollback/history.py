"""The queries about a branch that the resolver needs. A clone or GitHub's API answers them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from wheelyard.ci.rollback.references import Kind


@dataclass(frozen=True, slots=True)
class Commit:
    """A commit, with its full hash."""

    sha: str
    message: str
    author: str

    @property
    def subject(self) -> str:
        return subject_of(self.message)


def subject_of(message: str) -> str:
    return message.lstrip().partition("\n")[0].strip()


Change = tuple[Kind, Commit]
"""A rollback or reland of a pull request, and the commit that made it."""


class History(Protocol):
    """The commits of one branch."""

    def commit(self, sha: str) -> Commit | None:
        """Look up a commit by its full or short hash."""

    def precedes(self, earlier: str, later: str) -> bool:
        """Whether one commit was on the branch before the other. Hashes may be short."""

    def commits_after(self, start: str) -> list[Commit]:
        """List `start..head`, oldest first. With an empty `start`, list the whole branch."""

    def commits_since(self, moment: datetime) -> list[Commit]:
        """List the commits that reached the branch since `moment`, oldest first."""


class PullLookup(Protocol):
    """Maps commits to pull requests, and back."""

    def pull_number(self, commit: Commit) -> int | None:
        """The pull request that brought the commit in."""

    def landing_commit(self, number: int, before: Commit) -> Commit | None:
        """The commit that put a pull request on the branch, if that is earlier than `before`."""

    def description(self, commit: Commit, /) -> str:
        """The title and body of the commit's pull request, or empty if unknown."""

    def why_not_landed(self, commit: Commit, /) -> str:
        """Why the commit does not count as landed yet, or empty if it does."""
