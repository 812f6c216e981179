"""The pull request workflow and the pre-commit hook, each installed as a user's machine would."""

import json
import subprocess
import sys

import pytest

from support import cli, projects
from support.linting import Repo
from support.runner import Runner
from support.wheels import make_wheel

pytestmark = pytest.mark.slow


@pytest.fixture
def clone(tmp_path):
    repository = Repo(projects.copy_unignored(projects.REPOSITORY, tmp_path / "wheelyard"))
    repository.commit({})
    return repository


def test_the_workflows_steps_annotate_a_caller_that_a_pull_request_broke(clone, repo, tmp_path):
    theirs = make_wheel(tmp_path, name="theirs").path
    base = repo.commit({"sub/lib.py": "OLD = 1\n", "sub/app.py": "from lib import OLD\n"})
    repo.commit({"sub/lib.py": "import theirs\nNEW = theirs.VERSION\n"})
    (tmp_path / "event").write_text(json.dumps({"pull_request": {"base": {"sha": base}}}))
    env = {"GITHUB_EVENT_PATH": str(tmp_path / "event")}
    runner = Runner(repo.root, tmp_path / "runners", env, source=clone.root)
    inputs = {"project": "sub", "lint-requirements": f"# The code imports it.\n{theirs}"}
    runner.call(".github/workflows/presubmit.yml", inputs, only=["lint"])
    assert runner.results == {"Lint": "failure"}
    assert "::error file=sub/app.py,line=1," in runner.log
    assert "no-name-in-module" in runner.jobs["Lint"].summary
    assert "import-error" not in runner.log


def test_the_hook_stops_a_commit_for_its_staged_files_alone(clone, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    hooks = [{"id": "wheelyard-lint"}]
    source = {"repo": str(clone.root), "rev": clone.git("rev-parse", "HEAD"), "hooks": hooks}
    config = json.dumps({"repos": [source]})
    repo.commit({".pre-commit-config.yaml": config, ".gitignore": ".venv\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    (next(repo.root.glob(".venv/lib/*/site-packages")) / "theirs.py").write_text("")
    subprocess.run([cli.SCRIPTS / "pre-commit", "install"], cwd=repo.root, check=True)

    def commit(text):
        repo.write({"sub dir/app.py": text, "untracked.py": "import os\n"})
        repo.git("add", "sub dir")
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(
            [*command, "commit", "-m", "Add an app"], cwd=repo.root, capture_output=True, text=True
        )

    refused = commit("import theirs\n")
    assert refused.returncode == 1
    assert "sub dir/app.py:1:0: W0611" in refused.stderr
    accepted = commit("import theirs\nprint(theirs)\n")
    assert accepted.returncode == 0, accepted.stderr
