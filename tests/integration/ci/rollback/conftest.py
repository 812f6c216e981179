import pytest

from support import cli
from support.fake_repo import REPO
from support.github_server import TOKEN


class Job:
    """Runs the task as a step of a workflow would."""

    def __init__(self, github, folder, *, has_clone):
        self._repo = github.repo
        self._event = folder / "event.json"
        self.summary = folder / "summary.md"
        self.cwd = self._repo.folder if has_clone else folder
        self.env = {
            "GITHUB_API_URL": github.url,
            "GITHUB_EVENT_NAME": "push",
            "GITHUB_EVENT_PATH": str(self._event),
            "GITHUB_REPOSITORY": REPO,
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_TOKEN": TOKEN,
        }

    def receive_push(self, **options):
        return self._repo.push(self._event, **options)

    def push(self, *words, status=0, **options):
        self.receive_push(**options)
        return self.run(*words, status=status)

    def run(self, *words, status=0):
        """Run the task, and return each result's pull request and action."""
        found = cli.run_json("github.rollback", *words, cwd=self.cwd, env=self.env, status=status)
        return [(result["pr"], result["action"]) for result in found]

    def error(self, *words, status=1):
        done = cli.run("github.rollback", *words, cwd=self.cwd, env=self.env, status=status)
        assert TOKEN not in done.stdout + done.stderr
        return done.stderr


@pytest.fixture
def job(github, tmp_path):
    """With no checkout, as the workflow has it."""
    return Job(github, tmp_path, has_clone=False)


@pytest.fixture(params=["no clone", "clone"])
def any_job(request, github, tmp_path):
    return Job(github, tmp_path, has_clone=request.param == "clone")
