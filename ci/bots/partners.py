"""Match a pull request's author against the configured partners."""

import re
from collections.abc import Mapping

from wheelyard.ci.github.models import Profile
from wheelyard.core.github_config import Partner


def match_partners(author: Profile, partners: Mapping[str, Partner]) -> dict[str, str]:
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
