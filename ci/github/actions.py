"""What the Actions runner, or a person's shell, tells a task."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from wheelyard.ci.github.models import CommitText, Repository
from wheelyard.core import git
from wheelyard.core.errors import UsageError

if TYPE_CHECKING:
    from wheelyard.ci.github.client import Client

_REPO = r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+?"
_Event = TypeVar("_Event")


class PushedCommit(CommitText, frozen=True, kw_only=True):
    """A commit, as a push event gives it."""

    id: str


class Push(msgspec.Struct, frozen=True):
    """The event of a push."""

    ref: str
    before: str
    after: str
    commits: tuple[PushedCommit, ...] = ()
    head_commit: PushedCommit | None = None
    repository: Repository | None = None


class Subject(msgspec.Struct, frozen=True):
    """An issue or a pull request, as an event gives it."""

    number: int


class About(msgspec.Struct, frozen=True):
    """Any event of an issue or a pull request."""

    issue: Subject | None = None
    pull_request: Subject | None = None


def push() -> Push | None:
    """The push that started this workflow, if one did."""
    return event(Push, "push") if os.environ.get("GITHUB_EVENT_NAME", "push") == "push" else None


def event(shape: type[_Event], name: str) -> _Event | None:
    """What started this workflow, or None outside Actions."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return None
    try:
        return msgspec.json.decode(Path(path).read_text(encoding="utf-8-sig"), type=shape)
    except (ValueError, OSError) as error:
        raise UsageError(f"GITHUB_EVENT_PATH holds no {name} event: {error}") from error


def repository(chosen: str | None) -> str:
    """`owner/name`, or nothing where it cannot be told."""
    if named := chosen or os.environ.get("GITHUB_REPOSITORY"):
        if not re.fullmatch(_REPO, named, re.ASCII):
            raise UsageError(f'"{named}" is not a repository', "Write it like OWNER/NAME.")
        return named
    url = git.query(Path.cwd(), "remote", "get-url", "origin") or ""
    remote = re.fullmatch(rf"(?:\w+://[^/]+/|[^/]+:)({_REPO})(?:\.git)?/?", url, re.ASCII)
    return remote[1] if remote else ""


def connect(repo: str) -> "Client | None":
    """None without a token."""
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    if not token:
        return None
    if not re.fullmatch(r"[!-~]+", token):  # The HTTP library's error would print it.
        raise UsageError("GITHUB_TOKEN holds a space or an odd character", "Copy it again.")
    if not re.match(r"https?://\w", api_url):
        raise UsageError("GITHUB_API_URL is not a URL", "Start it with https://.")
    if not repo:
        raise UsageError("the repository is not known", "Add --repo OWNER/NAME.")
    from wheelyard.ci.github.client import Client

    return Client(repo, token, api_url)


def require_client(chosen_repo: str | None) -> "Client":
    if client := connect(repository(chosen_repo)):
        return client
    raise UsageError("GITHUB_TOKEN is not set", "Set it. A dry run reads from GitHub too.")


def add_to_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(markdown + "\n")
