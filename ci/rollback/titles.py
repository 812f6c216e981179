"""Parse a title: a commit's subject, or a subject listed in a squashed commit's body."""

import re
from dataclasses import dataclass, replace

from wheelyard.ci.rollback import origins, prose, references
from wheelyard.ci.rollback.prose import regex
from wheelyard.ci.rollback.references import NUMBER, Kind, Reference

MAX_LENGTH = 1000
_MAX_LAYERS = 12

# "[release/2.4]", "fix(net):", "gh-123:", "Bug 12 -", an emoji.
_TAG = regex(
    r"""\[[^\]]{0,80}\]:?\s* | \([^()]{1,40}\):?\s* | [^\w\s"'`\[(\#]+\s* | pr\ \#\d+:\s*
      | [\w./+\#-]{1,40}(?:\ [\w./+-]{1,30})?(?:\([^()]{0,40}\))?!?(?::|\ -)\s+
      | (?:automated\ )?cherry[ -]?pick(?:\ of)?\s+(?:\#\d+:\s+(?=revert))?"""
)
_LEADING_VERB = regex(
    rf"""\[?(?:{prose.ADVERB}\s+){{0,3}}
         (?: (?P<undo>{prose.UNDO})(?:\^(?P<power>\d))?
           | (?P<redo>{prose.REDO}|{prose.VAGUE_REDO}) )
         (?![\w-]) (?P<scope>\([^()\#]{{0,40}}\))? !? \]? (?P<colon>\s*:)? \s*"""
)
_QUOTE = regex(
    r"""(?:(?:of|for|the|commit|pr|change|\#\d+|d\d+|r\d+|[0-9a-f]{7,40}|parts?|-):?\s+){0,4}
        ["'`]"""
)
_QUOTED_NUMBER = re.compile(rf"""\((?:#|GH-|gh-)({NUMBER})\)\.?\s*["'`]""")
_META_DIFF = re.compile(r"D\d{5,}(?: \([^()\s]+\))?:\s*")
_REVERT_BRANCH = re.compile(rf"revert-({NUMBER})-")

_REVERT_OF_REVERT = regex(rf"(?:of\s+)?(?:the\s+|my\s+|previous\s+){{0,2}}{prose.UNDO}\b")
_CONDITION = regex(
    r"""\b(?:when|whenever|if|unless|upon|once|correctly|properly|on\ (?:\w+\ )?(?:fail|err|cancel))
      | ^(?:\w+\ )?(?:button|should|does|doesn't)\b"""
)
_FEATURE = regex(
    r"""\b(?:transactions?|txn?s?|migrations?|deploy(?:ment)?s?|savepoints?|snapshots?|support
          |(?:sub)?commands?|button|plan|handling|logic|mechanism|should|does|is)\b"""
)
_RELAND_WORD = regex(rf"(?<![\w-]){prose.REDO}(?![\w-])")
_ANOTHER_TRY = regex(
    rf"""\b(?: (?:second|third|2nd|3rd|another)\ (?:try|attempt|time)
             | (?:take|attempt|try)\ \#?[2-9]\b
             | take\ two | try(?:ing)?\ again | {prose.VAGUE_REDO} )"""
)


@dataclass(frozen=True)
class Title:
    """A parsed title. A reland can have `reverted` targets too: the rollback that it undoes."""

    kind: Kind = Kind.NONE
    reverted: tuple[Reference, ...] = ()
    relanded: tuple[Reference, ...] = ()
    reverted_title: str = ""
    relanded_title: str = ""
    numbers_are_quoted: bool = False
    hints_at_reland: bool = False
    """Words such as "second try", which mean a reland only if the message mentions a rollback."""


def parse(title: str, layers: int = _MAX_LAYERS) -> Title:
    title = title.strip()
    if len(title) > MAX_LENGTH:  # Cut between words, because half a number is another number.
        title = title[:MAX_LENGTH].rpartition(" ")[0]
    if merge := origins.MERGE.match(title):
        return _parse_revert_branch(merge[2] or "")
    rest = title
    for _ in range(5):
        if (head := _LEADING_VERB.match(rest)) and layers:
            return _parse_after_verb(head, rest, layers)
        tag = _TAG.match(rest)
        if tag is None:
            break
        rest = rest[tag.end() :]
    return _parse_freeform(_without_own_number(title))


def _parse_revert_branch(branch: str) -> Title:
    """Parse the Revert button's `revert-123-NAME`, where NAME may be such a branch itself."""
    name = re.sub(r"^[\w.-]+[/:]", "", branch)
    chain = re.match(rf"(?:{_REVERT_BRANCH.pattern})+", name)
    if chain is None:
        return Title()
    numbers = _REVERT_BRANCH.findall(chain[0])
    kind = Kind.ROLLBACK if len(numbers) % 2 else Kind.RELAND
    return Title(kind, reverted=(Reference(int(numbers[0])),))


def _parse_after_verb(head: re.Match[str], title: str, layers: int) -> Title:
    rest = title[head.end() :]
    undoes = bool(head["undo"]) and int(head["power"] or 1) % 2 == 1
    if quote := _QUOTE.match(rest):
        return _parse_quoted(undoes, rest, quote, layers)
    bare = _without_own_number(rest)
    reverted, relanded = _stated_targets(_without_own_number(title))
    # If the title ends in two numbers, the first belongs to the reverted title.
    inherited = origins.NUMBER_SUFFIX.search(bare)
    numbers = (Reference(int(inherited[1])),) if inherited and not reverted + relanded else ()
    if not undoes:
        if not relanded + numbers and re.fullmatch(prose.VAGUE_REDO, head["redo"] or "", re.I):
            return Title(hints_at_reland=True)
        return Title(Kind.RELAND, relanded=relanded + numbers)
    if diff := _META_DIFF.match(bare):
        inner = parse(bare[diff.end() :], layers - 1).kind
        return Title(inner.opposite, reverted + tuple(references.find_all(diff[0])) + numbers)
    if _REVERT_OF_REVERT.match(bare):
        return Title(Kind.RELAND, relanded=tuple(references.find_all(bare)))
    if not reverted and _is_a_feature(head, bare):
        return Title()
    return Title(Kind.ROLLBACK, reverted + numbers, numbers_are_quoted=bool(numbers))


def _parse_quoted(undoes: bool, rest: str, quote: re.Match[str], layers: int) -> Title:
    """Parse the title quoted after Revert or Reapply. Each layer of Revert flips its kind."""
    closing = rest.rfind(quote[0][-1])
    is_closed = closing >= quote.end()
    quoted = rest[quote.end() : closing] if is_closed else _without_own_number(rest[quote.end() :])
    inner = parse(quoted, layers - 1)
    named = references.find_all(quote[0])
    if inner.kind == Kind.NONE:  # Several titles may be listed.
        named += [Reference(int(number)) for number in _QUOTED_NUMBER.findall(rest)]
    if origin := origins.parse_origin(quoted, ""):
        named.append(Reference(origin.number))
    after = _without_own_number(rest[closing + 1 :]) if is_closed else ""
    if undoes and (number := origins.NUMBER_SUFFIX.search(after)) and not named:
        named.append(Reference(int(number[1])))
    if not undoes:
        if inner.kind == Kind.ROLLBACK:
            return replace(inner, reverted_title="")
        return Title(Kind.RELAND, relanded=tuple(named), relanded_title=quoted)
    return Title(inner.kind.opposite, tuple(named), reverted_title=quoted, numbers_are_quoted=True)


def _is_a_feature(head: re.Match[str], rest: str) -> bool:
    """Whether the title is about a program's own rollbacks, such as of a transaction."""
    verb = head["undo"].lower()
    if verb.startswith("revert"):
        return not head["colon"] and bool(_CONDITION.search(rest))
    if verb.startswith("und") or (head["colon"] and rest[:1].islower()):
        return True
    return bool(_CONDITION.search(rest) or _FEATURE.search(rest))


def _parse_freeform(title: str) -> Title:
    reverted, relanded = _stated_targets(title)
    word = _RELAND_WORD.search(title)
    if relanded or (word and not reverted and not prose.is_hypothetical(title, word.start())):
        return Title(Kind.RELAND, reverted, relanded)
    if reverted:
        return Title(Kind.ROLLBACK, reverted)
    return Title(hints_at_reland=bool(_ANOTHER_TRY.search(title)))


def _stated_targets(title: str) -> tuple[tuple[Reference, ...], tuple[Reference, ...]]:
    statements = prose.find_statements(title)
    return tuple(statements.get(Kind.ROLLBACK, ())), tuple(statements.get(Kind.RELAND, ()))


def _without_own_number(title: str) -> str:
    """Strip a final `(#456)`, which is the number of the reverting pull request itself."""
    return origins.NUMBER_SUFFIX.sub("", title).rstrip()
