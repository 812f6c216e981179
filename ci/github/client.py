"""A GitHub REST client for one repository, with bounded retries that create no duplicates.

It uses PyGithub's requester, not its objects: they make hidden requests for missing fields, and
PyGithub's own retries repeat a POST that GitHub may already have stored. PyGithub is slow to
import, so it is loaded only when a client is created.
"""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from wheelyard.ci.github.models import User
from wheelyard.core import console
from wheelyard.core.errors import AccessError, GitHubError

if TYPE_CHECKING:
    from github import GithubException

_Model = TypeVar("_Model")
_Fields = dict[str, object]
_Response = tuple[dict[str, Any], object]  # The headers and the JSON body.

_MAX_RATE_LIMIT_SECONDS = 600  # The total for one run.
_API_VERSION = "2022-11-28"  # Later versions lack merge_commit_sha.
_RETRY_DELAYS = (1, 2, 4)
_CREATE_ATTEMPTS = 3
_UNTHROTTLED_WRITES = 20
_NOT_FOUND = (404, 410, 422)


class Permission(StrEnum):
    """A token permission, spelled as in a workflow's `permissions`."""

    READ_CONTENTS = "contents: read"
    WRITE_CONTENTS = "contents: write"
    ISSUES = "issues: write"
    PULL_REQUESTS = "pull-requests: write"


class RequestRejected(GitHubError):
    """GitHub rejected the request, so it had no effect."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(AccessError):
    """The token's requests are used up for longer than a run waits."""


class _NoResponse(GitHubError):
    """A network or server error: the request may or may not have taken effect."""


class Client:
    """Sends requests. Paths without a leading slash are relative to the repository."""

    def __init__(self, repo: str, token: str, api_url: str) -> None:
        from github import Auth, Github

        self.repo = repo
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=api_url.rstrip("/"),
            api_version=_API_VERSION,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self._seconds_waited = 0.0
        self._writes = 0
        self._is_visible = False

    def get(
        self, path: str, model: type[_Model], permission: Permission, **query: object
    ) -> _Model | None:
        """Fetch one object, or return None if it does not exist."""
        return next(self.pages(path, model, permission, **query), None)

    @cached_property
    def account(self) -> User | None:
        """The user who owns the token, or None for an app's token, such as that of Actions."""
        try:
            return _convert(self._retry("GET", "/user", Permission.ISSUES, {})[1], User, "user")
        except AccessError:
            return None

    def exists(self, path: str, permission: Permission) -> bool:
        return bool(list(self.pages(path, object, permission)))

    def items(
        self, path: str, model: type[_Model], permission: Permission, **query: object
    ) -> Iterator[_Model]:
        for page in self.pages(path, list[Any], permission, per_page=100, **query):
            yield from (_convert(item, model, path) for item in page)

    def pages(
        self, path: str, model: type[_Model], permission: Permission, **query: object
    ) -> Iterator[_Model]:
        for number in itertools.count(1):
            if number > 1:
                query["page"] = number
            try:
                headers, reply = self._retry("GET", path, permission, query)
            except RequestRejected as error:
                if error.status not in _NOT_FOUND or number > 1:
                    raise
                self._require_visible()
                return
            self._is_visible = True
            yield _convert(reply, model, path)
            if 'rel="next"' not in headers.get("link", ""):
                return

    def update(self, verb: str, path: str, permission: Permission, **fields: object) -> None:
        """Send an idempotent write, which is safe to retry."""
        try:
            self._retry(verb, path, permission, fields)
        except RequestRejected as error:
            if (verb, error.status) != ("DELETE", 404):
                raise

    def create(
        self, path: str, permission: Permission, exists: Callable[[], object], **fields: object
    ) -> object:
        """Send a POST, and return its reply. With none, resend it unless `exists` finds it."""
        return _create(lambda: self._send("POST", path, permission, fields), exists)

    def upload(self, url: str, file: Path, exists: Callable[[], object]) -> None:
        """Add a file to a release. `url` is on GitHub's host for uploads."""
        headers = {"Content-Type": "application/octet-stream"}

        def request() -> _Response:
            with file.open("rb") as stream:
                sized = headers | {"Content-Length": str(file.stat().st_size)}
                send = self._requester.requestMemoryBlobAndCheck
                return send("POST", url, {"name": file.name}, sized, stream)

        _create(lambda: self._call(request, "POST", url, Permission.WRITE_CONTENTS), exists)

    def _require_visible(self) -> None:
        """Rule out that a 404 only means that the token cannot see the repository."""
        if not self._is_visible:
            try:
                self._retry("GET", "", Permission.READ_CONTENTS, {})
            except RequestRejected as error:
                advice = f"Check the name, and that the token has `{Permission.READ_CONTENTS}`."
                raise AccessError(f"the token cannot see {self.repo}", advice) from error
            self._is_visible = True

    def _retry(self, verb: str, path: str, permission: Permission, fields: _Fields) -> _Response:
        for delay in _RETRY_DELAYS:
            try:
                return self._send(verb, path, permission, fields)
            except _NoResponse:
                time.sleep(delay)
        return self._send(verb, path, permission, fields)

    def _send(self, verb: str, path: str, permission: Permission, fields: _Fields) -> _Response:
        url = path if path.startswith("/") else f"/repos/{self.repo}/{path}".rstrip("/")
        query, body = (fields, None) if verb == "GET" else (None, fields or None)
        request = partial(self._requester.requestJsonAndCheck, verb, url, query, input=body)
        return self._call(request, verb, url, permission)

    def _call(
        self, request: Callable[[], _Response], verb: str, url: str, permission: Permission
    ) -> _Response:
        from github import GithubException

        if verb != "GET":
            self._writes += 1
            if self._writes > _UNTHROTTLED_WRITES:
                time.sleep(1)  # GitHub allows 80 creations a minute.
        while True:
            try:
                return request()
            except GithubException as error:
                if (seconds := _rate_limit_seconds(error)) is None:
                    raise _translate_error(error, verb, url, permission) from error
                self._wait_for_rate_limit(seconds)
            except (OSError, ValueError) as error:  # The network, or a truncated response.
                raise _NoResponse(f"{verb} {url} got no answer: {error}") from error

    def _wait_for_rate_limit(self, seconds: float) -> None:
        self._seconds_waited += seconds
        if self._seconds_waited > _MAX_RATE_LIMIT_SECONDS:
            raise RateLimited(
                f"GitHub's rate limit lasts another {seconds:.0f} s, "
                f"and a run waits {_MAX_RATE_LIMIT_SECONDS} s at most",
                "Run it again later: it does only what is left.",
            )
        console.note(f"waiting {seconds:.0f} s for GitHub's rate limit")
        time.sleep(seconds)


def _create(send: Callable[[], _Response], exists: Callable[[], object]) -> object:
    for attempt in range(1, _CREATE_ATTEMPTS + 1):
        try:
            return send()[1]
        except _NoResponse:
            for delay in _RETRY_DELAYS[:2]:  # GitHub may store it after its gateway gave up.
                time.sleep(delay)
                if exists():
                    return None
            if attempt == _CREATE_ATTEMPTS:
                raise
    return None


def _convert(reply: object, model: type[_Model], path: str) -> _Model:
    try:
        return msgspec.convert(reply, model)
    except msgspec.ValidationError as error:
        raise GitHubError(f"GitHub's reply for {path} is not as documented: {error}") from error


def _rate_limit_seconds(error: "GithubException") -> float | None:
    """How long to wait, or None if the error is not a rate limit."""
    from github import RateLimitExceededException

    headers: Mapping[str, str] = error.headers or {}
    if error.status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return max(int(headers["retry-after"]), 1)
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60 if error.status == 429 or isinstance(error, RateLimitExceededException) else None


def _translate_error(
    error: "GithubException", verb: str, url: str, permission: Permission
) -> Exception:
    message = str(error.data.get("message", ""))[:300] if isinstance(error.data, dict) else ""
    problem = f"{verb} {url} gave {error.status} {message}".rstrip()
    if error.status >= 500 or error.status == 408:
        return _NoResponse(problem)
    if error.status == 401:
        return AccessError(problem, "Set GITHUB_TOKEN to a valid token.")
    if error.status == 410 and verb == "POST" and url.endswith("/issues"):
        return AccessError(problem, "Turn on Issues in the repository's settings.")
    if error.status == 403 and "locked" not in message:
        return AccessError(problem, f"Give the token the permission `{permission}`.")
    return RequestRejected(problem, error.status)
