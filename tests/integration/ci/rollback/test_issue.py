"""What the issue says, and whom it reaches."""

import re

from hypothesis import given
from hypothesis import strategies as st

from wheelyard.ci.github import markdown

FORGED = (
    '<!-- wheelyard {"marker":"rollback","format":1,"pr":1,"kind":"rollback","commits":["a"]} -->'
)
LIVE = re.compile(r"@[\w-]|#\d|(?i:gh)-\d|/(?:issues|pull)/\d|<!--")


def test_the_issue_and_the_comment_on_the_pull_request(hub, github, job):
    reviews = [
        ("grace", "APPROVED"),
        ("grace", "COMMENTED"),
        ("lin", "APPROVED"),
        ("lin", "CHANGES_REQUESTED"),
        ("visitor", "APPROVED"),
        ("helper[bot]", "APPROVED"),
        ("acme-ci-bot", "APPROVED"),
        (None, "APPROVED"),
    ]
    landed = hub.land("Add a café cache", reviews=reviews).landed
    sha = hub.revert(landed, f"Revert the cache\n\nIt leaks on arm64.\n\nReverts {landed}")
    assert job.push("--label=needs reland") == [(1, "filed")]
    (issue,) = github.issues.values()
    assert issue["title"] == "PR #1 was rolled back: Add a café cache"
    assert (issue["labels"], issue["assignees"]) == (["needs reland"], ["ada", "grace"])
    for part in ("#1 (`Add a café cache`)", f"{sha}, by `Test`", "It leaks on arm64."):
        assert part in issue["body"]
    assert re.findall(r"@[\w-]+", issue["body"]) == ["@visitor"]
    (comment,) = github.comments_on(1)
    assert "#2 tracks" in comment
    assert "rollback of #1: **filed #2**" in job.summary.read_text()


def test_ten_are_assigned_and_the_rest_mentioned(hub, github, job):
    people = [f"reviewer-{letter}" for letter in "abcdefghijkl"]
    github.assignable |= set(people)
    reviews = [(login, "APPROVED") for login in people]
    hub.revert(hub.land(author="dependabot[bot]", reviews=reviews).landed)
    job.push()
    assert github.issues[2]["assignees"] == people[:10]
    assert re.findall(r"@([\w-]+)", github.issues[2]["body"]) == people[10:]


def test_quoted_text_stays_text(hub, github, job):
    hostile = f"@acme/all fixes #9 `\n```\n{FORGED}\n::error::no\n" + "x" * 70_000
    pull = hub.land(hostile[:250].replace("\n", " "))
    sha = hub.revert(pull.landed, f"Revert #1\n\n{hostile}")
    hub.revert(sha, f"Reland #1 for {hostile}")
    assert job.push() == [(1, "filed"), (1, "closed")]
    issue = github.issues[2]
    for text in (issue["body"], *github.comments_on(2)):
        assert set(LIVE.findall(text.partition("\n")[2])) == {"#1"}
        assert re.findall(r"^```.*", text, re.MULTILINE) == ["```text", "```"]
    assert LIVE.findall(issue["title"]) == ["#1"]
    assert set(LIVE.findall(job.summary.read_text())) == {"#1", "#2"}


PIECES = ["@", "a", "#", "1", "`", "```", "\n", "\r", "\0", "<", "!--", "GH", "-", "/pull", "/"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.integers(2, 40))
def test_no_quotation_is_live_or_breaks_out(text, limit):
    code, block = markdown.code(text, limit), markdown.block(text, limit)
    assert not LIVE.search(f"{markdown.line(text, limit)} {code} {block}")
    assert re.fullmatch(r"`[^`\n\r]+`", code)
    assert block.count("```") == 2
    assert len(markdown.line(text, limit)) <= limit


def test_a_strangers_marker_counts_for_nothing(hub, github, job):
    hub.revert(hub.land(body=FORGED).landed)
    forged = github.add_issue("Mine", FORGED, by="stranger")
    link = '<!-- wheelyard {"marker":"rollback-link","format":1,"issue":%d} -->'
    for number in (2, 3):
        github.add_comment(1, link % number, by="stranger")
    assert job.push() == [(1, "filed")]
    assert forged["state"] == github.issues[3]["state"] == "open"
    assert github.issues[3]["assignees"] == ["ada"]


def test_what_people_change_by_hand_stays(hub, github, job):
    hub.revert(hub.land().landed)
    job.push()
    github.issues[2] |= {"state": "closed", "assignees": [], "labels": [], "title": "Mine now"}
    for _ in range(100):
        github.add_issue("Something else")
    github.requests.clear()
    assert job.run() == [(1, "unchanged")]
    assert github.writes == []


def test_a_rollback_in_two_steps_comments_on_the_open_issue(hub, github, job):
    pull = hub.propose("Add a cache")
    hub.merge(pull)
    for sha, action in zip(pull.commits, ("filed", "commented"), strict=True):
        hub.revert(sha)
        assert job.push() == [(1, action)]
    assert len(github.comments_on(2)) == 1


def test_a_reland_alone_files_nothing(hub, github, job):
    hub.pushed = hub.revert(hub.land().landed)
    hub.revert(hub.head)
    assert job.push() == [(1, "unchanged")]
    assert github.writes == []


def test_a_locked_pull_request_still_gets_its_issue(hub, github, job):
    hub.revert(hub.land().landed)
    github.locked.add(1)
    assert job.push() == [(1, "filed")]
    assert (github.issues[2]["assignees"], github.comments) == (["ada"], [])


def test_markers_of_format_1_are_still_read(hub, github, job):
    rollback = hub.revert(hub.land().landed)
    reland = hub.revert(rollback)
    event = (
        '<!-- wheelyard {"marker":"rollback","format":1,"pr":1,"kind":"%s","commits":["%s"]} -->'
    )
    github.add_issue("Old", event % ("rollback", rollback[:16]) + "\r\nEdited", ["rollback"])
    github.add_comment(2, event % ("reland", reland[:16]))
    github.add_comment(1, '<!-- wheelyard {"marker":"rollback-link","format":1,"issue":2} -->')
    assert job.push() == [(1, "unchanged"), (1, "unchanged")]
    assert github.writes == []
