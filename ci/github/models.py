"""The fields of GitHub's API responses that wheelyard reads."""

import re
from datetime import datetime

from msgspec import Struct

_MACHINE_ACCOUNT = re.compile(r"\[bot\]$|(?:^|[-_]|merge)(?:ro)?bot$", re.IGNORECASE)
_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")


class User(Struct, frozen=True):
    """The account of a person or an app."""

    login: str
    type: str = "User"

    @property
    def is_person(self) -> bool:
        is_deleted = self.login == "ghost"
        return self.type == "User" and not is_deleted and not _MACHINE_ACCOUNT.search(self.login)

    def mention_name(self, _repo: str) -> str:
        return self.login


class Team(Struct, frozen=True):
    """A team of the organization that owns the repository."""

    slug: str

    def mention_name(self, repo: str) -> str:
        """The name to mention: `organization/slug`."""
        return f"{repo.partition('/')[0]}/{self.slug}"


class Profile(Struct, frozen=True):
    """A user's public profile."""

    login: str
    email: str | None = None
    company: str | None = None


class Post(Struct, frozen=True, kw_only=True):
    """A comment, or the fields that an issue shares with one."""

    id: int
    body: str | None = None
    user: User | None = None
    author_association: str = "NONE"

    @property
    def is_trusted(self) -> bool:
        """Whether a maintainer or an app wrote it. Only maintainers can install apps."""
        is_app = self.user is not None and self.user.type == "Bot"
        return is_app or self.author_association in _MAINTAINERS


class Label(Struct, frozen=True):
    """A label of an issue."""

    name: str = ""


class Issue(Post, frozen=True, kw_only=True):
    """An issue, or a pull request: GitHub lists those as issues too."""

    number: int
    state: str
    title: str = ""
    locked: bool = False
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
    private: bool = False


class Branch(Struct, frozen=True):
    """The base or head of a pull request."""

    ref: str
    repo: Repository | None = None


class Pull(Struct, frozen=True, kw_only=True):
    """A pull request. `merge_commit_sha` is meaningless until it is merged."""

    number: int
    title: str
    state: str
    base: Branch
    head: Branch
    body: str | None = None
    user: User | None = None
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    created_at: datetime
    updated_at: datetime
    draft: bool = False
    locked: bool = False
    labels: tuple[Label, ...] = ()
    assignees: tuple[User, ...] | None = None
    requested_reviewers: tuple[User | None, ...] | None = None
    requested_teams: tuple[Team, ...] | None = None

    @property
    def requested(self) -> list[User | Team]:
        """The users and teams whose review request is still pending."""
        return [*filter(None, self.requested_reviewers or ()), *(self.requested_teams or ())]


class Review(Struct, frozen=True):
    """A review of a pull request."""

    state: str
    user: User | None = None
    author_association: str = "NONE"
    submitted_at: datetime | None = None

    @property
    def is_from_outsider(self) -> bool:
        """Contributors are not outsiders, because a private member shows as a contributor."""
        return self.author_association not in (*_MAINTAINERS, "CONTRIBUTOR")


class IssueEvent(Struct, frozen=True):
    """An event of an issue or a pull request, which may refer to a commit."""

    commit_id: str | None = None


class Committer(Struct, frozen=True):
    """A commit's committer. `date` comes from the commit, so it may be invalid."""

    date: str = ""


class TimelineEvent(Struct, frozen=True):
    """An entry in a pull request's timeline. Each kind has only some of the fields."""

    event: str = ""
    actor: User | None = None
    created_at: datetime | None = None
    committer: Committer | None = None
    body: str | None = None
    label: Label | None = None
    assignee: User | None = None
    requested_reviewer: User | None = None
    requested_team: Team | None = None

    @property
    def requested(self) -> User | Team | None:
        return self.requested_reviewer or self.requested_team

    @property
    def time(self) -> datetime | None:
        if self.committer is None:
            return self.created_at
        try:
            return datetime.fromisoformat(self.committer.date)
        except ValueError:
            return None


class Author(Struct, frozen=True):
    """A commit's git author."""

    name: str = ""


class GitCommit(Struct, frozen=True):
    """A commit's message and author."""

    message: str
    author: Author | None = None

    @property
    def author_name(self) -> str:
        return self.author.name if self.author else ""


class Parent(Struct, frozen=True):
    """A commit's parent."""

    sha: str


class ApiCommit(Struct, frozen=True):
    """A commit in a REST API response."""

    sha: str
    commit: GitCommit
    parents: tuple[Parent, ...] = ()


class Comparison(Struct, frozen=True):
    """The result of comparing `base...head`."""

    status: str
    commits: tuple[ApiCommit, ...] = ()


class GitHubRelease(Struct, frozen=True):
    """A release on GitHub. A draft's tag need not exist yet."""

    id: int
    tag_name: str
    draft: bool
    prerelease: bool
    html_url: str
    upload_url: str
    name: str | None = None
    body: str | None = None
    immutable: bool = False


class Asset(Struct, frozen=True):
    """A file of a release."""

    id: int
    name: str
    state: str
    size: int
    digest: str | None = None
