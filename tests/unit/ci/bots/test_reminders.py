import re

import pytest

from support.github_server import Fault, days_ago
from wheelyard.core.errors import AccessError


def replay(github, steps):
    """Replay steps such as "9 ada objects": days ago, actor, action and optional argument."""
    review_states = {"approves": "APPROVED", "objects": "CHANGES_REQUESTED", "notes": "COMMENTED"}
    review_states |= {"drafts": "PENDING", "was-dismissed": "DISMISSED"}
    people = {"asks": github.request_review, "unasks": github.withdraw_request}
    people["assigns"] = github.assign
    for step in filter(None, steps.split(", ")):
        days, who, what, *rest = step.split()
        if what in review_states:
            github.add_review(1, who, review_states[what], int(days))
        elif what in people:
            people[what](1, *rest, by=who, days=int(days))
        elif what == "says":
            github.add_comment(1, " ".join(rest), by=who)["created_at"] = days_ago(int(days))
        elif what == "commits":
            commit = {"event": "committed", "committer": {"date": days_ago(int(days))}}
            github.repo.pulls[1].timeline.append(commit)
        else:
            github.add_event(1, what, by=who, days=int(days))


def reminded(github):
    """For each reminder: whom it mentions, and the days that it counts."""
    ours = (text for text in github.comments_on(1) if text.startswith("<!-- wheelyard"))
    return [" ".join(re.findall(r"@[\w/]+|\d+(?= days)", text)) for text in ours]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("", "30"),
        ("4 kim asks ada, 4 kim asks acme/gpu, 4 kim asks helper[bot]", "@acme/gpu @ada 4"),
        ("2 kim asks ada", None),
        ("9 kim asks ada, 1 kim commits, 1 kim says Ping", "@ada 9"),
        ("9 kim asks ada, 1 kim asks lin", "@ada 9"),
        ("9 kim asks ada, 1 kim ready_for_review", None),
        ("20 ada objects, 5 kim reopened", "@ada 5"),
        ("5 lin assigns ada", "@ada 5"),
        ("20 kim asks lin, 8 ada objects, 1 ada says Any news?", "@kim 8"),
        ("6 ada objects", None),
        ("20 kim asks ada, 8 ada says Add a test @Kim", "@kim 8"),
        ("20 kim asks ada, 8 ada says What do you think @lin", "@ada 20"),
        ("20 kim asks ada, 8 passerby objects, 8 ci[bot] says Slow, 8 lin drafts", "@ada 20"),
        ("20 ada objects, 4 kim commits", "@ada 4"),
        ("20 ada objects, -5 kim commits", "@kim 20"),
        ("20 ada objects, 4 kim head_ref_force_pushed", "@ada 4"),
        ("20 ada notes, 4 kim notes", "@ada 4"),
        ("20 ada objects, 4 kim asks lin", "@ada @lin 4"),
        ("20 ada objects, 4 ada asks lin", "@kim 20"),
        ("20 ada objects, 10 ada approves, 9 ada says Thanks", None),
        ("20 kim asks lin, 10 ada approves", "@lin 20"),
        ("20 ada approves, 8 ada objects", "@kim 8"),
        ("20 ada was-dismissed, 4 kim commits, 4 kim review_dismissed", "@ada 4"),
        ("20 kim asks ada, 20 kim asks lin, 9 ada says Not me, 8 ada unasks ada", "@lin 8"),
    ],
)
def test_whose_turn_it_is(bots, github, steps, expected):
    bots.open_pull(days=30)
    replay(github, steps)
    (result,) = bots.remind()
    assert reminded(github) == ([expected] if expected else [])
    assert result.action == ("reminded" if expected else "unchanged")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("20 kim asks ada", "5 kim says Ping, 5 kim commits", ["@ada 20"]),
        ("20 ada objects", "9 lin objects, 8 ada approves", ["@kim 20"]),
        ("20 kim asks ada", "9 lin unasks ada", ["@ada 20"]),
        ("20 kim asks ada", "9 kim asks lin", ["@ada 20", "@lin 9"]),
        ("20 kim asks ada", "9 ada objects", ["@ada 20", "@kim 9"]),
        ("20 kim asks ada", "9 ada objects, 5 kim commits", ["@ada 20", "@ada 5"]),
        ("20 ada objects", "15 kim commits, 9 ada objects", ["@kim 20", "@kim 9"]),
    ],
)
def test_only_a_new_wait_gets_another_reminder(bots, github, before, after, expected):
    bots.open_pull(days=30)
    for steps in (before, after):
        replay(github, steps)
        bots.remind()
    assert reminded(github) == expected


def test_a_rebase_starts_no_new_wait(bots, github):
    pull = bots.open_pull(days=30)
    replay(github, "20 ada objects, 15 kim commits")
    bots.remind()
    pull.timeline.clear()
    replay(github, "5 kim commits, 5 kim head_ref_force_pushed")
    assert (
        bots.remind()[0].detail
        == "it has waited on reviewer ada for 5 days, and already has a reminder"
    )


def test_a_reminder_under_a_reviewers_token_is_no_feedback(bots, github):
    github.account = "ada"
    bots.open_pull(days=30)
    replay(github, "20 lin assigns ada")
    github.add_comment(1, '<!-- wheelyard {"marker":"rollback-link"} -->\nA note')
    assert [bots.remind()[0].action for _ in range(2)] == ["reminded", "unchanged"]


def test_the_times_and_the_labels_to_skip_are_set(bots, github):
    rules = {"author-after": "Never", "reviewer-after": "36 Hours", "skip-labels": ["on hold"]}
    bots.configure(remind=rules)
    bots.open_pull(days=99, reviews=[("ada", "CHANGES_REQUESTED", days_ago(90))])
    for days, labels in ((2, []), (1, []), (9, ["On Hold"])):
        bots.open_pull(days=days, labels=labels)
    github.locked.add(bots.open_pull(days=9).number)
    assert [one.number for one in bots.remind() if one.action != "unchanged"] == [2]
    assert github.requests.count(("GET", "issues/list-events-for-timeline")) == 2


def test_an_app_is_not_reminded(bots, github):
    bots.open_pull("updater[bot]", days=30)
    replay(github, "20 ada objects")
    assert bots.remind()[0].detail == "it waits on no person"


def test_an_answer_on_the_timelines_second_page_counts(bots, github):
    bots.open_pull(days=30)
    replay(github, "20 ada objects, " + "25 kim commits, " * 100 + "1 kim commits")
    assert bots.remind()[0].detail == "it has waited on reviewer ada for 1 day"


def test_a_missing_permission_stops_the_run_at_once(bots, github):
    for _ in range(2):
        bots.open_pull(days=9)
    github.faults.append(Fault("issues/create-comment", 403))
    with pytest.raises(AccessError) as raised:
        bots.remind()
    assert ("`pull-requests: write`" in raised.value.advice, len(github.writes)) == (True, 1)


def test_runs_that_end_at_the_rate_limit_reach_every_pull_request(bots, github):
    bots.configure()
    pulls = [bots.open_pull(days=30) for _ in range(11)] + [bots.open_pull(days=4)]
    for run in range(6):
        github.requests_left = 30
        bots.remind()
        if run == 0:
            assert github.comments_on(12)
            assert "rate limit left" in bots.summary.read_text()
    assert [len(github.comments_on(pull.number)) for pull in pulls] == [1] * 12
