"""The bots as commands, and the cases that need a bucket or wait for a retry."""

import pytest

from support import cli
from support.gcs_server import Fault as BucketFault
from support.github_fixtures import CHIPS, GLIBC_ERROR, TABLE_ROW, publish_release
from support.github_server import TOKEN, Fault
from wheelyard.core.errors import PublishError, UsageError


def test_triage_answers_an_issue_with_no_config_or_flag(bots, github, issue):
    issue["body"] += "\n@everyone #7 <img src=x>\n::error::Stop"
    bots.receive({"action": "opened", "issue": {"number": 1}})
    github.permissions = {"issues"}
    planned = cli.run("-R", "github.triage", cwd=bots.folder).stdout
    assert (TABLE_ROW in planned, github.writes) == (True, [])
    assert cli.run("github.triage", cwd=bots.folder).stdout == "#1 answered: old glibc\n"
    (comment,) = github.comments_on(1)
    assert comment.startswith('<!-- wheelyard {"marker":"answer","format":1} -->\n')
    assert TABLE_ROW in comment.splitlines()
    assert "ldd --version" in comment
    for private in ("everyone", "<img", "Stop", str(bots.folder)):
        assert private not in comment + planned + bots.summary.read_text()


def test_a_lost_response_causes_no_second_reply(bots, github, issue):
    github.faults.append(Fault("issues/create-comment", 502, stored=True))
    bots.triage()
    assert github.writes == ["issues/create-comment"]


def test_only_a_public_bucket_is_linked_and_an_unreadable_one_delays_the_reply(
    bots, github, bucket, gcs_server
):
    page = publish_release(bots.folder, bucket).link("index.html")
    bots.configure(publish_to=bucket)
    github.add_issue("Help", GLIBC_ERROR, by="kim")
    assert f"]({page})" in bots.triage(dry_run=True).comment
    gcs_server.faults.append(BucketFault(lambda request: request.mentions("catalog"), 403, times=3))
    with pytest.raises(PublishError, match="cannot use the destination"):
        bots.triage()
    assert github.writes == []
    comment = bots.triage(dry_run=True).comment  # The last 403 goes to the anonymous request.
    assert ("glibc" in comment, TABLE_ROW in comment) == (True, False)
    gcs_server.faults.append(BucketFault(lambda request: request.mentions("catalog"), 403))
    github.is_private = True
    comment = bots.triage().comment
    assert TABLE_ROW in comment
    assert "release page" not in comment


def test_triage_routes_with_only_the_pull_request_permission(bots, github, pull):
    bots.receive({"action": "opened", "pull_request": {"number": pull.number}})
    github.permissions = {"pull-requests"}
    planned = cli.run("--dry", "github.triage", cwd=bots.folder).stdout
    assert planned.startswith("#1 would be routed: chips (by email domain); labels: Chips;")
    assert github.writes == []
    done = cli.run_json("github.triage", cwd=bots.folder)
    assert (done["action"], done["labels"]) == ("routed", ["Chips"])
    assert (pull.labels, pull.requested) == (["Chips"], ["ada", "acme/gpu"])
    assert "#1 **routed**" in bots.summary.read_text()
    assert "kim@" not in f"{planned}{done}{bots.summary.read_text()}"


def test_a_refused_reviewer_is_named_and_stops_no_other(bots, pull):
    bots.configure(partners={"chips": CHIPS | {"reviewers": ["gone", "other/gpu", "lin"]}})
    error = cli.run("github.triage", "--number=#1", cwd=bots.folder, status=1).stderr
    assert "gone cannot be asked to review" in error
    assert "acme/runtime does not belong to other" in error
    assert (pull.labels, pull.requested) == (["Chips"], ["lin"])


def test_remind_needs_no_config_or_flag(bots, github):
    bots.open_pull(days=4, requested=["ada"]).title = "@everyone"
    bots.open_pull(days=40, requested=["ada"], draft=True)
    bots.open_pull(days=40, requested=["ada"], state="closed")
    github.permissions = {"pull-requests"}
    planned = cli.run("--dry", "github.remind", cwd=bots.folder).stdout.splitlines()
    assert planned[0] == "#1 would be reminded: it has waited on reviewer ada for 4 days"
    assert (planned[2:], github.writes) == (["#2 unchanged: it is a draft"], [])
    done = cli.run_json("github.remind", cwd=bots.folder)
    assert [result["action"] for result in done] == ["reminded", "unchanged"]
    since = github.repo.pulls[1].created_at
    marker = f'{{"marker":"reminder","format":1,"side":"reviewer","since":{{"ada":"{since}"}}}}'
    assert github.comments_on(1) == [f"<!-- wheelyard {marker} -->\n{planned[1].strip()}"]
    assert "everyone" not in planned[1] + bots.summary.read_text()
    assert len(github.comments) == 1


def test_one_failure_stops_no_other_and_a_rerun_does_the_rest(bots, github):
    for _ in range(3):
        bots.open_pull(days=9)
    github.faults.append(Fault("issues/create-comment", 422, only={"issue_number": 1}))
    assert "#1: POST" in cli.run("github.remind", cwd=bots.folder, status=1).stderr
    assert [one.action for one in bots.remind()] == ["reminded", "unchanged", "unchanged"]


def test_wrong_usage_is_explained(bots, monkeypatch):
    assert "--number" in cli.run("github.triage", "--number=0", cwd=bots.folder, status=2).stderr
    with pytest.raises(UsageError, match="has no issue or pull request #9"):
        bots.triage(9)
    bots.receive({"schedule": "0 9 * * *"})
    with pytest.raises(UsageError, match="no issue or pull request event"):
        bots.triage(None)
    monkeypatch.setenv("GITHUB_TOKEN", f"{TOKEN}_expired")
    error = cli.run("github.remind", cwd=bots.folder, status=1).stderr
    assert ("valid token" in error, TOKEN in error) == (True, False)
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(UsageError, match="GITHUB_TOKEN is not set"):
        bots.remind()
