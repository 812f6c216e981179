"""The pull request workflow and the pre-commit hook, each installed as a user's machine would."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from support import cli, projects
from support.linting import Repo

pytestmark = pytest.mark.slow


@pytest.fixture
def clone(tmp_path):
    made = Repo(projects.copy_unignored(projects.REPOSITORY, tmp_path / "wheelyard"))
    made.commit({})
    return made


def test_the_workflows_steps_annotate_a_caller_that_a_pull_request_broke(clone, tmp_path):
    workflow = yaml.safe_load((clone.root / ".github/workflows/lint.yml").read_bytes())
    checkout, install, lint = workflow["jobs"]["lint"]["steps"]
    assert checkout["with"]["fetch-depth"] == 0
    base = clone.commit({"lib.py": '"""A."""\nOLD = 1\n', "app.py": "from lib import OLD\n"})
    clone.commit({"lib.py": '"""A."""\nNEW = 1\n'})
    (tmp_path / "event").write_text(json.dumps({"pull_request": {"base": {"sha": base}}}))
    env = os.environ | {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_PATH": str(tmp_path / "event"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }

    def run(step):
        shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(shell, cwd=clone.root, env=env, stdout=subprocess.PIPE, text=True)

    run(install).check_returncode()
    linted = run(lint)
    assert linted.returncode == 1
    assert "::error file=app.py,line=1," in linted.stdout
    assert "no-name-in-module" in (tmp_path / "summary").read_text()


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
