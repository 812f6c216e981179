"""Work out whom a pull request is waiting on, and since when."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from wheelyard.ci.github.models import Pull, Review, TimelineEvent, User

ANYONE = ""
"""The reviewer's name while no reviewer is chosen."""

_PUSHES = ("committed", "head_ref_force_pushed")
_RESTARTS = ("ready_for_review", "reopened")


class Side(StrEnum):
    """Whose turn it is."""

    AUTHOR = "author"
    REVIEWER = "reviewer"


@dataclass(frozen=True)
class Wait:
    """A pull request's wait on one person or team."""

    side: Side
    name: str
    since: datetime
    not_before: datetime
    """When the previous wait ended. Unlike `since`, a rebase does not change it."""


class _Kind(Enum):
    RESTART = auto()
    REQUEST = auto()
    ASSIGNMENT = auto()
    AUTHOR_REPLY = auto()
    COMMENT = auto()
    CHANGES_REQUESTED = auto()
    APPROVAL = auto()
    DISMISSED_REVIEW = auto()
    DISMISSAL = auto()
    REQUEST_REMOVED = auto()


class _Activity(NamedTuple):
    time: datetime
    kind: _Kind
    name: str = ANYONE


_REVIEW_KINDS = {
    "APPROVED": _Kind.APPROVAL,
    "CHANGES_REQUESTED": _Kind.CHANGES_REQUESTED,
    "COMMENTED": _Kind.COMMENT,
    "DISMISSED": _Kind.DISMISSED_REVIEW,
}


class _ReviewState:
    """The state of a review, built by applying its activities oldest first."""

    def __init__(self, opened: datetime) -> None:
        self.asked: dict[str, datetime] = {}
        self.approvers: set[str] = set()
        self.commenters: set[str] = set()
        """Reviewers who gave feedback and have not approved since."""
        self.unanswered: set[str] = set()
        self._dismissed: set[str] = set()
        self.author_since = self.reviewers_since = self.last_feedback = opened

    def apply(self, activity: _Activity) -> None:
        match activity.kind:
            case _Kind.RESTART:
                self.unanswered.clear()
                self.reviewers_since = self.last_feedback = activity.time
            case _Kind.AUTHOR_REPLY:
                self._mark_answered(set(self.unanswered), activity.time)
            case _Kind.REQUEST:
                self.asked[activity.name] = activity.time
                self.approvers.discard(activity.name)
                self._mark_answered({activity.name}, activity.time)
            case _Kind.ASSIGNMENT:
                self.asked.setdefault(activity.name, activity.time)
            case _Kind.APPROVAL | _Kind.REQUEST_REMOVED:
                if activity.kind == _Kind.APPROVAL:
                    self.approvers.add(activity.name)
                self.commenters.discard(activity.name)
                self._mark_answered({activity.name}, activity.time)
            case _Kind.DISMISSED_REVIEW:
                self.approvers.discard(activity.name)
                self.commenters.add(activity.name)
                self._dismissed.add(activity.name)
                self._mark_answered({activity.name}, activity.time)
            case _Kind.DISMISSAL:  # A dismissal asks for a new review.
                self.asked |= dict.fromkeys(self._dismissed, activity.time)
                self._dismissed.clear()
            case _Kind.COMMENT if activity.name in self.approvers:
                pass
            case _:
                if not self.unanswered:
                    self.author_since = activity.time
                self.last_feedback = activity.time
                self.approvers.discard(activity.name)
                self.commenters.add(activity.name)
                self.unanswered.add(activity.name)

    def _mark_answered(self, names: set[str], time: datetime) -> None:
        if self.unanswered and self.unanswered <= names:
            self.reviewers_since = time
        self.unanswered -= names


def current_waits(
    pull: Pull, repo: str, events: list[TimelineEvent], reviews: list[Review], now: datetime
) -> list[Wait]:
    """The waits, all on one side. Empty if the pull request only waits to be merged."""
    state = _ReviewState(pull.created_at)
    activities = _activities(pull, repo, events, reviews)
    # A commit's time comes from its author's clock, which may be wrong.
    for activity in sorted((a for a in activities if a.time <= now), key=lambda a: a.time):
        state.apply(activity._replace(time=max(activity.time, pull.created_at)))
    if state.unanswered:
        if not (pull.user and pull.user.is_person):
            return []
        return [Wait(Side.AUTHOR, pull.user.login, state.author_since, state.reviewers_since)]
    waits = []
    for name in _reviewers(pull, repo, state):
        asked = state.asked.get(name, pull.created_at)
        since, not_before = max(state.reviewers_since, asked), max(state.last_feedback, asked)
        waits.append(Wait(Side.REVIEWER, name, since, not_before))
    return waits


def _reviewers(pull: Pull, repo: str, state: _ReviewState) -> list[str]:
    requested = (one for one in pull.requested if not isinstance(one, User) or one.is_person)
    names = {one.mention_name(repo) for one in requested} | state.commenters
    if names or state.approvers:
        return sorted(names)
    assignees = (one.login for one in pull.assignees or () if one.is_person and one != pull.user)
    return sorted(assignees) or [ANYONE]


def _activities(
    pull: Pull, repo: str, events: list[TimelineEvent], reviews: list[Review]
) -> Iterator[_Activity]:
    invited = [*pull.requested, *(event.requested or event.assignee for event in events)]
    reviewers = {one for one in invited if isinstance(one, User)}
    # Anyone may review a public pull request, so an outsider counts only if asked.
    reviewers.update(one.user for one in reviews if one.user and not one.is_from_outsider)
    reviewers = {user for user in reviewers if user.is_person and user != pull.user}
    for review in reviews:
        if review.submitted_at is None or review.state not in _REVIEW_KINDS:
            continue
        if review.user == pull.user:  # GitHub stores a reply in a thread as a review.
            yield _Activity(review.submitted_at, _Kind.AUTHOR_REPLY)
        elif review.user and review.user in reviewers:
            yield _Activity(review.submitted_at, _REVIEW_KINDS[review.state], review.user.login)
    for event in events:
        if event.time:
            yield from _event_activities(event, event.time, pull.user, reviewers, repo)


def _event_activities(
    event: TimelineEvent, time: datetime, author: User | None, reviewers: set[User], repo: str
) -> Iterator[_Activity]:
    by_author = event.actor == author
    if event.event in _RESTARTS:
        yield _Activity(time, _Kind.RESTART)
    elif event.event == "review_dismissed":
        yield _Activity(time, _Kind.DISMISSAL)
    elif event.event in _PUSHES or (by_author and event.event in ("commented", "review_requested")):
        yield _Activity(time, _Kind.AUTHOR_REPLY)
    elif event.event == "commented" and event.actor and event.actor in reviewers:
        mentioned = re.findall(r"(?<![\w`])@([\w-]+)", (event.body or "").lower())
        if not mentioned or (author and author.login.lower() in mentioned):
            yield _Activity(time, _Kind.COMMENT, event.actor.login)
    if event.event == "review_requested" and event.requested:
        yield _Activity(time, _Kind.REQUEST, event.requested.mention_name(repo))
    elif event.event == "review_request_removed" and event.requested:
        yield _Activity(time, _Kind.REQUEST_REMOVED, event.requested.mention_name(repo))
    elif event.event == "assigned" and event.assignee:
        yield _Activity(time, _Kind.ASSIGNMENT, event.assignee.login)
