"""Read the event, repository and token from the environment, and write the job summary."""

import os
import re
from pathlib import Path
from typing import TypeVar

import msgspec

from wheelyard.ci.github.client import Client
from wheelyard.ci.github.models import GitCommit, Repository
from wheelyard.core import git
from wheelyard.core.errors import UsageError

_REPO = r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+?"
_Event = TypeVar("_Event")


class PushedCommit(GitCommit, frozen=True, kw_only=True):
    """A commit in a push event."""

    id: str


class PushEvent(msgspec.Struct, frozen=True):
    """The payload of a `push` event."""

    ref: str
    before: str
    after: str
    commits: tuple[PushedCommit, ...] = ()
    head_commit: PushedCommit | None = None
    repository: Repository | None = None


class IssueOrPull(msgspec.Struct, frozen=True):
    """An issue or pull request in an event's payload."""

    number: int


class IssueOrPullEvent(msgspec.Struct, frozen=True):
    """The payload of an `issues` or `pull_request_target` event."""

    issue: IssueOrPull | None = None
    pull_request: IssueOrPull | None = None


def event(payload_type: type[_Event], name: str) -> _Event | None:
    """The payload of the event that started this workflow, or None outside Actions."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return None
    try:
        return msgspec.json.decode(Path(path).read_text(encoding="utf-8-sig"), type=payload_type)
    except (ValueError, OSError) as error:
        raise UsageError(f"GITHUB_EVENT_PATH holds no {name} event: {error}") from error


def repository_name(repo_flag: str | None) -> str:
    """`owner/name` from the flag, the environment or the git remote. Empty if unknown."""
    if name := repo_flag or os.environ.get("GITHUB_REPOSITORY"):
        if not re.fullmatch(_REPO, name, re.ASCII):
            raise UsageError(f'"{name}" is not a repository', "Write it like OWNER/NAME.")
        return name
    url = git.query(Path.cwd(), "remote", "get-url", "origin") or ""
    remote = re.fullmatch(rf"(?:\w+://[^/]+/|[^/]+:)({_REPO})(?:\.git)?/?", url, re.ASCII)
    return remote[1] if remote else ""


def connect(repo: str) -> Client | None:
    """Create a client from the environment, or return None if there is no token."""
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
    return Client(repo, token, api_url)


def require_client(repo_flag: str | None) -> Client:
    if client := connect(repository_name(repo_flag)):
        return client
    raise UsageError("GITHUB_TOKEN is not set", "Set it. A dry run reads from GitHub too.")


def add_to_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(markdown + "\n")
