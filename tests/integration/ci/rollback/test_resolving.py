"""From real histories to the pull requests that they roll back."""

import pytest

from support.hub import NO_COMMIT, REPO

UNRESOLVED = (None, "no pull request")


def states(github):
    return [(issue["title"].split()[1], issue["state"]) for issue in github.issues.values()]


def test_a_commit_leads_to_its_pull_request_however_it_landed(hub, github, either_job):
    ways = (hub.merge, hub.squash, hub.rebase, hub.copybara)
    for sha in [way(hub.propose(f"Land by {way.__name__}")) for way in ways]:
        hub.revert(sha, f"It broke the build\n\nReverts {sha}")
    inside = hub.propose("Land by merge, and lose one commit")
    hub.merge(inside)
    hub.revert(inside.commits[0])
    hub.commit("The head of the push is no rollback")
    assert either_job.push() == [(number, "filed") for number in range(1, 6)]
    assert states(github) == [(f"#{number}", "open") for number in range(1, 6)]


def test_a_number_counts_however_it_landed(hub, either_job):
    for way in (hub.merge, hub.squash, hub.rebase, hub.copybara):
        way(hub.propose(f"Land by {way.__name__}"))
    hub.commit("Roll back #1, #2 and #3")
    hub.commit("Rollback of PR #4\n\nPiperOrigin-RevId: 7000009")
    assert either_job.push() == [(number, "filed") for number in range(1, 5)]


@pytest.mark.parametrize("way", ["merge", "squash", "rebase", "title only"])
def test_the_revert_button_rolls_back_and_relands(hub, github, either_job, way):
    def land(pull):
        hub.squash(pull, title_only=True) if way == "title only" else getattr(hub, way)(pull)
        return pull

    pull = hub.propose("Add a cache")
    hub.merge(pull)
    for action, state in (("filed", "open"), ("closed", "closed"), ("reopened", "open")):
        pull = land(hub.propose_revert(pull))
        assert either_job.push() == [(1, action)]
        assert states(github) == [("#1", state)]
    assert len(github.comments_on(*github.issues)) == 2


def test_only_the_chain_tells_copybaras_reland_from_a_rollback(hub, github, either_job):
    sha = hub.copybara(hub.propose("Add a cache"))
    for _ in range(4):
        sha = hub.revert(sha, f"Internal change\n\nReverts {sha}\n\nPiperOrigin-RevId: 7000009")
    actions = ["filed", "closed", "reopened", "closed"]
    assert either_job.push() == [(1, action) for action in actions]
    assert states(github) == [("#1", "closed")]


def test_a_reland_in_a_new_pull_request_belongs_to_the_first(hub, github, job):
    hub.revert(hub.land().landed)
    again = hub.land('Reland "Add a cache (#1)"')
    assert job.push() == [(1, "filed"), (1, "closed")]
    hub.revert(again.landed)
    assert job.push() == [(1, "reopened")]
    hub.land("Add a cache, second try", work=lambda: hub.commit("A\n\nAs #1, before its revert."))
    assert job.push() == [(1, "closed")]
    assert len(github.issues) == 1


def test_what_never_landed_here_files_nothing_and_is_reported(hub, github, either_job):
    proposed, abandoned = hub.propose("Still open"), hub.propose("Abandoned")
    abandoned.state = "closed"
    hub.git("switch", "--create", "other")
    elsewhere = hub.land("On another branch")
    hub.git("switch", "main")
    ours, an_issue = hub.land(), github.add_issue("A bug")
    reasons = {
        "Revert #1": "#1 is no pull request that landed",
        "Revert #2": "#2 is no pull request that landed",
        "Revert #3": "#3 is no pull request that landed",
        f"Revert #{an_issue['number']}": "#5 is no pull request that landed",
        "Revert #999": "#999 is no pull request that landed",
        f"Revert other/project#{ours.number}": "it names no commit or pull request",
        f"Revert {proposed.commits[0]}": f"{proposed.commits[0][:10]} is not on this branch",
        f"Revert {elsewhere.landed}": f"{elsewhere.landed[:10]} is not on this branch",
        f"Revert {'a1' * 20}": "a1a1a1a1a1 is not on this branch",
        f"Revert {hub.commit('Pushed directly')}": "came from no pull request",
    }
    shas = [hub.commit(message) for message in reasons]
    assert either_job.push() == [UNRESOLVED] * len(reasons)
    assert github.writes == []
    lines = either_job.summary.read_text().replace("\u200b", "").splitlines()[2:]
    for line, sha, reason in zip(lines, shas, reasons.values(), strict=True):
        assert sha in line
        assert reason in line


@pytest.mark.parametrize("way", ["merge", "squash", "rebase"])
def test_a_revert_within_one_pull_request_is_no_rollback(hub, github, either_job, way):
    def work():
        hub.revert(hub.commit("Try something"))
        hub.commit("Do it properly")

    getattr(hub, way)(hub.propose("Add a cache", work))
    assert {number for number, _ in either_job.push()} <= {None}
    assert github.writes == []


def test_the_number_in_a_title_from_another_repository_is_not_ours(hub, github, either_job):
    hub.land()
    hub.revert(hub.commit("A fix that was copied from upstream (#1)"))
    assert either_job.push() == [UNRESOLVED]
    assert github.writes == []


def test_a_cherry_pick_leads_to_its_pull_request(hub, either_job):
    hub.git("branch", "release/1.0")
    pull = hub.land()
    hub.git("switch", "release/1.0")
    hub.git("cherry-pick", "-x", pull.landed)
    hub.revert(hub.head)
    assert either_job.push(before=NO_COMMIT) == [(1, "filed")]


@pytest.mark.parametrize("branch", ["revert-1-topic-1", "undo-the-cache"])
def test_a_rollback_that_is_only_proposed_files_nothing(hub, github, job, branch):
    landed = hub.land().landed
    hub.propose("Undo it", lambda: hub.revert(landed), branch=branch)
    hub.git("switch", branch)
    assert job.push(before=NO_COMMIT) in ([], [UNRESOLVED])
    assert github.writes == []


def test_a_new_branch_and_a_forced_push_are_covered(hub, github, either_job):
    first, second = hub.land("First"), hub.land("Second")
    hub.git("switch", "--create", "release/1.0")
    hub.revert(first.landed)
    hub.commit("More")
    assert either_job.push(before=NO_COMMIT) == [(1, "filed")]
    hub.git("reset", "--hard", "main")
    hub.revert(second.landed)
    hub.revert(first.landed)
    hub.commit("More")
    assert either_job.push() == [(2, "filed"), (1, "unchanged")]
    assert len(github.issues) == 2


def test_a_push_with_more_commits_than_its_event_lists(hub, job):
    landed = hub.land().landed
    hub.add_empty_commits(2048)
    hub.revert(landed)
    hub.commit("More")
    assert job.push() == [(1, "filed")]


def test_a_push_with_no_rollback_makes_no_request(hub, github, either_job):
    hub.land("Roll back the transaction when it fails")
    hub.commit("Fix a leak\n\nIf it comes back, revert #1.")
    assert either_job.push() == []
    assert github.requests == []


def test_a_projects_own_wording(hub, job):
    hub.land()
    hub.commit("Yanks #1")
    assert job.push() == []
    assert job.run("--pattern=Pulls (?P<commit>\\w+)\r\nYanks #(?P<pr>\\d+)\r\n") == [(1, "filed")]


def test_a_chain_or_a_list_past_the_limit_fails_alone(hub, job):
    hub.revert(hub.land().landed)
    hub.commit("Revert " + ", ".join(f"{REPO}#{number}" for number in range(1, 202)))
    assert job.push(status=1) == [(None, "failed"), (1, "filed")]
    assert "limit of 200 targets" in job.error()
