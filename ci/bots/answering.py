"""Answers a new issue, in one comment."""

from collections.abc import Sequence

import msgspec

from wheelyard.ci.bots import symptoms, texts
from wheelyard.ci.bots.results import Action, Result
from wheelyard.ci.bots.settings import Settings
from wheelyard.ci.github import posts
from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Issue
from wheelyard.core import console


class Answer(msgspec.Struct, frozen=True, tag="answer", tag_field="marker"):
    """It holds nothing that an edit of the issue could change."""

    format: int = 1


def answer(
    client: Client, issue: Issue, settings: Settings, at: str | None, dry_run: bool
) -> Result:
    def unchanged(why: str) -> Result:
        return Result(issue.number, Action.UNCHANGED, why)

    if why := _exemption(issue):
        return unchanged(why)
    words = symptoms.words_of(issue.title, issue.body)
    seen = symptoms.symptoms_in(words) if settings.github.install_help else []
    replies = list(symptoms.replies_to(words, settings.github.replies).items())
    if not (seen or replies):
        return unchanged("no reply fits it")
    thread = posts.Thread(client, issue.number, Permission.ISSUES, client.account)
    if thread.markers(Answer):
        return unchanged("it has its reply")
    if seen and (help_text := _install_help(seen, settings, at)):
        replies.insert(0, (", ".join(seen), help_text))
    if not replies:
        return unchanged("it looks like a failure to install, but no release is published")
    text = "\n\n---\n\n".join(reply.strip() for _, reply in replies)
    if not dry_run:
        thread.add(Answer(), text)
    detail = ", ".join(name for name, _ in replies)
    return Result(issue.number, Action.ANSWERED, detail, comment=text)


def _exemption(issue: Issue) -> str | None:
    if issue.state != "open":
        return "it is closed"
    if issue.locked:
        return "it is locked"
    # A rollback issue may quote just such an error.
    if posts.is_marked(issue.body) or (issue.user and issue.user.type == "Bot"):
        return "a program filed it"
    return None


def _install_help(
    seen: Sequence[symptoms.Symptom], settings: Settings, at: str | None
) -> str | None:
    from wheelyard.release.publish import anonymous_reader, compatibility, lookup

    try:
        catalog, page = (
            anonymous_reader.read(at)
            if at
            else anonymous_reader.read(settings.destination, settings.root)
        )
    except lookup.NothingPublished as error:
        if at:
            raise
        console.say(f"note    {error}. Name the destination with publish.to, or with --at.")
        return None
    rows = compatibility.rows(catalog.served)
    return texts.install_help(seen, compatibility.HEADINGS, rows, page) if rows else None
