"""The fields of GitHub's replies that wheelyard reads."""

import re

from msgspec import Struct

_MACHINE_ACCOUNT = re.compile(r"\[bot\]$|(?:^|[-_]|merge)(?:ro)?bot$", re.IGNORECASE)


class User(Struct, frozen=True):
    """An account."""

    login: str
    type: str = "User"

    @property
    def is_person(self) -> bool:
        is_deleted = self.login == "ghost"
        return self.type == "User" and not is_deleted and not _MACHINE_ACCOUNT.search(self.login)


class Post(Struct, frozen=True, kw_only=True):
    """A comment, and what an issue has in common with one."""

    id: int
    body: str | None = None
    user: User | None = None
    author_association: str = "NONE"

    @property
    def is_from_insider(self) -> bool:
        """Only an insider can install an app, such as Actions."""
        is_app = self.user is not None and self.user.type == "Bot"
        return is_app or self.author_association in ("OWNER", "MEMBER", "COLLABORATOR")


class Label(Struct, frozen=True):
    """A label of an issue."""

    name: str = ""


class Issue(Post, frozen=True, kw_only=True):
    """GitHub lists pull requests as issues too."""

    number: int
    state: str
    labels: tuple[Label | str, ...] = ()
    assignees: tuple[User, ...] | None = None
    pull_request: dict[str, object] | None = None

    def has_label(self, name: str) -> bool:
        names = (label if isinstance(label, str) else label.name for label in self.labels)
        return name.casefold() in map(str.casefold, names)


class Repository(Struct, frozen=True):
    """A repository."""

    full_name: str
    default_branch: str = ""


class Branch(Struct, frozen=True):
    """One end of a pull request."""

    ref: str
    repo: Repository | None = None


class Pull(Struct, frozen=True):
    """`merge_commit_sha` means nothing until it is merged."""

    number: int
    title: str
    state: str
    base: Branch
    head: Branch
    body: str | None = None
    user: User | None = None
    merged_at: str | None = None
    merge_commit_sha: str | None = None


class Review(Struct, frozen=True):
    """A review of a pull request."""

    state: str
    user: User | None = None


class IssueEvent(Struct, frozen=True):
    """Something that happened to an issue or a pull request."""

    event: str
    commit_id: str | None = None


class Author(Struct, frozen=True):
    """Who wrote a commit, as git has it."""

    name: str = ""


class CommitText(Struct, frozen=True):
    """A commit's message and author."""

    message: str
    author: Author | None = None


class Parent(Struct, frozen=True):
    """A commit's parent."""

    sha: str


class StoredCommit(Struct, frozen=True):
    """A commit, as the REST API gives it."""

    sha: str
    commit: CommitText
    parents: tuple[Parent, ...] = ()


class Comparison(Struct, frozen=True):
    """How a head stands to a base."""

    status: str
    commits: tuple[StoredCommit, ...] = ()
