"""Read a branch's history and pull requests from GitHub's API."""

from datetime import UTC, datetime
from functools import cache
from urllib.parse import quote

from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import ApiCommit, Comparison, IssueEvent, Pull
from wheelyard.ci.rollback import origins
from wheelyard.ci.rollback.clone import Clone
from wheelyard.ci.rollback.history import Commit, History
from wheelyard.core.errors import UsageError

_CONTENTS, _PULLS = Permission.READ_CONTENTS, Permission.PULL_REQUESTS


def _to_commit(item: ApiCommit) -> Commit:
    return Commit(item.sha, item.commit.message, item.commit.author_name)


class GitHubHistory:
    """Implements `History`, for a job that has no clone or a shallow one."""

    def __init__(self, client: Client, head: str) -> None:
        self._client = client
        self._head = head
        self.commit = cache(self._fetch_commit)
        self.precedes = cache(self._precedes)

    def commits_after(self, start: str) -> list[Commit]:
        if not start:
            items = self._client.items("commits", ApiCommit, _CONTENTS, sha=self._tip())
            return [_to_commit(item) for item in items][::-1]
        path = f"compare/{quote(start)}...{quote(self._head)}"
        pages = list(self._client.pages(path, Comparison, _CONTENTS, per_page=100))
        if not pages:
            advice = "Name commits or branches that it has, or run this in a full clone."
            raise UsageError(f"GitHub cannot compare {start} with {self._head}", advice)
        return [_to_commit(item) for page in pages for item in page.commits]

    def commits_since(self, moment: datetime) -> list[Commit]:
        # Go by merge time, because a merge brings in older commits.
        start, since = self._tip(), f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        recent = self._client.items("commits", ApiCommit, _CONTENTS, sha=start, since=since)
        parents = {item.sha: item.parents for item in recent}
        while start in parents:
            start = parents[start][0].sha if parents[start] else ""
        return self.commits_after(start)

    def _tip(self) -> str:
        if (tip := self.commit(self._head)) is None:
            raise UsageError(f"{self._client.repo} has no branch or commit {self._head}")
        return tip.sha

    def _fetch_commit(self, sha: str) -> Commit | None:
        item = self._client.get(f"commits/{quote(sha)}", ApiCommit, _CONTENTS, per_page=1)
        return _to_commit(item) if item else None

    def _precedes(self, earlier: str, later: str) -> bool:
        compared = self._client.get(
            f"compare/{earlier}...{later}", Comparison, _CONTENTS, per_page=1
        )
        return compared is not None and compared.status == "ahead"


class GitHubPulls:
    """Implements `PullLookup`."""

    def __init__(self, client: Client, history: History, branch: str) -> None:
        self._client = client
        self._history = history
        self._branch = branch
        self.pull = cache(self._fetch_pull)
        self._associated = cache(self._fetch_associated)

    def pull_number(self, commit: Commit) -> int | None:
        claimed = origins.parse_origin(commit.message, self._client.repo)
        if claimed and claimed.imported and self.pull(claimed.number):
            return claimed.number
        # GitHub lists every pull request that contains the commit. The first merged is its origin.
        if merged := [pull for pull in self._associated(commit.sha) or () if pull.merged_at]:
            return min(merged, key=lambda p: (p.merge_commit_sha != commit.sha, p.merged_at)).number
        # A cherry-pick keeps "(#123)", but so does a commit copied from another repository.
        pull = self.pull(claimed.number) if claimed else None
        return pull.number if pull and pull.merged_at and pull.title in commit.message else None

    def landing_commit(self, number: int, before: Commit) -> Commit | None:
        pull = self.pull(number)
        if pull is None:
            return None
        if pull.merged_at and (sha := pull.merge_commit_sha):
            if self._history.precedes(sha, before.sha):
                return self._history.commit(sha)
            is_later = sha == before.sha or self._history.precedes(before.sha, sha)
            if pull.base.ref == self._branch and not is_later:  # A forced push rewrote it.
                return self._history.commit(sha) or Commit(sha, pull.title, "")
        return self._find_import(number, before)

    def description(self, commit: Commit) -> str:
        number = self.pull_number(commit)
        pull = self.pull(number) if number else None
        return f"{pull.title} (#{number})\n\n{pull.body or ''}" if pull else ""

    def why_not_landed(self, commit: Commit) -> str:
        associated = self._associated(commit.sha)
        if associated is None:
            return "it is not on GitHub"
        unmerged = [p for p in associated if p.state == "open" and p.head.ref == self._branch]
        if unmerged and not any(pull.merged_at for pull in associated):
            return f"its pull request #{unmerged[0].number} is not merged yet"
        return ""

    def _find_import(self, number: int, before: Commit) -> Commit | None:
        """Find the commit of an imported pull request, which GitHub shows as unmerged."""
        if isinstance(self._history, Clone):
            candidates = [self._history.landing_commit(number, before)]
        else:
            events = self._client.items(f"issues/{number}/events", IssueEvent, _PULLS)
            shas = dict.fromkeys(event.commit_id for event in events if event.commit_id)
            candidates = [self._history.commit(sha) for sha in shas]
        for commit in filter(None, candidates):
            claimed = origins.parse_origin(commit.message, self._client.repo)
            is_import = claimed and claimed.number == number and self.pull_number(commit) == number
            if is_import and self._history.precedes(commit.sha, before.sha):
                return commit
        return None

    def _fetch_pull(self, number: int) -> Pull | None:
        return self._client.get(f"pulls/{number}", Pull, _PULLS)

    def _fetch_associated(self, sha: str) -> list[Pull] | None:
        """Fetch a commit's pull requests, or return None if the commit is not on GitHub."""
        pages = list(self._client.pages(f"commits/{sha}/pulls", list[Pull], _PULLS, per_page=100))
        ours = self._client.repo.lower()  # In a fork, GitHub also lists those of the parent.
        pulls = (pull for page in pages for pull in page)
        found = [p for p in pulls if p.base.repo is None or p.base.repo.full_name.lower() == ours]
        return found if pages else None
