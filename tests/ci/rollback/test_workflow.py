"""The workflow, its action, and the lines that the manual offers for pasting."""

import os
import re
import subprocess

import pytest
import yaml

from support import projects
from wheelyard.ci.github.client import Permission

ACTION = ".github/actions/rollback"


def read(name):
    return (projects.REPOSITORY / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [".github/workflows/rollback.yml", "docs/rollback.md"])
def test_a_workflow_has_just_the_permissions_and_inputs_that_exist(name):
    text = read(name)
    workflow = yaml.safe_load(re.search(r"```yaml\n(.*?)```|(name:.*)", text, re.S)[1] or text)
    (job,) = workflow["jobs"].values()
    assert {f"{scope}: {level}" for scope, level in job["permissions"].items()} == set(Permission)
    assert ACTION in job["steps"][-1]["uses"]
    inputs = yaml.safe_load(read(f"{ACTION}/action.yml"))["inputs"]
    assert set(job["steps"][-1]["with"]) <= set(inputs)


@pytest.mark.slow
def test_the_actions_own_steps_file_an_issue(hub, github, job, tmp_path):
    source = projects.copy_unignored(projects.REPOSITORY, tmp_path / "the action")
    install, look = yaml.safe_load(read(f"{ACTION}/action.yml"))["runs"]["steps"]
    runner = {"RUNNER_TEMP": str(tmp_path / "temp"), "GITHUB_ACTION_PATH": str(source / ACTION)}
    token = job.env.pop("GITHUB_TOKEN")

    def run(step, **inputs):
        env = os.environ | job.env | runner
        for name, expression in step.get("env", {}).items():
            env[name] = inputs.get(re.fullmatch(r"\$\{\{ inputs\.(\w+) \}\}", expression)[1], "")
        shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
        subprocess.run(shell, cwd=job.cwd, env=env, check=True)

    hub.land("First")
    hub.pushed = hub.commit("Yanks #1")
    hub.revert(hub.land("Second").landed)
    job.receive_push()
    run(install)
    run(look, token=token, label="$(false) it's")
    run(look, token=token, label="rollback", since="2 days", patterns="Yanks #(?P<pr>\\d+)\n")
    filed = [(issue["title"][:5], *issue["labels"]) for issue in github.issues.values()]
    assert filed == [("PR #2", "$(false) it's"), ("PR #1", "rollback")]
