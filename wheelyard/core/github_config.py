"""The `[tool.wheelyard.github]` table."""

import re
from collections.abc import Iterable
from datetime import timedelta

import msgspec

from wheelyard.core import tables
from wheelyard.core.errors import ConfigError

KEY = "tool.wheelyard.github"
NEVER = "never"
MAX_REPLY_CHARACTERS = 20_000
"""For all replies together, since one comment may hold them all."""

_DOMAIN = r"(\*\.)?([\w-]+\.)+[\w-]+"
_LOGIN = r"@?[A-Za-z0-9][A-Za-z0-9_-]*"
_LABEL = r"\S(.{0,48}\S)?"
_NOT_BLANK = r"(?s)\s*\S.*"


class Partner(tables.Table, frozen=True):
    """How to recognise a partner's pull requests, and their labels and reviewers."""

    domains: tuple[str, ...] = ()
    """Exact email domains, or `*.DOMAIN` for subdomains. Example: `["chips.example"]`"""
    companies: tuple[str, ...] = ()
    """A profile's whole company field, or one name in a list such as `@chips @acme`."""
    logins: tuple[str, ...] = ()
    """Accounts."""
    labels: tuple[str, ...] = ()
    """Labels to add. Example: `["partner"]`"""
    reviewers: tuple[str, ...] = ()
    """Logins, or `ORGANIZATION/TEAM`. Example: `["acme/kernels"]`"""


class Reply(tables.Table, frozen=True):
    """The Markdown for an issue that has one of the keywords."""

    keywords: tuple[str, ...]
    """Whole words or phrases. Any one matches. Example: `["out of memory"]`"""
    text: str
    """Markdown, up to 20,000 characters for all replies together.
    Example: `"Try a smaller batch."`"""


class Remind(tables.Table, frozen=True):
    """How long a pull request may wait."""

    author_after: str = "7 days"
    """Hours, days, weeks or `"never"`. Weekends count. Example: `"2 weeks"`"""
    reviewer_after: str = "3 days"
    """Like `author-after`, for the reviewers."""
    skip_labels: tuple[str, ...] = ()
    """Labels that suppress reminders. Example: `["on hold"]`"""


class GitHub(tables.Table, frozen=True):
    """Settings for the triage and reminder bots."""

    partners: dict[str, Partner] = msgspec.field(default_factory=dict)
    """By name: the partners whose pull requests are routed."""
    install_help: bool = True
    """Whether to answer installation failures."""
    replies: dict[str, Reply] = msgspec.field(default_factory=dict)
    """By name: your own replies to issues."""
    remind: Remind = Remind()

    def __post_init__(self) -> None:
        for name, partner in self.partners.items():
            _check_partner(partner, f"partners.{name}")
        _check_replies(self.replies)
        _check_remind(self.remind)


def duration_of(text: str) -> timedelta | None:
    """Parse a number of hours, days or weeks. Anything else gives None."""
    parts = re.fullmatch(r"(\d{1,4})[ .]?(hour|day|week)s?", text.lower())
    return timedelta(**{f"{parts[2]}s": int(parts[1])}) if parts else None


def _check_partner(partner: Partner, key: str) -> None:
    if not (partner.domains or partner.companies or partner.logins):
        raise ConfigError(f"{KEY}.{key}", "matches no one", "Add domains, companies or logins.")
    if not (partner.labels or partner.reviewers):
        raise ConfigError(f"{KEY}.{key}", "does nothing", "Add labels or reviewers.")
    _match(_DOMAIN, partner.domains, f"{key}.domains", 'Write "example.com" or "*.example.com".')
    _match(_NOT_BLANK, partner.companies, f"{key}.companies", "Write it as profiles do.")
    _match(rf"{_LOGIN}(\[bot\])?", partner.logins, f"{key}.logins", "Write a GitHub login.")
    _match(_LABEL, partner.labels, f"{key}.labels", "Write a label of 1 to 50 characters.")
    advice = "Write a GitHub login, or a team as ORGANIZATION/SLUG."
    _match(rf"{_LOGIN}(/[A-Za-z0-9_.-]+)?", partner.reviewers, f"{key}.reviewers", advice)


def _check_replies(replies: dict[str, Reply]) -> None:
    for name, reply in replies.items():
        key, advice = f"replies.{name}.keywords", "List a word or a phrase."
        _match(_NOT_BLANK, reply.keywords or [""], key, advice)
        _match(_NOT_BLANK, [reply.text], f"replies.{name}.text", "Write the reply.")
    if sum(len(reply.text) for reply in replies.values()) > MAX_REPLY_CHARACTERS:
        problem = f"the texts are past the limit of {MAX_REPLY_CHARACTERS} characters in all"
        raise ConfigError(f"{KEY}.replies", problem, "Link to a page instead.")


def _check_remind(remind: Remind) -> None:
    for side, text in (("author", remind.author_after), ("reviewer", remind.reviewer_after)):
        if text.lower() != NEVER and duration_of(text) is None:
            advice = f'Write it like "36 hours", "3 days", "2 weeks" or "{NEVER}".'
            raise ConfigError(f"{KEY}.remind.{side}-after", f'"{text}" is not a time', advice)


def _match(pattern: str, values: Iterable[str], key: str, advice: str) -> None:
    for value in values:
        if not re.fullmatch(pattern, value):
            problem = f'"{value}" is not valid' if value.strip() else "is empty"
            raise ConfigError(f"{KEY}.{key}", problem, advice)
