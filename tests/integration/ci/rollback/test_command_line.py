"""`--range`, `--since`, dry runs and usage errors."""

import json

import pytest

from support import cli
from support.fake_repo import NO_COMMIT


@pytest.mark.parametrize("flag", ["--range=v1..main", "--range=v1..", "--since=2 Days ago"])
def test_catching_up(repo, github, any_job, monkeypatch, flag):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        repo.git("commit", "--amend", "--no-edit")
        missed = repo.land("Missed")
        repo.revert(repo.land("Long ago").landed)
    repo.git("tag", "v1")
    repo.revert(missed.landed)
    any_job.env["GITHUB_EVENT_NAME"] = "workflow_dispatch"
    assert any_job.run(flag) == [(1, "filed")]
    assert any_job.run("--since=2019-12-31") == [(2, "filed"), (1, "unchanged")]


def test_since_covers_an_old_rollback_that_was_merged_lately(repo, any_job, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        repo.git("commit", "--amend", "--no-edit")
        landed = repo.land().landed
        waiting = repo.open_pull("Fix the build", lambda: repo.revert(landed))
    repo.merge(waiting)
    assert any_job.run("--since=1 day") == [(1, "filed")]


@pytest.mark.parametrize(("program", "words"), [("wheelyard", "--dry-run"), ("invoke", "-R")])
def test_a_dry_run_says_what_it_would_do(repo, github, job, program, words):
    repo.revert(repo.revert(repo.land().landed))
    job.receive_push()
    (job.cwd / "tasks.py").write_text("from wheelyard.tasks import namespace\n")
    output = cli.run("github.rollback", words, cwd=job.cwd, env=job.env, program=program).stdout
    assert "rollback of #1: would be filed" in output
    assert "PR #1 was rolled back: Add a cache (for ada)" in output
    assert "reland of #1: would be closed" in output
    assert github.writes == []


def test_a_dry_run_without_a_token_uses_only_the_clone(repo):
    methods = (repo.merge, repo.squash, repo.copybara, repo.rebase)
    reverts = [
        repo.revert(method(repo.open_pull(f"Land by {method.__name__}"))) for method in methods
    ]
    repo.revert(reverts[1])
    repo.commit("Roll back acme/runtime#2 and other/project#1")
    (repo.folder / "sub").mkdir()
    found = cli.run_json("github.rollback", "--dry-run", "--since=1 day", cwd=repo.folder / "sub")
    assert [(one["kind"], one["pr"], one["action"]) for one in found] == [
        *[("rollback", number, "found") for number in (1, 2, 3)],
        ("rollback", None, "no pull request"),
        ("reland", 2, "found"),
        ("rollback", 2, "found"),
    ]


def test_a_shallow_clone_needs_a_token_or_more_history(repo, job, tmp_path):
    repo.revert(repo.land().landed)
    repo.git("clone", "--depth=1", repo.folder.as_uri(), tmp_path / "shallow")
    job.cwd = tmp_path / "shallow"
    assert job.push() == [(1, "filed")]
    del job.env["GITHUB_TOKEN"]
    assert "git fetch --unshallow" in job.error("--dry-run", status=2)


@pytest.mark.parametrize("change", [{"ref": "refs/tags/v1"}, {"after": NO_COMMIT}])
def test_a_tag_or_a_deleted_branch_is_a_quick_success(repo, github, job, change):
    repo.revert(repo.land().landed)
    event = job.receive_push()
    event.write_text(json.dumps(json.loads(event.read_text()) | change), encoding="utf-8-sig")
    assert job.run() == github.requests == []


@pytest.mark.parametrize(
    ("words", "env", "status", "cause"),
    [
        ([], {"GITHUB_TOKEN": ""}, 2, "GITHUB_TOKEN is not set"),
        ([], {"GITHUB_TOKEN": "ghs_secret_for_tests\nx"}, 2, "odd character"),
        ([], {"GITHUB_TOKEN": "expired"}, 1, "valid token"),
        ([], {"GITHUB_REPOSITORY": ""}, 2, "Add --repo"),
        ([], {"GITHUB_EVENT_NAME": "schedule"}, 2, "Add --range"),
        ([], {"GITHUB_EVENT_PATH": "missing.json"}, 2, "holds no push event"),
        (["--repo=acme/other"], {}, 1, "cannot see acme/other"),
        (["--repo=acme/.."], {}, 2, "OWNER/NAME"),
        (["--range=main"], {}, 2, "is not A..B"),
        (["--range=v9..main"], {}, 2, "v9"),
        (["--since=last tusday"], {}, 2, "not a date"),
        (["--since=1 day", "--range=a..b"], {}, 2, "do not go together"),
        (["--label=a,b"], {}, 2, "comma"),
        (["--pattern=("], {}, 2, "not valid"),
    ],
)
def test_a_mistake_is_named(repo, github, job, words, env, status, cause):
    repo.revert(repo.land().landed)
    job.receive_push()
    job.env |= env
    assert cause in job.error(*words, status=status)
    assert github.writes == []
