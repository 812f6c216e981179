"""Reply to a new issue with installation help and the project's own replies, in one comment."""

from pathlib import Path

from wheelyard.ci.bots import symptoms
from wheelyard.ci.bots.results import Action, BotResult, unchanged
from wheelyard.ci.bots.settings import BotConfig
from wheelyard.ci.bots.symptoms import Symptom
from wheelyard.ci.github import markers
from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Issue, Repository
from wheelyard.core import console


class AnswerMarker(markers.Marker, frozen=True, tag="answer"):
    """Marks the reply. It has no content, so that editing the issue never causes a second one."""


def answer_issue(
    client: Client, issue: Issue, settings: BotConfig, at: str | None, dry_run: bool
) -> BotResult:
    if reason := _skip_reason(issue):
        return unchanged(issue.number, reason)
    issue_text = symptoms.searchable_text(issue.title, issue.body)
    detected = symptoms.detect(issue_text) if settings.github.install_help else []
    replies = list(symptoms.matching_replies(issue_text, settings.github.replies).items())
    if not (detected or replies):
        return unchanged(issue.number, "no reply fits it")
    comments = markers.Comments(client, issue.number, Permission.ISSUES, client.account)
    if comments.markers(AnswerMarker):
        return unchanged(issue.number, "it already has a reply")
    if detected and (help_text := _install_help(client, detected, settings, at)):
        replies.insert(0, (", ".join(detected), help_text))
    if not replies:
        reason = "it looks like a failure to install, but no release is published"
        return unchanged(issue.number, reason)
    text = "\n\n---\n\n".join(reply.strip() for _, reply in replies)
    if not dry_run:
        comments.add(AnswerMarker(), text)
    detail = ", ".join(name for name, _ in replies)
    return BotResult(issue.number, Action.ANSWERED, detail, comment=text)


def _skip_reason(issue: Issue) -> str | None:
    if issue.state != "open":
        return "it is closed"
    if issue.locked:
        return "it is locked"
    # A rollback issue may quote an installation error.
    if markers.has_marker(issue.body) or (issue.user and issue.user.type == "Bot"):
        return "a program filed it"
    return None


def _install_help(
    client: Client, detected: list[Symptom], settings: BotConfig, at: str | None
) -> str | None:
    from wheelyard.release.publish.catalog import lookup
    from wheelyard.release.publish.site import support_table

    source = (at, Path()) if at else (settings.destination, settings.root)
    try:
        catalog, page = lookup.read_anonymously(*source)
    except lookup.NothingPublished as error:
        if at:
            raise
        console.note(f"{error}. Name the destination with publish.to, or with --at.")
        return None
    rows = support_table.rows(catalog.published)
    if not rows:
        return None
    is_private = page is None and not at and settings.destination.lower().startswith("gs:")
    if is_private:
        repository = client.get("", Repository, Permission.READ_CONTENTS)
        if not (repository and repository.private):
            rows = []
    return symptoms.install_help(detected, support_table.HEADINGS, rows, page)
