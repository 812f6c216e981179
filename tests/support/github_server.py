"""GitHub's REST API on loopback, for one `FakeRepo`, validated against GitHub's OpenAPI spec."""

import itertools
import json
import re
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from support.fake_repo import REPO
from support.github_releases import HttpError, Releases
from support.openapi import Operation

TOKEN = "ghs_secret_for_tests"
ACTIONS = "github-actions[bot]"
DROP = "drop the connection"
STALL = "answer nothing until the client gives up"
ACTIVE_MARKUP = re.compile(r"@[\w-]|#\d|(?i:gh)-\d|/(?:issues|pull)/\d|<!--")
"""What GitHub turns into a mention, a link to an issue, or hidden text."""


@dataclass
class Fault:
    """An injected status, DROP or STALL. With `stored`, the request takes effect first."""

    operation: str
    answer: int | str | None = None
    stored: bool = False
    times: int = 1
    message: str = "Injected"
    headers: dict = field(default_factory=dict)
    only: dict = field(default_factory=dict)
    before: Callable[[], object] = lambda: None
    """Runs outside the server's lock, so that it can wait for another request."""


def _user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _reviewer(name):
    _, is_team, slug = name.partition("/")
    return {"requested_team": {"slug": slug}} if is_team else {"requested_reviewer": _user(name)}


def days_ago(days):
    return f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%dT%H:%M:%SZ}"


class GitHubServer(Releases, ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, repo):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v3"
        self.repo = repo
        self.issues = {}
        self.comments = []
        self.releases = {}
        self.assignable = {"ada", "grace", "lin"}
        self.teams = {"gpu"}
        self.profiles = {}
        self.is_private = False
        self.permissions = {"contents", "issues", "pull-requests"}
        self.locked = set()
        self.account = ACTIONS
        self.can_push = True
        self.can_read_teams = False
        """GITHUB_TOKEN has no access to the organization."""
        self.requests_left = 1000
        self.lists_new_issues = True
        self._unlisted = set()
        self.faults = []
        self.requests = []
        self.violations = []
        self._ids = itertools.count(1000)
        self._lock = threading.Lock()

    def add_issue(self, title, body="", labels=(), by=None):
        number = next(self.repo.numbers)
        fields = {"number": number, "title": title, "state": "open", "assignees": []}
        self.issues[number] = self._post(body, by) | fields | {"labels": [*labels]}
        return self.issues[number]

    def add_comment(self, number, body, by=None):
        self.comments.append((number, self._post(body, by)))
        return self.comments[-1][1]

    def add_event(self, number, event, by=None, days=0, **fields):
        described = {"event": event, "actor": _user(by or self.account)}
        self.repo.pulls[number].timeline.append(described | {"created_at": days_ago(days)} | fields)

    def add_label(self, number, name):
        self.repo.pulls[number].labels.append(name)
        self.add_event(number, "labeled", label={"name": name})

    def assign(self, number, login, **when):
        self.repo.pulls[number].assignees.append(login)
        self.add_event(number, "assigned", assignee=_user(login), **when)

    def request_review(self, number, name, **when):
        requested = self.repo.pulls[number].requested
        if name not in requested:
            requested.append(name)
        self.add_event(number, "review_requested", **_reviewer(name), **when)

    def withdraw_request(self, number, name, **when):
        self.repo.pulls[number].requested.remove(name)
        self.add_event(number, "review_request_removed", **_reviewer(name), **when)

    def add_review(self, number, login, state, days=0):
        pull = self.repo.pulls[number]
        pull.reviews.append((login, state, days_ago(days)))
        pull.requested = [name for name in pull.requested if name != login]

    def comments_on(self, number):
        return [comment["body"] for on, comment in self.comments if on == number]

    @property
    def writes(self):
        return [name for method, name in self.requests if method != "GET"]

    def answer(self, method, target, headers, body):
        """The status (or DROP or STALL), the headers and the reply."""
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        assert headers["X-GitHub-Api-Version"] == "2022-11-28"
        operation = Operation(method, url.path.removeprefix("/api/v3"), query, body)
        with self._lock:
            self.requests.append((method, operation.name))
            fault = next((one for one in self.faults if _applies(one, operation)), Fault(""))
            fault.times -= 1
            self.requests_left -= 1
            if self.requests_left < 0:
                spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
                return 403, spent, {"message": "API rate limit exceeded"}
        fault.before()
        if fault.answer is None or fault.stored:
            try:
                with self._lock:
                    status, fields = self._serve(operation, headers["Authorization"])
            except HttpError as error:
                return error.args[0], {}, {"message": error.args[1]}
        if fault.answer is not None:
            return fault.answer, fault.headers, {"message": fault.message}
        page, has_more = _paginate(fields, operation.arguments)
        following = urlencode(query | {"page": operation.arguments.get("page", 1) + 1})
        links = {"Link": f'<{url.path}?{following}>; rel="next"'} if has_more else {}
        return status, links, operation.reply(status, page)

    def _serve(self, operation, authorization):
        arguments = dict(operation.arguments)
        if authorization.split()[-1] != TOKEN:
            raise HttpError(401, "Bad credentials")
        if operation.name == "users/get-authenticated":
            if self.account == ACTIONS:
                raise HttpError(403, "Resource not accessible by integration")
            return 200, _user(self.account)
        if operation.name == "users/get-by-username":
            if (profile := self.profiles.get(arguments["username"], {})) is None:
                raise HttpError(404, "Not Found")
            return 200, _user(arguments["username"]) | {"user_view_type": "public"} | profile
        if f"{arguments.pop('owner')}/{arguments.pop('repo')}".lower() != REPO:
            raise HttpError(404, "Not Found")
        is_pull = arguments.get("issue_number") in self.repo.pulls or "pull" in operation.name
        needed = "contents" if operation.name.startswith("repos/") else "issues"
        if ("pull-requests" if is_pull else needed) not in self.permissions:
            raise HttpError(403, "Resource not accessible by integration")
        for name in ("page", "per_page"):
            arguments.pop(name, None)
        return getattr(self, "_" + operation.name.translate(str.maketrans("/-", "__")))(**arguments)

    def _post(self, body, by):
        if len(body) > 65536:
            raise HttpError(422, "body is too long")
        user = by or self.account
        return {"id": next(self._ids), "body": body, "created_at": days_ago(0)} | self._authorship(
            user
        )

    def _authorship(self, login):
        association = "MEMBER" if login in self.assignable else "NONE"
        return {"user": _user(login), "author_association": association}

    def _issue(self, number):
        if pull := self.repo.pulls.get(number):
            fields = {"number": number, "state": pull.state, "body": pull.body, "pull_request": {}}
            return {"id": number, "user": _user(pull.author)} | fields
        if number not in self.issues:
            raise HttpError(404, "Not Found")
        issue = self.issues[number]
        labels = [{"name": name} for name in issue["labels"]]
        assignees = [*map(_user, issue["assignees"])]
        return issue | {"labels": labels, "assignees": assignees, "locked": number in self.locked}

    def _issues_get(self, issue_number):
        return 200, self._issue(issue_number)

    def _issues_list_for_repo(self, state="open", labels=""):
        wanted = set(filter(None, labels.lower().split(",")))
        return 200, [
            issue
            for issue in map(self._issue, sorted([*self.issues, *self.repo.pulls], reverse=True))
            if state in ("all", issue["state"])
            and (self.lists_new_issues or issue["number"] not in self._unlisted)
            and wanted <= {label["name"].lower() for label in issue.get("labels", ())}
        ]

    def _issues_create(self, title, body, labels):
        if len(title) > 256:
            raise HttpError(422, "title is too long")
        issue = self.add_issue(title, body, labels if self.can_push else [])
        self._unlisted.add(issue["number"])
        return 201, self._issue(issue["number"])

    def _issues_update(self, issue_number, **fields):
        self.issues[issue_number] |= fields
        return 200, self._issue(issue_number)

    def _issues_add_assignees(self, issue_number, assignees):
        issue = self.issues[issue_number]
        kept = [login for login in assignees if login in self.assignable and self.can_push]
        if len({*issue["assignees"], *kept}) > 10:
            raise HttpError(422, "too many assignees")
        issue["assignees"] = [*dict.fromkeys(issue["assignees"] + kept)]
        return 201, self._issue(issue_number)

    def _issues_check_user_can_be_assigned(self, assignee):
        if assignee not in self.assignable:
            raise HttpError(404, "Not Found")
        return 204, None

    def _issues_list_comments(self, issue_number):
        self._issue(issue_number)
        return 200, [comment for on, comment in self.comments if on == issue_number]

    def _issues_create_comment(self, issue_number, body):
        if self._issue(issue_number)["number"] in self.locked:
            raise HttpError(403, "Unable to create comment because issue is locked.")
        return 201, self.add_comment(issue_number, body)

    def _issues_delete_comment(self, comment_id):
        if comment_id not in (comment["id"] for _, comment in self.comments):
            raise HttpError(404, "Not Found")
        self.comments = [pair for pair in self.comments if pair[1]["id"] != comment_id]
        return 204, None

    def _issues_list_events(self, issue_number):
        naming = self.repo.log("--reverse", "--all", "-E", f"--grep=#{issue_number}([^0-9]|$)")
        return 200, [{"event": "referenced", "commit_id": sha} for sha, _, _ in naming]

    def _issues_list_events_for_timeline(self, issue_number):
        comments = [
            comment | {"event": "commented", "actor": comment["user"]}
            for comment in self._issues_list_comments(issue_number)[1]
        ]
        reviews = [
            review | {"event": "reviewed", "state": review["state"].lower()}
            for review in self._pulls_list_reviews(issue_number)[1]
        ]
        return 200, [*self.repo.pulls[issue_number].timeline, *comments, *reviews]

    def _issues_add_labels(self, issue_number, labels):
        pull = self.repo.pulls[issue_number]
        for name in labels:
            if name.lower() not in map(str.lower, pull.labels):
                self.add_label(issue_number, name)
        return 200, [{"name": name} for name in pull.labels]

    def _pulls_request_reviewers(self, pull_number, reviewers=(), team_reviewers=()):
        if self.repo.pulls[pull_number].author in reviewers:
            raise HttpError(422, "Review cannot be requested from pull request author.")
        if {*reviewers} - self.assignable or {*team_reviewers} - self.teams:
            raise HttpError(422, "Reviews may only be requested from collaborators.")
        if team_reviewers and not self.can_read_teams:
            raise HttpError(422, "Validation Failed")
        for name in [*reviewers, *(f"acme/{slug}" for slug in team_reviewers)]:
            self.request_review(pull_number, name)
        return 201, self._pulls_get(pull_number)[1]

    def _pulls_list(self, state, sort, direction):
        pulls = [
            self._pulls_get(one.number)[1] for one in self.repo.pulls.values() if one.state == state
        ]
        if (sort, direction) == ("updated", "desc"):
            return 200, sorted(pulls, key=lambda one: one["updated_at"], reverse=True)
        assert (sort, direction) == ("created", "asc")
        return 200, pulls

    def _pulls_get(self, pull_number):
        if (pull := self.repo.pulls.get(pull_number)) is None:
            raise HttpError(404, "Not Found")
        return 200, {
            "number": pull.number,
            "title": pull.title,
            "body": pull.body or None,
            "state": pull.state,
            "user": _user(pull.author),
            "merged_at": pull.merged_at,
            "merge_commit_sha": pull.landed or "f" * 40,  # Before a merge, that of a test merge.
            "base": {"ref": pull.base, "repo": {"full_name": REPO}},
            "head": {"ref": pull.branch},
            "created_at": pull.created_at,
            "updated_at": max(
                [
                    pull.created_at,
                    *(one["created_at"] for on, one in self.comments if on == pull_number),
                ]
            ),
            "draft": pull.draft,
            "locked": pull.number in self.locked,
            "labels": [{"name": name} for name in pull.labels],
            "assignees": [*map(_user, pull.assignees)],
            "requested_reviewers": [_user(name) for name in pull.requested if "/" not in name],
            "requested_teams": [{"slug": n.split("/")[1]} for n in pull.requested if "/" in n],
        }

    def _pulls_list_reviews(self, pull_number):
        return 200, [
            self._authorship(login) | {"state": state} | ({"submitted_at": time[0]} if time else {})
            for login, state, *time in self.repo.pulls[pull_number].reviews
        ]

    def _repos_get(self):
        return 200, {"full_name": REPO, "default_branch": "main", "private": self.is_private}

    def _resolve_sha(self, name, status):
        try:
            branch = "main" if name == "HEAD" else name
            return self.repo.git(
                "rev-parse", "--verify", "--end-of-options", f"{branch}^{{commit}}"
            )
        except subprocess.CalledProcessError:
            raise HttpError(status, f"No commit found for SHA: {name}") from None

    def _commits(self, *args):
        lines = self.repo.git("rev-list", "--parents", *args, "--").splitlines()
        parents = {sha: [{"sha": one} for one in rest] for sha, *rest in map(str.split, lines)}
        return [
            {"sha": sha, "commit": {"message": message, "author": {"name": author}}}
            | {"parents": parents[sha]}
            for sha, author, message in self.repo.log(*args)
        ]

    def _repos_get_commit(self, ref):
        return 200, self._commits("-1", self._resolve_sha(ref, 422))[0]

    def _repos_list_commits(self, sha, since="1970-01-02T00:00:00Z"):
        return 200, self._commits(f"--since={since}", self._resolve_sha(sha, 404))

    def _repos_compare_commits_with_basehead(self, basehead):
        base, head = (self._resolve_sha(name, 404) for name in basehead.split("..."))
        commits = self._commits("--reverse", "--topo-order", f"{base}..{head}")
        is_behind = bool(self.repo.git("rev-list", "-1", f"{head}..{base}"))
        if commits:
            status = "diverged" if is_behind else "ahead"
        else:
            status = "behind" if is_behind else "identical"
        return 200, {"status": status, "commits": commits}

    def _repos_list_pull_requests_associated_with_commit(self, commit_sha):
        sha = self._resolve_sha(commit_sha, 422)
        return 200, [
            self._pulls_get(pull.number)[1]
            for pull in self.repo.pulls.values()
            if sha in (pull.landed, *pull.commits) and (pull.landed or pull.state == "open")
        ]


def _applies(fault, operation):
    is_named = fault.operation == operation.name
    return is_named and fault.times > 0 and fault.only.items() <= operation.arguments.items()


def _paginate(fields, arguments):
    """The page that was asked for, and whether another follows."""
    size = min(arguments.get("per_page", 30), 100)
    end = arguments.get("page", 1) * size
    if isinstance(fields, list):
        return fields[end - size : end], end < len(fields)
    if fields and "commits" in fields:
        commits, has_more = _paginate(fields["commits"], arguments)
        return fields | {"commits": commits}, has_more
    return fields, False


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            is_file = self.headers["Content-Type"] == "application/octet-stream"
            body = sent if is_file else json.loads(sent or "null")
            status, headers, reply = self.server.answer(self.command, self.path, self.headers, body)
        except Exception as violation:
            self.server.violations.append(violation)
            status, headers, reply = 400, {}, {"message": repr(violation)}
        if status == STALL:
            self.rfile.read()
        if status in (DROP, STALL):
            return
        content = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_DELETE = do_GET = do_PATCH = do_POST = _handle

    def log_message(self, *_):
        pass
