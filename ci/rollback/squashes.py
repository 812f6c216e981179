"""Parse the commit titles that a squashed commit lists in its body."""

import re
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
    """The listed reverts of commits outside the branch, and the body without the other reverts."""

    reverts: list[Title]
    body: str
    is_reland: bool


def parse(subject: str, body: str, *, is_rollback: bool) -> Squash:
    lines = {_key(line) for line in (subject, *body.split("\n"))}
    matches = list(_LISTED_REVERT.finditer(body))
    parsed_titles = [titles.parse(match["title"].replace("\n", " ")) for match in matches]
    relands = [title for title in parsed_titles if title.kind == Kind.RELAND]
    undone_reverts = {_key(t.reverted_title or f'Revert "{t.relanded_title}"') for t in relands}
    # Where pull requests are squashed, each title on the main branch ends in a number.
    needs_number = not is_rollback and origins.NUMBER_SUFFIX.search(subject)
    reverts, kept, position = [], [], 0
    for match, title in zip(matches, parsed_titles, strict=True):
        is_listed = title.reverted_title and _key(title.reverted_title) in lines
        made_in_branch = is_listed or (needs_number and not title.reverted)
        # A revert with its own number came from the main branch through a bad merge.
        replayed = not is_rollback and origins.NUMBER_SUFFIX.search(match["title"])
        cancelled = _key(match["title"]) in undone_reverts
        kept.append(body[position : match.start()])
        position = match.end()
        if not (made_in_branch or replayed or cancelled or title.kind != Kind.ROLLBACK):
            reverts.append(title)
            kept.append(match["sentence"] or "")
    rest = "".join([*kept, body[position:]])
    only_relands = len(relands) == len(matches) and any(one.reverted for one in relands)
    return Squash(reverts, rest if is_rollback else _LISTED_HASH.sub("*", rest), only_relands)


def _key(title: str) -> str:
    """A title's start, for comparing, because a listed title may be wrapped or truncated."""
    return " ".join(origins.NUMBER_SUFFIX.sub("", title[:200].lstrip("*-+• ")).split())[:48]
