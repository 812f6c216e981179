"""Requests to one repository, with bounded retries that never send a creation twice.

It uses PyGithub's requester and not its objects. Those make hidden requests for missing fields,
and its own retries repeat a POST that GitHub may already have stored.
"""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from github import Auth, Github, GithubException, RateLimitExceededException

from wheelyard.ci.github.models import User
from wheelyard.core import console
from wheelyard.core.errors import AccessError, GitHubError

_Reply = TypeVar("_Reply")

MAX_RATE_LIMIT_SECONDS = 600
"""In all, for one run."""

_API_VERSION = "2022-11-28"  # Later ones lack merge_commit_sha.
_PAUSES = (1, 2, 4)
_UNPACED_WRITES = 20
_NOT_THERE = (404, 410, 422)


class Permission(StrEnum):
    """As a workflow's `permissions` spells it."""

    READ_CONTENTS = "contents: read"
    ISSUES = "issues: write"
    PULL_REQUESTS = "pull-requests: write"


class Refused(GitHubError):
    """GitHub answered, and did nothing."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _NoAnswer(GitHubError):
    """The request may or may not have taken effect."""


class Client:
    """Paths are relative to the repository. Creating one makes no request."""

    def __init__(self, repo: str, token: str, api_url: str) -> None:
        self.repo = repo
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=api_url.rstrip("/"),
            api_version=_API_VERSION,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self._waited = 0.0
        self._writes = 0
        self._is_visible = False

    def get(
        self, path: str, kind: type[_Reply], permission: Permission, **query: object
    ) -> _Reply | None:
        """None if there is no such thing."""
        return next(self.pages(path, kind, permission, **query), None)

    @cached_property
    def account(self) -> User | None:
        """Whose token it is. None for an app's, such as that of Actions."""
        try:
            return _convert(self._repeating("GET", "/user", Permission.ISSUES, {})[1], User, "user")
        except AccessError:
            return None

    def has(self, path: str, permission: Permission) -> bool:
        return bool(list(self.pages(path, object, permission)))

    def each(
        self, path: str, kind: type[_Reply], permission: Permission, **query: object
    ) -> Iterator[_Reply]:
        for page in self.pages(path, list[Any], permission, per_page=100, **query):
            yield from (_convert(item, kind, path) for item in page)

    def pages(
        self, path: str, kind: type[_Reply], permission: Permission, **query: object
    ) -> Iterator[_Reply]:
        for number in itertools.count(1):
            paged = query | ({"page": number} if number > 1 else {})
            try:
                headers, reply = self._repeating("GET", path, permission, paged)
            except Refused as refusal:
                if refusal.status not in _NOT_THERE or number > 1:
                    raise
                self._require_visible()
                return
            self._is_visible = True
            yield _convert(reply, kind, path)
            if 'rel="next"' not in headers.get("link", ""):
                return

    def change(self, verb: str, path: str, permission: Permission, **fields: object) -> None:
        """For a request that does no harm if it is repeated."""
        try:
            self._repeating(verb, path, permission, fields)
        except Refused as refusal:
            if (verb, refusal.status) != ("DELETE", 404):
                raise

    def create(
        self, path: str, permission: Permission, exists: Callable[[], object], **fields: object
    ) -> None:
        """After an unanswered request, `exists` decides whether to send it again."""
        for last in (False, False, True):
            try:
                self._send("POST", path, permission, fields)
                return
            except _NoAnswer:
                for pause in _PAUSES[:2]:  # GitHub may store it after its gateway gave up.
                    time.sleep(pause)
                    if exists():
                        return
                if last:
                    raise

    def _require_visible(self) -> None:
        """GitHub answers 404 for all of a repository that the token may not see."""
        if not self._is_visible:
            try:
                self._repeating("GET", "", Permission.READ_CONTENTS, {})
            except Refused as refusal:
                advice = f"Check the name, and that the token has `{Permission.READ_CONTENTS}`."
                raise AccessError(f"the token cannot see {self.repo}", advice) from refusal
            self._is_visible = True

    def _repeating(
        self, verb: str, path: str, permission: Permission, fields: dict[str, object]
    ) -> tuple[dict[str, Any], object]:
        for pause in _PAUSES:
            try:
                return self._send(verb, path, permission, fields)
            except _NoAnswer:
                time.sleep(pause)
        return self._send(verb, path, permission, fields)

    def _send(
        self, verb: str, path: str, permission: Permission, fields: dict[str, object]
    ) -> tuple[dict[str, Any], object]:
        url = path if path.startswith("/") else f"/repos/{self.repo}/{path}".rstrip("/")
        query, body = (fields, None) if verb == "GET" else (None, fields or None)
        self._writes += verb != "GET"
        if verb != "GET" and self._writes > _UNPACED_WRITES:
            time.sleep(1)  # GitHub allows 80 creations a minute.
        while True:
            try:
                return self._requester.requestJsonAndCheck(verb, url, query, input=body)
            except GithubException as error:
                if (seconds := _rate_limit_in(error)) is None:
                    raise _explained(error, f"{verb} {url}", permission) from error
                self._wait(seconds)
            except (OSError, ValueError) as error:  # The network, or a reply that is cut short.
                raise _NoAnswer(f"{verb} {url} got no answer: {error}") from error

    def _wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > MAX_RATE_LIMIT_SECONDS:
            raise AccessError(
                f"GitHub's rate limit lasts another {seconds:.0f} s, "
                f"and a run waits {MAX_RATE_LIMIT_SECONDS} s at most",
                "Run it again later: it does only what is left.",
            )
        console.say(f"note    waiting {seconds:.0f} s for GitHub's rate limit")
        time.sleep(seconds)


def _convert(reply: object, kind: type[_Reply], path: str) -> _Reply:
    try:
        return msgspec.convert(reply, kind)
    except msgspec.ValidationError as error:
        raise GitHubError(f"GitHub's reply for {path} is not as documented: {error}") from error


def _rate_limit_in(error: GithubException) -> float | None:
    """The seconds to wait, if the refusal is a rate limit."""
    headers: Mapping[str, str] = error.headers or {}
    if error.status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return max(int(headers["retry-after"]), 1)
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60 if error.status == 429 or isinstance(error, RateLimitExceededException) else None


def _explained(error: GithubException, request: str, permission: Permission) -> Exception:
    said = str(error.data.get("message", ""))[:300] if isinstance(error.data, dict) else ""
    problem = f"{request} gave {error.status} {said}".rstrip()
    if error.status >= 500 or error.status == 408:
        return _NoAnswer(problem)
    if error.status == 401:
        return AccessError(problem, "Set GITHUB_TOKEN to a valid token.")
    if error.status == 410 and request.startswith("POST") and request.endswith("/issues"):
        return AccessError(problem, "Turn on Issues in the repository's settings.")
    if error.status == 403 and "locked" not in said:
        return AccessError(problem, f"Give the token the permission `{permission}`.")
    return Refused(problem, error.status)
