import pytest

from support.github_fixtures import CHIPS
from support.github_server import Fault
from wheelyard.ci.bots import routing
from wheelyard.ci.github.models import Profile
from wheelyard.core.errors import AccessError
from wheelyard.core.github_config import Partner

PARTNER = Partner(("Chips.example", "*.labs.example"), ("Chips Inc", "@chipsco"), ("@Sam",))


@pytest.mark.parametrize(
    ("profile", "reason"),
    [
        (Profile("kim", "Kim@CHIPS.Example"), "email domain"),
        (Profile("kim", "kim@eu.labs.example"), "email domain"),
        (Profile("kim", None, " chips  INC "), "company"),
        (Profile("kim", "kim@mail.example", "@other, @ChipsCo"), "company"),
        (Profile("sam"), "login"),
        (Profile("samuel"), None),
        (Profile("kim", "", ""), None),
        (Profile("kim", "kim@microchips.example"), None),
        (Profile("kim", "kim@chips.example.mail.example"), None),
        (Profile("kim", "kim@eu.chips.example"), None),
        (Profile("kim", "kim@slabs.example"), None),
        (Profile("kim", "chips.example@mail.example"), None),
        (Profile("kim", "chips.example"), None),
        (Profile("kim", None, "Fish and Chips Inc"), None),
        (Profile("kim", None, "formerly @chipsco"), None),
    ],
)
def test_only_a_whole_domain_company_or_login_matches(profile, reason):
    assert routing.match_partners(profile, {"chips": PARTNER}).get("chips") == reason


def test_a_rerun_undoes_nothing_that_a_maintainer_did(bots, github, pull):
    bots.triage()
    pull.labels.clear()
    github.withdraw_request(1, "acme/gpu")
    github.add_review(1, "ada", "APPROVED")
    github.requests.clear()
    assert (bots.triage().action, github.writes) == ("unchanged", [])


def test_a_draft_gets_its_reviewers_when_it_is_ready(bots, pull):
    pull.draft = True
    bots.triage()
    assert (pull.labels, pull.requested) == (["Chips"], [])
    pull.draft = False
    assert (bots.triage().labels, pull.requested) == ((), ["ada", "acme/gpu"])


@pytest.mark.parametrize("profile", [{"email": None, "company": None}, None])
def test_a_hidden_email_or_profile_is_normal(bots, github, pull, profile):
    github.profiles["kim"] = profile
    assert (bots.triage().detail, github.writes) == ("its author is not a partner", [])
    bots.configure(partners={"chips": CHIPS | {"logins": ["kim"]}})
    assert bots.triage().detail == "chips (by login)"


def test_partners_add_up_and_no_one_reviews_twice_or_their_own(bots, github):
    other = {"logins": ["ADA"], "labels": ["chips", "fast"], "reviewers": ["lin", "grace"]}
    bots.configure(partners={"chips": CHIPS | {"logins": ["ada"]}, "other": other})
    github.can_read_teams = True
    pull = bots.open_pull("ada", reviews=[("grace", "COMMENTED")])
    bots.triage()
    assert (pull.labels, pull.requested) == (["Chips", "fast"], ["acme/gpu", "lin"])


def test_a_closed_pull_request_is_left_alone(bots, github, pull):
    pull.state = "closed"
    assert (bots.triage().detail, github.writes) == ("it is closed", [])


def test_a_missing_permission_is_named(bots, github, pull):
    github.faults.append(Fault("issues/add-labels", 403))
    with pytest.raises(AccessError) as raised:
        bots.triage()
    assert "`pull-requests: write`" in raised.value.advice


def test_a_token_that_cannot_read_teams_still_labels_and_asks_people(bots, github, pull):
    github.can_read_teams = False
    assert "pass a `token` secret" in str(bots.triage())
    assert (pull.labels, pull.requested) == (["Chips"], ["ada"])
