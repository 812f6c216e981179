"""The rollback issue's text, assignees and markers."""

import re

from support.github_server import ACTIVE_MARKUP

FORGED = (
    '<!-- wheelyard {"marker":"rollback","format":1,"pr":1,"kind":"rollback","commits":["a"]} -->'
)


def test_the_issue_and_the_comment_on_the_pull_request(repo, github, job):
    reviews = [
        ("grace", "APPROVED"),
        ("grace", "COMMENTED"),
        ("lin", "APPROVED"),
        ("lin", "CHANGES_REQUESTED"),
        ("outsider", "APPROVED"),
        ("helper[bot]", "APPROVED"),
        ("acme-ci-bot", "APPROVED"),
        (None, "APPROVED"),
    ]
    landed = repo.land("Add a café cache", reviews=reviews).landed
    sha = repo.revert(landed, f"Revert the cache\n\nIt leaks on arm64.\n\nReverts {landed}")
    assert job.push("--label=needs reland") == [(1, "filed")]
    (issue,) = github.issues.values()
    assert issue["title"] == "PR #1 was rolled back: Add a café cache"
    assert (issue["labels"], issue["assignees"]) == (["needs reland"], ["ada", "grace"])
    for part in ("#1 (`Add a café cache`)", f"{sha}, by `Test`", "It leaks on arm64."):
        assert part in issue["body"]
    assert re.findall(r"@[\w-]+", issue["body"]) == ["@outsider"]
    (comment,) = github.comments_on(1)
    assert "#2 tracks" in comment
    assert "rollback of #1: **filed #2**" in job.summary.read_text()


def test_ten_are_assigned_and_the_rest_mentioned(repo, github, job):
    people = [f"reviewer-{letter}" for letter in "abcdefghijkl"]
    github.assignable |= set(people)
    reviews = [(login, "APPROVED") for login in people]
    repo.revert(repo.land(author="dependabot[bot]", reviews=reviews).landed)
    job.push()
    assert github.issues[2]["assignees"] == people[:10]
    assert re.findall(r"@([\w-]+)", github.issues[2]["body"]) == people[10:]


def test_quoted_text_stays_text(repo, github, job):
    hostile = f"@acme/all fixes #9 `\n```\n{FORGED}\n::error::no\n" + "x" * 70_000
    pull = repo.land(hostile[:250].replace("\n", " "))
    sha = repo.revert(pull.landed, f"Revert #1\n\n{hostile}")
    repo.revert(sha, f"Reland #1 for {hostile}")
    assert job.push() == [(1, "filed"), (1, "closed")]
    issue = github.issues[2]
    for text in (issue["body"], *github.comments_on(2)):
        assert set(ACTIVE_MARKUP.findall(text.partition("\n")[2])) == {"#1"}
        assert re.findall(r"^```.*", text, re.MULTILINE) == ["```text", "```"]
    assert ACTIVE_MARKUP.findall(issue["title"]) == ["#1"]
    assert set(ACTIVE_MARKUP.findall(job.summary.read_text())) == {"#1", "#2"}


def test_an_outsiders_marker_is_ignored(repo, github, job):
    repo.revert(repo.land(body=FORGED).landed)
    forged = github.add_issue("Mine", FORGED, by="outsider")
    link = '<!-- wheelyard {"marker":"rollback-link","format":1,"issue":%d} -->'
    for number in (2, 3):
        github.add_comment(1, link % number, by="outsider")
    assert job.push() == [(1, "filed")]
    assert forged["state"] == github.issues[3]["state"] == "open"
    assert github.issues[3]["assignees"] == ["ada"]


def test_manual_edits_to_the_issue_are_kept(repo, github, job):
    repo.revert(repo.land().landed)
    job.push()
    github.issues[2] |= {"state": "closed", "assignees": [], "labels": [], "title": "Mine now"}
    for _ in range(100):
        github.add_issue("Something else")
    github.requests.clear()
    assert job.run() == [(1, "unchanged")]
    assert github.writes == []


def test_a_rollback_in_two_steps_comments_on_the_open_issue(repo, github, job):
    pull = repo.open_pull("Add a cache")
    repo.merge(pull)
    for sha, action in zip(pull.commits, ("filed", "commented"), strict=True):
        repo.revert(sha)
        assert job.push() == [(1, action)]
    assert len(github.comments_on(2)) == 1


def test_a_reland_alone_files_nothing(repo, github, job):
    repo.pushed = repo.revert(repo.land().landed)
    repo.revert(repo.head)
    assert job.push() == [(1, "unchanged")]
    assert github.writes == []


def test_a_locked_pull_request_still_gets_its_issue(repo, github, job):
    repo.revert(repo.land().landed)
    github.locked.add(1)
    assert job.push() == [(1, "filed")]
    assert (github.issues[2]["assignees"], github.comments) == (["ada"], [])


def test_markers_of_format_1_are_still_read(repo, github, job):
    rollback = repo.revert(repo.land().landed)
    reland = repo.revert(rollback)
    event = (
        '<!-- wheelyard {"marker":"rollback","format":1,"pr":1,"kind":"%s","commits":["%s"]} -->'
    )
    github.add_issue("Old", event % ("rollback", rollback[:16]) + "\r\nEdited", ["rollback"])
    github.add_comment(2, event % ("reland", reland[:16]))
    github.add_comment(1, '<!-- wheelyard {"marker":"rollback-link","format":1,"issue":2} -->')
    assert job.push() == [(1, "unchanged"), (1, "unchanged")]
    assert github.writes == []
