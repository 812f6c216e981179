import json

import pytest
import tomli_w

from support.github_server import TOKEN, days_ago
from support.hub import REPO, Pull
from wheelyard.ci.bots import remind, triage


class Bots:
    """A checkout and a runner's variables. Most tests stay in this process, which is quicker."""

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
        number = next(self.github.hub.numbers)
        pull = Pull(
            number, "Tune", author, "topic", "main", [], created_at=days_ago(days), **fields
        )
        self.github.hub.pulls[number] = pull
        return pull

    def triage(self, number=1, at=None, dry_run=False):
        return triage.run(self.folder, triage.Options(number, None, at, dry_run))

    def remind(self):
        return remind.run(self.folder, None, dry_run=False)


@pytest.fixture
def bots(github, tmp_path, monkeypatch):
    return Bots(github, tmp_path, monkeypatch)
