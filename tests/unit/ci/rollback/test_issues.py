"""The stored markers, and how a rollback issue is recognised."""

import pytest

from support.fake_repo import REPO
from support.github_server import TOKEN
from wheelyard.ci.github import markers
from wheelyard.ci.github.client import Client
from wheelyard.ci.github.issues import MarkedIssues
from wheelyard.ci.rollback.issues import EventMarker, LinkMarker, about
from wheelyard.ci.rollback.references import Kind

EVENT = (
    '<!-- wheelyard {"marker":"rollback","format":1,"pr":7,"kind":"rollback","commits":["a"]} -->'
)
LINK = '<!-- wheelyard {"marker":"rollback-link","format":1,"issue":2} -->'


def test_markers_are_written_in_format_1():
    event = EventMarker(pr=7, kind=Kind.ROLLBACK, commits=("a",))
    assert markers.with_marker(event, "Text") == f"{EVENT}\nText"
    assert markers.with_marker(LinkMarker(issue=2), "Text") == f"{LINK}\nText"


@pytest.mark.parametrize(
    ("body", "labels", "author", "is_found"),
    [
        (EVENT, [], "github-actions[bot]", True),
        (EVENT, [], "ada", True),
        (EVENT, ["Rollback"], "outsider", True),
        (EVENT, [], "outsider", False),
        (f"Quoting:\n{EVENT}", ["rollback"], "ada", False),
        (EVENT.replace('"pr":7', '"pr":8'), ["rollback"], "ada", False),
        ("#7 (`A`) was rolled back.", ["rollback"], "ada", False),
    ],
)
def test_only_a_trusted_marker_identifies_the_issue(github, body, labels, author, is_found):
    github.add_issue("PR #7 was rolled back: A", body, labels, by=author)
    issues = MarkedIssues(Client(REPO, TOKEN, github.url), "rollback")
    assert bool(issues.find(about(7))) == is_found
