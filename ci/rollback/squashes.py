"""Reads the titles that a squashed commit lists in its body."""

import re
from collections import Counter
from dataclasses import dataclass

from wheelyard.ci.rollback import origins, titles
from wheelyard.ci.rollback.references import Kind
from wheelyard.ci.rollback.titles import Title

# A title in quotes may be wrapped once. git's own sentence follows it.
_LISTED_REVERT = re.compile(
    r"""^[ ]{0,4}(?:[-*+•][ ]{1,3})?
        (?P<title>(?:\[[^\]\n]{0,80}\][ ]?){0,3}(?:Revert|Reapply|Reland|Back[ ]out)s?:?[ ]"
           (?:[^\n]{0,400}"|[^\n]{0,400}\n[^\n]{0,400}")(?:[ ]\(\#\d{1,9}\)){0,3})\.?$
        (?P<sentence>\n\n?[ ]{0,4}This[ ]reverts[ ]commit\s\w{7,64})?""",
    re.MULTILINE | re.VERBOSE,
)
_LISTED_HASH = re.compile(r"^\* (?i:revert)\w* (?:commit )?[0-9a-f]{7,40}\b", re.MULTILINE)


@dataclass(frozen=True)
class Squash:
    """The listed reverts that reach outside the branch, and the body less the others."""

    listed: list[Title]
    body: str
    relands: bool


def read(subject: str, body: str, *, is_rollback: bool) -> Squash:
    lines = Counter(_key(line) for line in (subject, *body.split("\n")))
    matches = list(_LISTED_REVERT.finditer(body))
    read_titles = [titles.read(match["title"].replace("\n", " ")) for match in matches]
    relands = [title for title in read_titles if title.kind == Kind.RELAND]
    brought_back = {_key(title.quoted or f'Revert "{title.reapplied}"') for title in relands}
    # Where pull requests are squashed, each title on the main branch ends in a number.
    needs_number = not is_rollback and origins.SQUASHED.search(subject)
    listed, kept, position = [], [], 0
    for match, title in zip(matches, read_titles, strict=True):
        is_listed = title.quoted and lines[_key(title.quoted)]
        made_in_branch = is_listed or (needs_number and not title.undone)
        # With a number of its own, it came from the main branch through a bad merge.
        replayed = not is_rollback and origins.SQUASHED.search(match["title"])
        cancelled = _key(match["title"]) in brought_back
        kept.append(body[position : match.start()])
        position = match.end()
        if not (made_in_branch or replayed or cancelled or title.kind != Kind.ROLLBACK):
            listed.append(title)
            kept.append(match["sentence"] or "")
    rest = "".join([*kept, body[position:]])
    only_relands = len(relands) == len(matches) and any(one.undone for one in relands)
    return Squash(listed, rest if is_rollback else _LISTED_HASH.sub("*", rest), only_relands)


def _key(title: str) -> str:
    """The start alone, because a listed title may be wrapped or cut short."""
    return " ".join(origins.SQUASHED.sub("", title[:200].lstrip("*-+• ")).split())[:48]
