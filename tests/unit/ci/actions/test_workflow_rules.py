"""Security and consistency rules for the reusable workflows and their callers."""

import re

import pytest
import yaml

from support import projects
from support.runner import load, triggers
from wheelyard.ci.init import workflows

FOLDER = projects.REPOSITORY / ".github"
OURS = {path.name: load(f".github/workflows/{path.name}") for path in FOLDER.glob("workflows/*")}
REUSABLE = {name: one for name, one in OURS.items() if "workflow_call" in triggers(one)}
GENERATED = {name: yaml.safe_load(text) for name, text in workflows.callers(".", None, {}).items()}
CALLERS = GENERATED | {name: one for name, one in OURS.items() if name not in REUSABLE}
JOBS = [job for one in (*REUSABLE.values(), *GENERATED.values()) for job in one["jobs"].values()]
STEPS = [step for job in JOBS for step in job.get("steps", ())]
OPTIONAL = {
    "attest": {"attestations": "write"},
    "github-release": {"contents": "write", "pull-requests": "read"},
    "report-failures": {"issues": "write", "pull-requests": "write"},
}
"""What the inputs need, for the jobs that have their caller's permissions."""


def permissions_needed_by(workflow):
    return {
        pair for job in workflow["jobs"].values() for pair in job.get("permissions", {}).items()
    }


def calls_in(workflow):
    return [job for job in workflow["jobs"].values() if "uses" in job]


@pytest.mark.parametrize("name", sorted([*CALLERS, "nightly.yml"]))
def test_a_caller_grants_just_what_the_called_jobs_need(name):
    workflow = (OURS | GENERATED)[name]
    (job,) = calls_in(workflow)
    needed = dict(permissions_needed_by(load(job["uses"])))
    for option in OPTIONAL.keys() & job.get("with", {}).keys():
        needed |= OPTIONAL[option]
    assert workflow.get("permissions") == (None if name == "nightly.yml" else {})
    assert job["permissions"] == needed
    assert "secrets" not in job


@pytest.mark.parametrize("callers", [GENERATED, OURS.keys() - REUSABLE.keys()], ids=["init", "own"])
def test_each_reusable_workflow_has_its_caller(callers):
    called = (job["uses"] for name in callers for job in calls_in(CALLERS[name]))
    assert sorted(re.search(r"\w+\.yml", uses)[0] for uses in called) == sorted(REUSABLE)


def test_a_nightly_accepts_and_forwards_every_input_of_a_release():
    inputs = triggers(OURS["release.yml"])["workflow_call"]["inputs"]
    of_releases = {"attest", "github-files", "github-release", "include"}
    forwarded = {name: f"${{{{ inputs.{name} }}}}" for name in inputs.keys() - of_releases}
    forwarded |= {"nightly": True, "bisect": "${{ inputs.report-failures }}"}
    assert OURS["nightly.yml"]["jobs"]["release"]["with"] == forwarded


def test_only_a_presubmit_can_be_cancelled():
    for name, workflow in (OURS | GENERATED).items():
        if any("concurrency" in part for part in (workflow, *workflow["jobs"].values())):
            assert name.endswith("-presubmit.yml")


def test_a_job_that_runs_the_projects_code_can_only_read():
    jobs = [job for workflow in REUSABLE.values() for job in workflow["jobs"].values()]
    tasks = r"wheelyard (build|test|try|check|lint|release(?!s| --built))"
    running = [job for job in jobs if re.search(f"{tasks}|actions/bisect", str(job.get("steps")))]
    assert len(running) == 6
    assert all(job["permissions"] == {"contents": "read"} for job in running)


def test_no_expression_is_in_a_script_and_each_external_action_is_pinned_as_documented():
    actions = [load(f".github/actions/{path.name}")["runs"] for path in FOLDER.glob("actions/*")]
    steps = [step for part in actions for step in part["steps"]] + STEPS
    assert [step for step in steps if "${{" in step.get("run", "")] == []
    external = {step["uses"] for step in steps if not step.get("uses", "$").startswith("$")}
    page = (projects.REPOSITORY / "docs/reference/workflows.md").read_text(encoding="utf-8")
    pinned = re.findall(r"^\| `([\w/-]+)` \| v[\d.]+ \| `([0-9a-f]{40})`", page, re.MULTILINE)
    assert external == set(map("@".join, pinned))


def test_every_artifact_expires():
    uploads = [step for step in STEPS if "upload-artifact" in step.get("uses", "")]
    assert {step["with"].get("retention-days") for step in uploads} == {14, 30}


def test_every_scheduled_workflow_can_be_started_by_hand():
    scheduled = [triggers(one) for one in CALLERS.values() if "schedule" in triggers(one)]
    assert scheduled
    assert all("workflow_dispatch" in one for one in scheduled)


def test_the_callers_own_job_uploads_to_pypi_and_runs_none_of_the_projects_code():
    (job,) = (job for job in JOBS if "pypi-publish" in str(job))
    assert job in GENERATED[".github/workflows/wheelyard-release.yml"]["jobs"].values()
    assert job["permissions"] == {"id-token": "write"}
    assert "checkout" not in str(job)
    assert job["steps"][-1]["with"]["attestations"] is True
