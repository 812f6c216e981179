import pytest

from support import cli
from support.fake_repo import REPO
from support.github_server import TOKEN
from support.publishing import publish
from support.wheels import make_wheel, with_record
from wheelyard.release.publish.storage.destination import open_destination


class Team:
    """Publishes the fake repository's commits, and runs the tasks in its clone."""

    def __init__(self, github, folder):
        self.repo, self.folder, self.at = github.repo, folder, str(folder / "releases")
        self.env = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": REPO, "GITHUB_TOKEN": TOKEN}

    def release(self, version, *, tag=True, commit=None):
        if tag:
            self.repo.git("tag", f"v{version}")
        wheel = with_record(
            make_wheel(self.folder / version, version), commit=commit or self.repo.head
        )
        publish(open_destination(self.at, self.folder), wheel)
        return wheel

    def run(self, task, version, *words, token=True, status=0):
        options = {"cwd": self.repo.folder, "env": self.env if token else {}, "status": status}
        return cli.run(task, version, f"--at={self.at}", *words, **options)


@pytest.fixture
def team(github, tmp_path):
    return Team(github, tmp_path)
