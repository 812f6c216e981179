"""Resolve commits in real git histories to the pull requests that they roll back."""

import pytest

from support.fake_repo import NO_COMMIT, REPO

UNRESOLVED = (None, "no pull request")


def states(github):
    return [(issue["title"].split()[1], issue["state"]) for issue in github.issues.values()]


def test_a_commit_leads_to_its_pull_request_however_it_landed(repo, github, any_job):
    methods = (repo.merge, repo.squash, repo.rebase, repo.copybara)
    for sha in [method(repo.open_pull(f"Land by {method.__name__}")) for method in methods]:
        repo.revert(sha, f"It broke the build\n\nReverts {sha}")
    inside = repo.open_pull("Land by merge, and lose one commit")
    repo.merge(inside)
    repo.revert(inside.commits[0])
    repo.commit("The head of the push is no rollback")
    assert any_job.push() == [(number, "filed") for number in range(1, 6)]
    assert states(github) == [(f"#{number}", "open") for number in range(1, 6)]


def test_a_number_counts_however_it_landed(repo, any_job):
    for method in (repo.merge, repo.squash, repo.rebase, repo.copybara):
        method(repo.open_pull(f"Land by {method.__name__}"))
    repo.commit("Roll back #1, #2 and #3")
    repo.commit("Rollback of PR #4\n\nPiperOrigin-RevId: 7000009")
    assert any_job.push() == [(number, "filed") for number in range(1, 5)]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase", "title only"])
def test_the_revert_button_rolls_back_and_relands(repo, github, any_job, method):
    def land(pull):
        repo.squash(pull, title_only=True) if method == "title only" else getattr(repo, method)(
            pull
        )
        return pull

    pull = repo.open_pull("Add a cache")
    repo.merge(pull)
    for action, state in (("filed", "open"), ("closed", "closed"), ("reopened", "open")):
        pull = land(repo.open_revert(pull))
        assert any_job.push() == [(1, action)]
        assert states(github) == [("#1", state)]
    assert len(github.comments_on(*github.issues)) == 2


def test_copybaras_relands_are_found_by_following_the_chain(repo, github, any_job):
    sha = repo.copybara(repo.open_pull("Add a cache"))
    for _ in range(4):
        sha = repo.revert(sha, f"Internal change\n\nReverts {sha}\n\nPiperOrigin-RevId: 7000009")
    actions = ["filed", "closed", "reopened", "closed"]
    assert any_job.push() == [(1, action) for action in actions]
    assert states(github) == [("#1", "closed")]


def test_a_reland_in_a_new_pull_request_belongs_to_the_first(repo, github, job):
    repo.revert(repo.land().landed)
    again = repo.land('Reland "Add a cache (#1)"')
    assert job.push() == [(1, "filed"), (1, "closed")]
    repo.revert(again.landed)
    assert job.push() == [(1, "reopened")]
    repo.land("Add a cache, second try", work=lambda: repo.commit("A\n\nAs #1, before its revert."))
    assert job.push() == [(1, "closed")]
    assert len(github.issues) == 1


def test_what_never_landed_here_files_nothing_and_is_reported(repo, github, any_job):
    proposed, abandoned = repo.open_pull("Still open"), repo.open_pull("Abandoned")
    abandoned.state = "closed"
    repo.git("switch", "--create", "other")
    elsewhere = repo.land("On another branch")
    repo.git("switch", "main")
    ours, an_issue = repo.land(), github.add_issue("A bug")
    reasons = {
        "Revert #1": "#1 is not a pull request that landed",
        "Revert #2": "#2 is not a pull request that landed",
        "Revert #3": "#3 is not a pull request that landed",
        f"Revert #{an_issue['number']}": "#5 is not a pull request that landed",
        "Revert #999": "#999 is not a pull request that landed",
        f"Revert other/project#{ours.number}": "it names no commit or pull request",
        f"Revert {proposed.commits[0]}": f"{proposed.commits[0][:10]} is not on this branch",
        f"Revert {elsewhere.landed}": f"{elsewhere.landed[:10]} is not on this branch",
        f"Revert {'a1' * 20}": "a1a1a1a1a1 is not on this branch",
        f"Revert {repo.commit('Pushed directly')}": "came from no pull request",
    }
    shas = [repo.commit(message) for message in reasons]
    assert any_job.push() == [UNRESOLVED] * len(reasons)
    assert github.writes == []
    lines = any_job.summary.read_text().replace("\u200b", "").splitlines()[2:]
    for line, sha, reason in zip(lines, shas, reasons.values(), strict=True):
        assert sha in line
        assert reason in line


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_revert_within_one_pull_request_is_no_rollback(repo, github, any_job, method):
    def work():
        repo.revert(repo.commit("Try something"))
        repo.commit("Do it properly")

    getattr(repo, method)(repo.open_pull("Add a cache", work))
    assert {number for number, _ in any_job.push()} <= {None}
    assert github.writes == []


def test_the_number_in_a_title_from_another_repository_is_not_ours(repo, github, any_job):
    repo.land()
    repo.revert(repo.commit("A fix that was copied from upstream (#1)"))
    assert any_job.push() == [UNRESOLVED]
    assert github.writes == []


def test_a_cherry_pick_leads_to_its_pull_request(repo, any_job):
    repo.git("branch", "release/1.0")
    pull = repo.land()
    repo.git("switch", "release/1.0")
    repo.git("cherry-pick", "-x", pull.landed)
    repo.revert(repo.head)
    assert any_job.push(before=NO_COMMIT) == [(1, "filed")]


@pytest.mark.parametrize("branch", ["revert-1-topic-1", "undo-the-cache"])
def test_a_rollback_that_is_only_proposed_files_nothing(repo, github, job, branch):
    landed = repo.land().landed
    repo.open_pull("Undo it", lambda: repo.revert(landed), branch=branch)
    repo.git("switch", branch)
    assert job.push(before=NO_COMMIT) in ([], [UNRESOLVED])
    assert github.writes == []


def test_a_new_branch_and_a_forced_push_are_covered(repo, github, any_job):
    first, second = repo.land("First"), repo.land("Second")
    repo.git("switch", "--create", "release/1.0")
    repo.revert(first.landed)
    repo.commit("More")
    assert any_job.push(before=NO_COMMIT) == [(1, "filed")]
    repo.git("reset", "--hard", "main")
    repo.revert(second.landed)
    repo.revert(first.landed)
    repo.commit("More")
    assert any_job.push() == [(2, "filed"), (1, "unchanged")]
    assert len(github.issues) == 2


def test_a_push_with_more_commits_than_its_event_lists(repo, job):
    landed = repo.land().landed
    repo.add_empty_commits(2048)
    repo.revert(landed)
    repo.commit("More")
    assert job.push() == [(1, "filed")]


def test_a_push_with_no_rollback_makes_no_request(repo, github, any_job):
    repo.land("Roll back the transaction when it fails")
    repo.commit("Fix a leak\n\nIf it comes back, revert #1.")
    assert any_job.push() == []
    assert github.requests == []


def test_custom_patterns(repo, job):
    repo.land()
    repo.commit("Yanks #1")
    assert job.push() == []
    assert job.run("--pattern=Pulls (?P<commit>\\w+)\r\nYanks #(?P<pr>\\d+)\r\n") == [(1, "filed")]


def test_a_chain_or_a_list_past_the_limit_fails_alone(repo, job):
    repo.revert(repo.land().landed)
    repo.commit("Revert " + ", ".join(f"{REPO}#{number}" for number in range(1, 202)))
    assert job.push(status=1) == [(None, "failed"), (1, "filed")]
    assert "limit of 200 targets" in job.error()
