"""The workflow and its action."""

import pytest

from support import projects
from support.runner import Runner, load, triggers
from wheelyard.ci.github.client import Permission

pytestmark = pytest.mark.slow

WORKFLOW, ACTION = ".github/workflows/rollback.yml", ".github/actions/rollback"


def test_the_workflow_has_just_the_permissions_and_inputs_that_exist():
    workflow, released = load(WORKFLOW), {"since", "label", "patterns", "token"}
    (job,) = workflow["jobs"].values()
    granted = {f"{scope}: {level}" for scope, level in job["permissions"].items()}
    assert granted == set(Permission) - {Permission.WRITE_CONTENTS}
    assert set(load(ACTION)["inputs"]) == released
    assert set(triggers(workflow)["workflow_call"]["inputs"]) == released - {"token"}


def test_the_workflows_own_steps_file_an_issue(repo, github, job, tmp_path):
    source = projects.copy_unignored(projects.REPOSITORY, tmp_path / "the action")
    token = job.env.pop("GITHUB_TOKEN")
    runner = Runner(None, tmp_path / "runners", job.env, {"token": token}, source)
    repo.land("First")
    repo.pushed = repo.commit("Yanks #1")
    repo.revert(repo.land("Second").landed)
    job.receive_push()
    runner.call(WORKFLOW, {"label": "$(false) it's"})
    assert runner.results == {"File rollback issues": "success"}, runner.log
    runner.source = None  # One installation is proof enough.
    runner.call(WORKFLOW, {"since": "2 days", "patterns": "Yanks #(?P<pr>\\d+)\n"})
    filed = [(issue["title"][:5], *issue["labels"]) for issue in github.issues.values()]
    assert filed == [("PR #2", "$(false) it's"), ("PR #1", "rollback")]
