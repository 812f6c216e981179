"""The `github.remind` task: comment on pull requests that have waited too long."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec

from wheelyard.ci.bots import results, settings, waits
from wheelyard.ci.bots.results import Action, BotResult, unchanged
from wheelyard.ci.bots.waits import ANYONE, Side, Wait
from wheelyard.ci.github import actions, markers
from wheelyard.ci.github.client import Client, Permission, RateLimited
from wheelyard.ci.github.models import Pull, Review, TimelineEvent
from wheelyard.core import console, files
from wheelyard.core.errors import GitHubError
from wheelyard.core.github_config import Remind, duration_of

_PERMISSION = Permission.PULL_REQUESTS
_JUST_DUE = timedelta(days=4)  # Covers a long weekend without runs.


class ReminderMarker(markers.Marker, frozen=True, kw_only=True, tag="reminder"):
    """Marks a reminder. `since` maps each reminded name to the start of its wait."""

    side: Side
    since: dict[str, Annotated[datetime, msgspec.Meta(tz=True)]]

    def covers(self, wait: Wait) -> bool:
        starts = (start for name, start in self.since.items() if wait.name in (name, ANYONE))
        return self.side == wait.side and any(start >= wait.not_before for start in starts)


def run(start: Path, repo: str | None, dry_run: bool) -> list[BotResult]:
    """Check every open pull request. One that fails gives a failed result, and the rest go on."""
    rules = settings.load(start).github.remind
    client = actions.require_client(repo)
    pulls = client.items("pulls", Pull, _PERMISSION, state="open", sort="created", direction="asc")
    queue = _by_urgency({pull.number: pull for pull in pulls}.values(), rules, datetime.now(UTC))
    outcomes: list[BotResult] = []
    try:
        for pull in queue:
            try:
                result = _remind(client, pull, rules, dry_run)
            except RateLimited:
                left = len(queue) - len(outcomes)
                note = f"GitHub's rate limit left {left} pull requests for the next run."
                console.warn(note)
                actions.add_to_summary(note)
                break
            except GitHubError as error:
                result = BotResult(pull.number, Action.FAILED, str(error))
            outcomes.append(replace(result, dry_run=dry_run))
    finally:  # Also report what was done before a fatal error.
        outcomes.sort(key=lambda result: result.number)
        if notable := [result for result in outcomes if result.action != Action.UNCHANGED]:
            actions.add_to_summary(results.summary("Reminders", notable))
    return outcomes


def _by_urgency(pulls: Iterable[Pull], rules: Remind, now: datetime) -> list[Pull]:
    """Order the work so that runs which end at the rate limit still reach every pull request.

    First come those whose silence has just passed a limit. The rest alternate between long silent
    and active ones, in an order that changes every hour. A reminder makes one active.
    """
    limits = list(filter(None, map(duration_of, (rules.author_after, rules.reviewer_after))))
    just_due, silent, active = list[Pull](), list[Pull](), list[Pull]()
    hour = f"{now:%Y%m%d%H}"
    for pull in sorted(pulls, key=lambda pull: files.digest(hour, pull.number)):
        overdue_by = [now - pull.updated_at - limit for limit in limits]
        if any(timedelta() < time < _JUST_DUE for time in overdue_by):
            just_due.append(pull)
        else:
            (silent if any(time > timedelta() for time in overdue_by) else active).append(pull)
    return [*just_due, *filter(None, itertools.chain(*itertools.zip_longest(silent, active)))]


def _remind(client: Client, pull: Pull, rules: Remind, dry_run: bool) -> BotResult:
    now = datetime.now(UTC)
    if reason := _skip_reason(pull, rules, now):
        return unchanged(pull.number, reason)
    current = _fetch_waits(client, pull, now)
    overdue = [wait for wait in current if _is_overdue(rules, wait.side, now - wait.since)]
    if not overdue:
        return unchanged(pull.number, _describe(current, now))
    comments = markers.Comments(client, pull.number, _PERMISSION, client.account)
    earlier = comments.markers(ReminderMarker)
    due = [wait for wait in overdue if not any(marker.covers(wait) for marker in earlier)]
    if not due:
        return unchanged(pull.number, f"{_describe(overdue, now)}, and already has a reminder")
    text = _reminder(due, now)
    if not dry_run:
        comments.add(ReminderMarker(side=due[0].side, since={w.name: w.since for w in due}), text)
    return BotResult(pull.number, Action.REMINDED, _describe(due, now), comment=text)


def _skip_reason(pull: Pull, rules: Remind, now: datetime) -> str | None:
    """Why the pull request needs no reminder, decided without a further request."""
    if pull.draft:
        return "it is a draft"
    if pull.locked:
        return "it is locked"
    for label in pull.labels:
        if label.name.casefold() in map(str.casefold, rules.skip_labels):
            return f"it has the label {label.name}"
    if not any(_is_overdue(rules, side, now - pull.created_at) for side in Side):
        return "no reminder is due at its age"
    return None


def _fetch_waits(client: Client, pull: Pull, now: datetime) -> list[Wait]:
    timeline = client.items(f"issues/{pull.number}/timeline", TimelineEvent, _PERMISSION)
    # With a person's token, a reminder would look like that person's own comment.
    events = [event for event in timeline if not markers.has_marker(event.body)]
    reviews = list(client.items(f"pulls/{pull.number}/reviews", Review, _PERMISSION))
    return waits.current_waits(pull, client.repo, events, reviews, now)


def _is_overdue(rules: Remind, side: Side, waited: timedelta) -> bool:
    limit = duration_of(rules.author_after if side == Side.AUTHOR else rules.reviewer_after)
    return limit is not None and waited > limit


def _describe(current: Sequence[Wait], now: datetime) -> str:
    if not current:
        return "it waits on no person"
    parts = (f"{w.name or 'anyone'} for {_duration(now - w.since)}" for w in current)
    return f"it has waited on {current[0].side} {', '.join(parts)}"


def _reminder(due: Sequence[Wait], now: datetime) -> str:
    """The reminder for waits that are all on the author or all on reviewers. It quotes nothing."""
    mentions = ", ".join(f"@{wait.name}" for wait in due if wait.name != ANYONE)
    opening = f"Hello {mentions}," if mentions else "Hello,"
    length = _duration(now - max(wait.since for wait in due))
    if due[0].side == Side.AUTHOR:
        return (
            f"{opening} a friendly reminder: feedback on this pull request has been waiting for "
            f"{length}. If you need help or more time, just say so. Thank you for working on it!"
        )
    request = "Could you take a look, or suggest someone who can?"
    return (
        f"{opening} a friendly reminder: this pull request has been waiting for a review for "
        f"{length}. {request if mentions else 'Could a maintainer choose a reviewer?'} Thank you!"
    )


def _duration(length: timedelta) -> str:
    count, unit = (length.days, "day") if length.days else (length.seconds // 3600, "hour")
    return f"1 {unit}" if count == 1 else f"{count} {unit}s"
