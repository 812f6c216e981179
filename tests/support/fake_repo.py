"""A fake GitHub repository: a real git history, and the pull requests that made it."""

import itertools
import json
import subprocess
from dataclasses import dataclass, field

from support.cli import git

REPO = "acme/runtime"
NO_COMMIT = "0" * 40


@dataclass
class Pull:
    number: int
    title: str
    author: str
    branch: str
    base: str
    commits: list
    body: str = ""
    reviews: list = field(default_factory=list)
    """Tuples of a login, a state and optionally a time."""
    state: str = "open"
    landed: str | None = None
    """The commit that GitHub's merge button made."""
    merged_at: str | None = None
    created_at: str = "2000-01-01T00:00:00Z"
    draft: bool = False
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    requested: list = field(default_factory=list)
    """Logins, and teams as `acme/SLUG`."""
    timeline: list = field(default_factory=list)
    """Its events, apart from comments and reviews."""


class FakeRepo:
    def __init__(self, folder):
        self.folder = folder
        self.pulls = {}
        self.numbers = itertools.count(1)
        self._serials = itertools.count(1)
        folder.mkdir()
        self.git("init", "--initial-branch=main")
        self.git("remote", "add", "origin", f"git@example.invalid:{REPO}.git")
        self.pushed = self.commit("Start")

    def git(self, *args):
        return git(self.folder, *args).strip()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def commit(self, message):
        (self.folder / f"file-{next(self._serials)}").write_text(message, encoding="utf-8")
        self.git("add", "--all")
        return self._commit(message)

    def add_empty_commits(self, count):
        commit = "commit refs/heads/main\ncommitter Test <> now\ndata 7\nFiller\n"
        script = f"reset refs/heads/main\nfrom {self.head}\n" + commit * count
        command = ["git", "fast-import", "--quiet", "--date-format=now"]
        subprocess.run(command, cwd=self.folder, input=script, text=True, check=True)

    def revert(self, sha, message=None):
        """Revert a commit, with git's own message unless one is given."""
        is_merge = len(self.git("log", "-1", "--format=%P", sha).split()) > 1
        options = ["--mainline=1"] if is_merge else []
        self.git("revert", "--no-edit", *options, sha)
        return self._commit(message, "--amend") if message else self.head

    def open_pull(self, title, work=None, *, author="ada", branch=None, **fields):
        """Open a pull request. `work` makes its commits; by default there are two."""
        number, base = next(self.numbers), self.git("branch", "--show-current")
        branch = branch or f"topic-{number}"
        self.git("switch", "--create", branch)
        if work:
            work()
        else:
            self.commit(f"Prepare number {number}")
            self.commit(f"Finish number {number}")
        commits = self.git("rev-list", "--reverse", f"{base}..").split()
        self.git("switch", base)
        self.pulls[number] = Pull(number, title, author, branch, base, commits, **fields)
        return self.pulls[number]

    def open_revert(self, pull):
        """Open a pull request as GitHub's Revert button does."""
        return self.open_pull(
            f'Revert "{pull.title}"',
            lambda: self.revert(pull.landed),
            author="grace",
            branch=f"revert-{pull.number}-{pull.branch}",
            body=f"Reverts {REPO}#{pull.number}",
        )

    def merge(self, pull):
        message = f"Merge pull request #{pull.number} from acme/{pull.branch}\n\n{pull.title}"
        self.git("merge", "--no-ff", f"--message={message}", pull.branch)
        return self._mark_merged(pull)

    def squash(self, pull, *, title_only=False):
        style = "* %B" if len(pull.commits) > 1 else "%b"
        body = self.git("log", "--reverse", f"--format={style}", f"..{pull.branch}")
        self.git("merge", "--squash", pull.branch)
        self._commit(f"{pull.title} (#{pull.number})\n\n{'' if title_only else body}")
        return self._mark_merged(pull)

    def rebase(self, pull):
        before = self.commit("Move on, so that the hashes change")
        self.git("cherry-pick", *pull.commits)
        pull.commits = self.git("rev-list", "--reverse", f"{before}..").split()
        return self._mark_merged(pull)

    def copybara(self, pull):
        """Import a pull request. GitHub shows it as closed, and links it to no commit."""
        self.git("merge", "--squash", pull.branch)
        pull.state = "closed"
        return self._commit(
            f"PR #{pull.number}: {pull.title}\n\n"
            f"Imported from GitHub PR https://github.com/{REPO}/pull/{pull.number}\n\n"
            f"Merging this change closes #{pull.number}\n\nPiperOrigin-RevId: 70000{pull.number}"
        )

    def land(self, title="Add a cache", **fields):
        pull = self.open_pull(title, **fields)
        self.squash(pull)
        return pull

    def push(self, path, *, before=None):
        """Write a push event for the commits since the last push, and return its path."""
        before, self.pushed = before or self.pushed, self.head
        old = ["main"] if before == NO_COMMIT else [before]
        listed = self.log("--reverse", "HEAD", "--not", *old)[:2048]
        commits = [
            {"id": sha, "message": message, "author": {"name": author, "email": None}}
            for sha, author, message in [*listed, *self.log("-1")]
        ]
        event = {
            "ref": self.git("symbolic-ref", "HEAD"),
            "before": before,
            "after": self.pushed,
            "commits": commits[:-1],
            "head_commit": commits[-1],
            "repository": {"full_name": REPO, "default_branch": "main"},
        }
        path.write_text(json.dumps(event), encoding="utf-8")
        return path

    def log(self, *args):
        """The hash, author and message of each commit."""
        entries = self.git("log", "-z", "--format=%H%n%an%n%B", *args, "--").split("\0")[:-1]
        return [entry.rstrip("\n").split("\n", 2) for entry in entries]

    def _commit(self, message, *options):
        path = self.folder / ".git" / "MESSAGE"
        path.write_text(message, encoding="utf-8")
        self.git("commit", "--allow-empty", "--cleanup=whitespace", f"--file={path}", *options)
        return self.head

    def _mark_merged(self, pull):
        pull.state, pull.landed = "closed", self.head
        pull.merged_at = f"{2000 + next(self._serials)}-01-01T00:00:00Z"
        return pull.landed
