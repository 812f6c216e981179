"""Write a version's notes as Markdown."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from wheelyard.ci.github import markdown
from wheelyard.ci.github.client import Client
from wheelyard.ci.notes import changelog, changes
from wheelyard.ci.notes.changes import Entry
from wheelyard.ci.notes.subject import Subject
from wheelyard.core import git
from wheelyard.release.publish.catalog.model import Release, State
from wheelyard.release.publish.site import pages, support_table, variant_picker
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Storage

# A pull request stands under the first of these that one of its labels has.
_KINDS = ("break", "secur", "feat|enhance", "bug|fix", "perf", "doc", "depend")
_ABOUT_PROCESS = re.compile(
    r"(?i)^(size|cla|ci|stat(us)?|prio(rity)?|p\d)\b|ready|review|approved|lgtm|merge"
)
_OTHER, _COMMITS = "Other changes", "Commits without a pull request"
# GitHub takes 125,000 characters.
_MAX_CHANGELOG, _MAX_CHANGES = 30_000, 60_000


def notes(subject: Subject, repo: str, client: Client | None, *, with_install: bool = True) -> str:
    top = Path(git.output(Path.cwd(), "rev-parse", "--show-toplevel"))
    folders = [subject.project.root, top] if subject.project else [top]
    previous, commit = subject.previous() or (None, "")
    entries = changes.between(commit, subject.commit, repo, client)
    own = changelog.section(folders, subject.commit, subject.version)
    parts = [own if len(own) < _MAX_CHANGELOG else own[:_MAX_CHANGELOG].rpartition("\n\n")[0]]
    parts.append(f"## Changes since {previous}" if previous else "## Changes")
    parts += _groups(entries) if entries else ["There are none."]
    if subject.release and subject.source:
        parts += _api(subject.release)
        if rows := support_table.rows([replace(subject.release, state=State.LIVE)]):
            parts += ["## Compatibility", markdown.table(support_table.HEADINGS, rows)]
        if with_install:
            parts += _install(subject.release, subject.source.storage)
    return "\n\n".join(filter(None, parts))


def _groups(entries: Sequence[Entry]) -> Iterator[str]:
    groups: dict[tuple[int, str], list[str]] = defaultdict(list)
    room, shown = _MAX_CHANGES, 0
    for entry in sorted(entries, key=lambda one: one.number is None):
        source = f"#{entry.number}" if entry.number else entry.commit[:10]
        line = f"- {markdown.text(entry.title)} ({source})"
        if (room := room - len(line)) > 0:
            groups[_group_of(entry)].append(line)
            shown += 1
    for (_, heading), lines in sorted(groups.items()):
        is_first_and_plain = heading == _OTHER and min(groups)[1] == _OTHER
        yield from [] if is_first_and_plain else [f"### {markdown.text(heading)}"]
        yield "\n".join(lines)
    if shown < len(entries):
        yield f"The history has {len(entries) - shown} more."


def _group_of(entry: Entry) -> tuple[int, str]:
    last = len(_KINDS)
    if entry.number is None:
        return last + 2, _COMMITS
    ranked = (
        (
            next(
                (rank for rank, kind in enumerate(_KINDS) if re.search(rf"(?i)\b({kind})", one)),
                last,
            ),
            one,
        )
        for one in entry.labels
        if not _ABOUT_PROCESS.search(one)
    )
    return min(ranked, default=(last + 1, _OTHER))


def _api(release: Release) -> Iterator[str]:
    if api := release.api:
        yield from ("## API changes", markdown.text(api.detail))
        more = [f"- {api.more} more are in `{layout.MANIFEST}`"] if api.more else []
        yield "\n".join([*(f"- {markdown.code(line)}" for line in api.lines), *more])


def _install(release: Release, storage: Storage) -> Iterator[str]:
    commands = (
        {} if release.variants else pages.install_commands(release, [storage.link(layout.PAGE)])
    )
    for label in release.variants:
        commands |= variant_picker.pip_commands(release, label, storage.link)
    yield from ["## Install"] if commands else []
    for name, command in commands.items():
        yield from [markdown.code(name)] if len(commands) > 1 else []
        yield textwrap.indent(command, "    ")
