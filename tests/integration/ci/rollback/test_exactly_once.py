"""Each issue and comment is written exactly once, whatever failure is injected."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.github_server import DROP, STALL, Fault

pytestmark = pytest.mark.slow

WRITES = ("issues/create", "issues/add-assignees", "issues/create-comment", "issues/update")


@pytest.fixture(autouse=True)
def rollback(repo, job):
    sha = repo.revert(repo.land().landed)
    job.receive_push()
    return sha


def assert_filed_once(github):
    (issue,) = github.issues.values()
    assert (issue["state"], issue["assignees"]) == ("open", ["ada"])
    assert [number for number, _ in github.comments] == [1]


def test_a_rerun_writes_nothing(repo, github, job, rollback):
    job.run()
    assert_filed_once(github)
    repo.revert(rollback)
    job.push()
    github.requests.clear()
    assert job.run(f"--range={rollback}~1..{rollback}") == [(1, "unchanged")]
    assert job.run("--since=1 day") == [(1, "unchanged"), (1, "unchanged")]
    assert (github.writes, github.issues[2]["state"]) == ([], "closed")


@pytest.mark.parametrize(
    ("answer", "stored"), [(502, False), (502, True), (DROP, False), (DROP, True)]
)
def test_a_failed_write_is_made_once(github, job, answer, stored):
    github.faults += [Fault(operation, answer, stored) for operation in WRITES[:3]]
    assert job.run() == [(1, "filed")]
    assert_filed_once(github)
    assert [fault.times for fault in github.faults] == [0, 0, 0]
    assert github.writes.count("issues/create") == (1 if stored else 2)


def test_a_timeout_after_the_issue_was_stored(github, job):
    github.faults.append(Fault("issues/create", STALL, stored=True))
    assert job.run() == [(1, "filed")]
    assert_filed_once(github)


def test_a_failed_listing_files_no_duplicate(github, job):
    job.run()
    github.comments.clear()
    github.faults.append(Fault("issues/list-for-repo", 502, times=4))
    assert job.run(status=1) == [(1, "failed")]
    github.faults.append(Fault("issues/list-for-repo", 502))
    assert job.run() == [(1, "unchanged")]
    assert_filed_once(github)


def test_a_closed_issue_on_page_3_is_found(repo, github, job, rollback):
    job.run()
    reland = repo.revert(rollback)
    job.push()
    github.comments[:] = [pair for pair in github.comments if pair[0] != 1]
    for _ in range(230):
        github.add_issue("Another rollback", labels=["rollback"])
    repo.revert(reland)
    assert job.push() == [(1, "reopened")]
    assert (len(github.issues), github.issues[2]["state"]) == (231, "open")


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("write", range(7))
def test_a_run_that_dies_at_any_write_is_completed_by_the_next(
    repo, github, job, rollback, write, stored
):
    repo.revert(repo.revert(rollback))
    job.receive_push(before=f"{rollback}~1")
    order = [*WRITES[:3], *["issues/update", "issues/create-comment"] * 2]
    github.faults += [Fault(operation) for operation in order[:write]]
    github.faults.append(Fault(order[write], 401, stored))  # This ends a run at once.
    job.error()
    assert github.writes == order[: write + 1]
    job.run()
    (issue,) = github.issues.values()
    assert (issue["state"], issue["assignees"]) == ("open", ["ada"])
    assert [number for number, _ in github.comments] == [1, 2, 2]


def test_two_runs_at_once_end_with_one_open_issue(github, job):
    for operation in ("issues/create", "issues/create-comment"):
        barrier = threading.Barrier(2, timeout=60)
        github.faults.append(Fault(operation, times=2, before=barrier.wait))
    with ThreadPoolExecutor() as pool:
        for run in [pool.submit(job.run) for _ in range(2)]:
            run.result()
    kept, copy = github.issues.values()
    assert (kept["state"], kept["assignees"]) == ("open", ["ada"])
    assert (copy["state"], copy["assignees"]) == ("closed", [])
    assert copy["body"].endswith("Duplicate of #2")
    assert [(number, "#2 " in one["body"]) for number, one in github.comments] == [(1, True)]


def test_the_run_for_a_reland_overtakes_that_for_the_rollback(repo, github, job, rollback):
    event = Path(job.env["GITHUB_EVENT_PATH"])
    delayed = event.read_bytes()
    repo.revert(rollback)
    assert job.push() == [(1, "unchanged")]
    repo.revert(repo.land("For a run of its own").landed)
    event.write_bytes(delayed)
    assert job.run() == [(1, "filed"), (1, "closed")]
    assert [issue["state"] for issue in github.issues.values()] == ["closed"]


def test_rate_limits_are_waited_out(github, job):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time())}
    github.faults += [
        Fault("pulls/get", 403, message="API rate limit exceeded", headers=spent),
        Fault("issues/create", 403, message="secondary rate limit", headers={"Retry-After": 1}),
        Fault("issues/create-comment", 429, headers={"Retry-After": 1}),
    ]
    assert job.error(status=0).count("waiting 1 s for GitHub's rate limit") == 3
    assert_filed_once(github)


def test_a_rate_limit_past_the_bound_fails_at_once(github, job):
    github.faults.append(Fault("issues/create", 403, headers={"Retry-After": 3000}))
    assert "rate limit lasts another 3000 s" in job.error()
    assert github.writes == ["issues/create"]


@pytest.mark.parametrize(
    "permission", ["contents: read", "issues: write", "pull-requests: write"], ids=str
)
def test_a_missing_permission_fails_at_once_by_name(repo, github, job, permission):
    repo.revert(repo.land("Another").landed)
    github.permissions.remove(permission.partition(":")[0])
    assert f"`{permission}`" in job.error("--since=1 day")
    assert github.requests.count(github.requests[-1]) == 1


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (Fault("issues/create", 403), "`issues: write`"),
        (Fault("issues/create-comment", 403), "`pull-requests: write`"),
        (Fault("issues/create", 410), "Turn on Issues"),
    ],
)
def test_a_refused_write_is_not_repeated(github, job, fault, advice):
    github.faults.append(fault)
    assert advice in job.error()
    assert github.writes.count(fault.operation) == 1


def test_an_account_without_push_access_is_told_and_files_once(github, job):
    github.account, github.can_push = "outsider", False
    assert "push access" in job.error()
    assert job.run() == [(1, "unchanged")]
    assert len(github.issues) == 1


def test_one_bad_commit_does_not_stop_the_rest(repo, github, job):
    repo.pushed = repo.head
    pulls = [repo.land(title) for title in ("Unreadable", "Refused", "Fine")]
    for pull in pulls:
        repo.revert(pull.landed)
    github.faults += [
        Fault("repos/get-commit", 500, times=4, only={"ref": pulls[0].landed}),
        Fault("issues/create", 422),
    ]
    assert job.push(status=1) == [(None, "failed"), (3, "failed"), (4, "filed")]
    assert job.summary.read_text().count("**failed**") == 2
    assert job.run() == [(2, "filed"), (3, "filed"), (4, "unchanged")]


def test_a_list_that_lags_behind_the_new_issue_fails_nothing(github, job):
    github.lists_new_issues = False
    assert job.run() == [(1, "filed")]
    assert_filed_once(github)
