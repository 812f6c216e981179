"""Fixtures for the tests that talk to the fake GitHub server."""

import json
import threading

import pytest
import tomli_w

from support.fake_repo import REPO, FakeRepo, Pull
from support.github_server import TOKEN, GitHubServer, days_ago
from support.publishing import publish
from support.wheels import make_wheel, with_record
from wheelyard.ci.bots import remind, triage
from wheelyard.release.publish.storage.destination import open_destination

CHIPS = {"domains": ["chips.example"], "labels": ["Chips"], "reviewers": ["@ada", "acme/gpu"]}
GLIBC_ERROR = "ImportError: /lib64/libc.so.6: version `GLIBC_2.28' not found (required by _core.so)"


TABLE_ROW = "| 1.0 | tiny | 3.12 | Linux x86_64 | >=2.28 | 12.9 | sm_80, sm_90 and later | >=525 |"


def publish_release(folder, to="releases", version="1.0", cuda="12.9"):
    wheel = make_wheel(folder / "dist", version, tag="cp312-cp312-manylinux_2_28_x86_64")
    storage = open_destination(to, folder)
    publish(storage, with_record(wheel, cuda=cuda, gpu_archs=("sm_80", "sm_90")))
    return storage


class Bots:
    """Runs the bots in this process, in a checkout and with an Actions runner's variables."""

    def __init__(self, github, folder, monkeypatch):
        self.github, self.folder, self._monkeypatch = github, folder, monkeypatch
        self.summary = folder / "summary.md"
        monkeypatch.chdir(folder)
        monkeypatch.setenv("GITHUB_API_URL", github.url)
        monkeypatch.setenv("GITHUB_REPOSITORY", REPO)
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(self.summary))
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)

    def configure(self, publish_to=None, **github):
        table = {"github": github} | ({"publish": {"to": publish_to}} if publish_to else {})
        text = tomli_w.dumps({"tool": {"wheelyard": table}})
        (self.folder / "pyproject.toml").write_text(text, encoding="utf-8")

    def receive(self, event):
        (self.folder / "event.json").write_text(json.dumps(event), encoding="utf-8")
        self._monkeypatch.setenv("GITHUB_EVENT_PATH", str(self.folder / "event.json"))

    def open_pull(self, author="kim", days=0, **fields):
        number = next(self.github.repo.numbers)
        pull = Pull(
            number, "Tune", author, "topic", "main", [], created_at=days_ago(days), **fields
        )
        self.github.repo.pulls[number] = pull
        return pull

    def triage(self, number=1, at=None, dry_run=False):
        return triage.run(self.folder, number, None, at, dry_run)

    def remind(self):
        return remind.run(self.folder, None, dry_run=False)


@pytest.fixture
def repo(tmp_path):
    return FakeRepo(tmp_path / "dépôt clone")


@pytest.fixture
def github(repo):
    with GitHubServer(repo) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    assert server.violations == []


@pytest.fixture
def bots(github, tmp_path, monkeypatch):
    return Bots(github, tmp_path, monkeypatch)


@pytest.fixture
def issue(bots, github):
    """An installation failure, in a project that has a release."""
    publish_release(bots.folder)
    return github.add_issue("It will not import", GLIBC_ERROR, by="kim")


@pytest.fixture
def pull(bots, github):
    """A partner's pull request."""
    bots.configure(partners={"chips": CHIPS})
    github.can_read_teams = True
    github.profiles["kim"] = {"email": "kim@chips.example"}
    return bots.open_pull()
