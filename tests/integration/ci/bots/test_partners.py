import pytest

from support import cli
from support.github_server import Fault
from wheelyard.ci.bots import partners
from wheelyard.ci.github.models import Profile
from wheelyard.core.errors import AccessError
from wheelyard.core.github_config import Partner

CHIPS = {"domains": ["chips.example"], "labels": ["Chips"], "reviewers": ["@ada", "acme/gpu"]}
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
    assert partners.of_author(profile, {"chips": PARTNER}).get("chips") == reason


@pytest.fixture
def pull(bots, github):
    bots.configure(partners={"chips": CHIPS})
    github.profiles["kim"] = {"email": "kim@chips.example"}
    return bots.open_pull()


def test_a_workflow_needs_no_flag_and_only_the_permission_for_pull_requests(bots, github, pull):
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
    assert (bots.triage().detail, github.writes) == ("its author is no partner", [])
    bots.configure(partners={"chips": CHIPS | {"logins": ["kim"]}})
    assert bots.triage().detail == "chips (by login)"


def test_partners_add_up_and_no_one_reviews_twice_or_their_own(bots, github):
    other = {"logins": ["ADA"], "labels": ["chips", "fast"], "reviewers": ["lin", "grace"]}
    bots.configure(partners={"chips": CHIPS | {"logins": ["ada"]}, "other": other})
    pull = bots.open_pull("ada", reviews=[("grace", "COMMENTED")])
    bots.triage()
    assert (pull.labels, pull.requested) == (["Chips", "fast"], ["acme/gpu", "lin"])


def test_a_closed_pull_request_is_left_alone(bots, github, pull):
    pull.state = "closed"
    assert (bots.triage().detail, github.writes) == ("it is closed", [])


def test_a_refused_reviewer_is_named_and_stops_no_other(bots, pull):
    bots.configure(partners={"chips": CHIPS | {"reviewers": ["gone", "other/gpu", "lin"]}})
    error = cli.run("github.triage", "--number=#1", cwd=bots.folder, status=1).stderr
    assert "gone cannot be asked to review" in error
    assert "acme/runtime does not belong to other" in error
    assert (pull.labels, pull.requested) == (["Chips"], ["lin"])


def test_a_read_only_token_is_told_what_it_lacks(bots, github, pull):
    github.faults.append(Fault("issues/add-labels", 403))
    with pytest.raises(AccessError) as raised:
        bots.triage()
    assert "`pull-requests: write`" in raised.value.advice
