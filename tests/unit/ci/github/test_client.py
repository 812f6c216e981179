import time

import pytest

from support.fake_repo import REPO
from support.github_server import DROP, TOKEN, Fault
from wheelyard.ci.github.client import Client, Permission, RequestRejected
from wheelyard.ci.github.models import Issue
from wheelyard.core.errors import AccessError, GitHubError

ISSUES = Permission.ISSUES


@pytest.fixture
def client(github):
    return Client(REPO, TOKEN, github.url)


@pytest.fixture(autouse=True)
def sleeps(monkeypatch):
    """The seconds that the client would have slept."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


def create_issue(client, github):
    client.create("issues", ISSUES, lambda: github.issues, title="A", body="", labels=[])


def test_a_read_is_tried_four_times(client, github, sleeps):
    github.add_issue("A")
    github.faults.append(Fault("issues/get", 502, times=7))
    with pytest.raises(GitHubError, match="gave 502"):
        client.get("issues/1", Issue, ISSUES)
    assert client.get("issues/1", Issue, ISSUES).title == "A"
    assert sleeps == [1, 2, 4] * 2


@pytest.mark.parametrize("answer", [502, 408, DROP])
@pytest.mark.parametrize(("stored", "requests"), [(True, 1), (False, 2)])
def test_a_post_is_resent_only_if_it_was_not_stored(client, github, answer, stored, requests):
    github.faults.append(Fault("issues/create", answer, stored))
    create_issue(client, github)
    assert (len(github.issues), len(github.writes)) == (1, requests)


def test_a_post_fails_after_three_attempts(client, github):
    github.faults.append(Fault("issues/create", 502, times=9))
    with pytest.raises(GitHubError, match="gave 502"):
        create_issue(client, github)
    assert len(github.writes) == 3


def test_a_missing_object_differs_from_a_hidden_repository(client, github):
    assert client.get("issues/1", Issue, ISSUES) is None
    with pytest.raises(AccessError, match="cannot see acme/other"):
        Client("acme/other", TOKEN, github.url).get("issues/1", Issue, ISSUES)


def test_a_missing_second_page_is_an_error(client, github):
    for _ in range(2):
        github.add_issue("A")
    assert len(list(client.pages("issues", list[Issue], ISSUES, per_page=1))) == 2
    github.faults.append(Fault("issues/list-for-repo", 404, only={"page": 2}))
    with pytest.raises(RequestRejected):
        list(client.pages("issues", list[Issue], ISSUES, per_page=1))


def test_only_a_delete_may_find_nothing(client):
    client.update("DELETE", "issues/comments/1", ISSUES)
    with pytest.raises(RequestRejected):
        client.update("POST", "issues/1/comments", ISSUES, body="A")


def test_writes_are_throttled_after_twenty(client, sleeps):
    for _ in range(22):
        client.update("DELETE", "issues/comments/1", ISSUES)
    assert sleeps == [1, 1]


def test_rate_limits_are_waited_out_for_ten_minutes_in_all(client, github, sleeps):
    github.faults.append(Fault("issues/create", 429, times=9, headers={"Retry-After": 250}))
    with pytest.raises(AccessError, match="waits 600 s at most"):
        create_issue(client, github)
    assert sleeps == [250, 250]


@pytest.mark.parametrize(("status", "message"), [(429, ""), (403, "API rate limit exceeded")])
def test_a_rate_limit_without_headers_lasts_a_minute(client, github, sleeps, status, message):
    github.faults.append(Fault("issues/create", status, message=message))
    create_issue(client, github)
    assert (sleeps, len(github.issues)) == ([60], 1)
