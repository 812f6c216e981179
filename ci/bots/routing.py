"""Give a partner's pull request its labels and reviewers, each at most once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from wheelyard.ci.bots.results import Action, BotResult, unchanged
from wheelyard.ci.github.client import Client, Permission, RequestRejected
from wheelyard.ci.github.models import Profile, Pull, Review, TimelineEvent, User
from wheelyard.core.github_config import Partner

_PERMISSION = Permission.PULL_REQUESTS
_Partners = Mapping[str, Partner]


def route(client: Client, pull: Pull, partners: _Partners, dry_run: bool) -> BotResult:
    if pull.state != "open":
        return unchanged(pull.number, "it is closed")
    if not partners:
        return unchanged(pull.number, "the config lists no partner")
    matches = pull.user and match_partners(_fetch_profile(client, pull.user, partners), partners)
    if not matches:
        return unchanged(pull.number, "its author is not a partner")
    labels, reviewers = _missing_names(client, pull, [partners[name] for name in matches])
    detail = ", ".join(f"{name} (by {reason})" for name, reason in matches.items())
    if pull.draft and reviewers:
        reviewers, detail = (), f"{detail}; a draft gets no reviewers"
    action = Action.ROUTED if labels or reviewers else Action.UNCHANGED
    planned = BotResult(pull.number, action, detail, labels=labels, reviewers=reviewers)
    return planned if dry_run else _apply(client, planned)


def match_partners(author: Profile, partners: _Partners) -> dict[str, str]:
    """Map each matching partner's name to what matched: login, email domain or company."""
    reasons = {name: _matched_by(author, partner) for name, partner in partners.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def _matched_by(author: Profile, partner: Partner) -> str | None:
    if _normalize(author.login) in map(_normalize, partner.logins):
        return "login"
    _, at_sign, domain = (author.email or "").lower().rpartition("@")
    if at_sign and any(_domain_matches(domain, wanted.lower()) for wanted in partner.domains):
        return "email domain"
    if _company_names(author.company or "") & set(map(_normalize, partner.companies)):
        return "company"
    return None


def _domain_matches(domain: str, wanted: str) -> bool:
    return domain.endswith(wanted[1:]) if wanted.startswith("*.") else domain == wanted


def _company_names(field: str) -> set[str]:
    """Split a company field only if it is a list of @names, so "formerly @acme" is no match."""
    words = field.replace(",", " ").split()
    is_list = all(re.fullmatch(r"@[\w-]+", word) for word in words)
    return set(map(_normalize, words if is_list else [field]))


def _normalize(name: str) -> str:
    return " ".join(name.casefold().split()).removeprefix("@")


def _fetch_profile(client: Client, author: User, partners: _Partners) -> Profile:
    is_needed = author.type == "User" and any(p.domains or p.companies for p in partners.values())
    profile = client.get(f"/users/{author.login}", Profile, _PERMISSION) if is_needed else None
    return profile or Profile(author.login)


def _missing_names(
    client: Client, pull: Pull, partners: Sequence[Partner]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The labels and reviewers that the pull request never had, so that a removal stands."""
    events = list(client.items(f"issues/{pull.number}/timeline", TimelineEvent, _PERMISSION))
    reviews = client.items(f"pulls/{pull.number}/reviews", Review, _PERMISSION)
    had_labels = [*pull.labels, *(event.label for event in events if event.label)]
    involved = [pull.user, *pull.requested, *(review.user for review in reviews)]
    involved += [event.requested for event in events]
    labels = (label for partner in partners for label in partner.labels)
    reviewers = (name.removeprefix("@") for partner in partners for name in partner.reviewers)
    return (
        _new_names(labels, (label.name for label in had_labels)),
        _new_names(reviewers, (who.mention_name(client.repo) for who in involved if who)),
    )


def _new_names(names: Iterable[str], existing: Iterable[str]) -> tuple[str, ...]:
    """Drop duplicates and existing names, ignoring letter case as GitHub does."""
    unique: dict[str, str] = {}
    for name in names:
        unique.setdefault(name.casefold(), name)
    known = set(map(str.casefold, existing))
    return tuple(name for key, name in unique.items() if key not in known)


def _apply(client: Client, planned: BotResult) -> BotResult:
    if planned.labels:
        path = f"issues/{planned.number}/labels"
        client.update("POST", path, _PERMISSION, labels=planned.labels)
    # One at a time, because GitHub refuses a whole request for one wrong name.
    problems = {name: _request_review(client, planned.number, name) for name in planned.reviewers}
    refused = [f"{name} cannot be asked to review: {why}" for name, why in problems.items() if why]
    if not refused:
        return planned
    asked = tuple(name for name, why in problems.items() if not why)
    return replace(planned, action=Action.FAILED, detail="; ".join(refused), reviewers=asked)


def _request_review(client: Client, number: int, reviewer: str) -> str | None:
    """Request one review, and return the problem if that fails."""
    organization, _, name = reviewer.rpartition("/")
    if organization and organization.lower() != client.repo.partition("/")[0].lower():
        return f"{client.repo} does not belong to {organization}"
    fields = {"team_reviewers" if organization else "reviewers": [name]}
    try:
        client.update("POST", f"pulls/{number}/requested_reviewers", _PERMISSION, **fields)
    except RequestRejected as error:
        hint = " (GITHUB_TOKEN cannot read teams: pass a `token` secret)" if organization else ""
        return f"{error}{hint}"
    return None
