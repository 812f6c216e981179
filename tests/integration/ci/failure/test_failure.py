"""`github.failure`, night after night."""

import json

import pytest

from support import cli
from support.fake_repo import REPO
from support.github_server import ACTIONS, DROP, TOKEN, Fault
from support.projects import write_files


@pytest.fixture
def night(github, repo, tmp_path):
    def run(number, *words, error="It broke", culprit=None, status=0, **variables):
        env = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": REPO, "GITHUB_TOKEN": TOKEN}
        env |= {"GITHUB_RUN_ID": str(number), "GITHUB_WORKFLOW": "Nightly", "GITHUB_SHA": repo.head}
        found = {"outcome": "found", "good": repo.head, "bad": repo.head, "culprit": culprit}
        reports = {
            "a/error.json": json.dumps({"error": error}),
            "b/bisect.json": json.dumps(found) * bool(culprit),
        }
        write_files(tmp_path / "reports", reports)
        options = {"cwd": tmp_path, "env": env | {"GITHUB_REF_NAME": "main"} | variables}
        done = cli.run(
            "github.failure", "--format=json", "--reports=reports", *words, status=status, **options
        )
        return done.stdout and json.loads(done.stdout)["action"]

    return run


def test_one_issue_lasts_from_the_first_failure_to_a_pass(night, github, repo, tmp_path):
    pull = repo.land(reviews=[("lin", "APPROVED"), ("kim", "APPROVED"), ("ci[bot]", "APPROVED")])
    assert (night(1, "--passed"), night(2, "--dry-run"), github.writes) == (
        "unchanged",
        "filed",
        [],
    )
    assert night(2, error="```\n@ada broke #1", culprit=pull.landed) == "filed"
    ((number, issue),) = github.issues.items()
    assert (issue["title"], issue["assignees"]) == ("Nightly fails on main", ["ada", "lin"])
    assert issue["body"].splitlines()[1] == "```text"
    assert "@ada" not in issue["body"]
    for part in ("/actions/runs/2/attempts/1", f"came from #{pull.number} ", "Also for @kim"):
        assert part in issue["body"]
    issue["assignees"] = ["grace"]
    assert [night(one, culprit=pull.landed) for one in (3, 3, 4, 2)] == [
        "commented",
        "unchanged",
    ] * 2
    assert ["It broke" in one for one in github.comments_on(number)] == [True, False]
    assert (issue["assignees"], len(github.comments_on(pull.number))) == (["grace"], 1)

    repo.squash(repo.open_revert(pull))
    env = {"GITHUB_API_URL": github.url, "GITHUB_TOKEN": TOKEN}
    cli.run("github.rollback", "--range=HEAD~..HEAD", cwd=repo.folder, env=env)
    assert f"was rolled back. #{max(github.issues)} tracks" in github.comments_on(number)[-1]

    assert night(5, "--passed", GITHUB_REF_NAME="topic") == night(1, "--passed") == "unchanged"
    assert (night(5, "--passed"), issue["state"]) == ("closed", "closed")
    assert (night(4), night(6)) == ("unchanged", "filed")


@pytest.mark.parametrize("operation", ["create", "add-assignees", "create-comment"])
def test_a_rerun_finishes_the_job_and_a_lost_reply_doubles_nothing(night, github, repo, operation):
    pull = repo.land()
    github.faults.append(Fault(f"issues/{operation}", 401))
    night(1, culprit=pull.landed, status=1)
    github.faults.append(Fault(f"issues/{operation}", DROP, stored=True))
    night(1, culprit=pull.landed)
    (issue,) = github.issues.values()
    assert (issue["assignees"], issue["user"]["login"]) == (["ada"], ACTIONS)
    assert [on for on, _ in github.comments] == [pull.number]


def test_a_report_cannot_blame_a_commit_outside_the_run(night, github, repo):
    pull = repo.open_pull("Not merged")
    night(1, culprit=pull.commits[0])
    night(2, culprit="@ada")
    (issue,) = github.issues.values()
    assert issue["assignees"] == github.comments_on(pull.number) == []
    assert "@ada" not in str(github.comments)
