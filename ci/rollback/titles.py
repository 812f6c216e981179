"""What a title says: a commit's subject, or that of a commit listed in a squashed one."""

import re
from dataclasses import dataclass, replace

from wheelyard.ci.rollback import origins, prose, references
from wheelyard.ci.rollback.references import NUMBER, Kind, Reference

MAX_LENGTH = 1000
_MAX_LAYERS = 12


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.VERBOSE)


# "[release/2.4]", "fix(net):", "gh-123:", "Bug 12 -", an emoji.
_TAG = _pattern(
    r"""\[[^\]]{0,80}\]:?\s* | \([^()]{1,40}\):?\s* | [^\w\s"'`\[(\#]+\s* | pr\ \#\d+:\s*
      | [\w./+\#-]{1,40}(?:\ [\w./+-]{1,30})?(?:\([^()]{0,40}\))?!?(?::|\ -)\s+
      | (?:automated\ )?cherry[ -]?pick(?:\ of)?\s+(?:\#\d+:\s+(?=revert))?"""
)
_HEAD = _pattern(
    rf"""\[?(?:{prose.MANNER}\s+){{0,3}}
         (?: (?P<undo>{prose.UNDO})(?:\^(?P<power>\d))?
           | (?P<redo>{prose.REDO}|{prose.VAGUE_REDO}) )
         (?![\w-]) (?P<scope>\([^()\#]{{0,40}}\))? !? \]? (?P<colon>\s*:)? \s*"""
)
_QUOTE = _pattern(
    r"""(?:(?:of|for|the|commit|pr|change|\#\d+|d\d+|r\d+|[0-9a-f]{7,40}|parts?|-):?\s+){0,4}
        ["'`]"""
)
_QUOTED_NUMBER = re.compile(rf"""\((?:#|GH-|gh-)({NUMBER})\)\.?\s*["'`]""")
_META_DIFF = re.compile(r"D\d{5,}(?: \([^()\s]+\))?:\s*")
_REVERT_BRANCH = re.compile(rf"revert-({NUMBER})-")

_UNDOES_AN_UNDO = _pattern(rf"(?:of\s+)?(?:the\s+|my\s+|previous\s+){{0,2}}{prose.UNDO}\b")
_CONDITION = _pattern(
    r"""\b(?:when|whenever|if|unless|upon|once|correctly|properly|on\ (?:\w+\ )?(?:fail|err|cancel))
      | ^(?:\w+\ )?(?:button|should|does|doesn't)\b"""
)
_FEATURE = _pattern(
    r"""\b(?:transactions?|txn?s?|migrations?|deploy(?:ment)?s?|savepoints?|snapshots?|support
          |(?:sub)?commands?|button|plan|handling|logic|mechanism|should|does|is)\b"""
)
_RELAND_WORD = _pattern(rf"(?<![\w-]){prose.REDO}(?![\w-])")
_ANOTHER_TRY = _pattern(
    rf"""\b(?: (?:second|third|2nd|3rd|another)\ (?:try|attempt|time)
             | (?:take|attempt|try)\ \#?[2-9]\b
             | take\ two | try(?:ing)?\ again | {prose.VAGUE_REDO} )"""
)


@dataclass(frozen=True)
class Title:
    """`redone` is what a reland brings back, and `undone` what it or a rollback reverts."""

    kind: Kind = Kind.NONE
    undone: tuple[Reference, ...] = ()
    redone: tuple[Reference, ...] = ()
    quoted: str = ""
    """The title of the commit that it reverts."""
    reapplied: str = ""
    """The title of the commit that it brings back."""
    numbers_are_quoted: bool = False
    hints_at_reland: bool = False
    """Such as "second try", which is a reland only if the message speaks of a rollback."""


def read(title: str, layers: int = _MAX_LAYERS) -> Title:
    title = title.strip()
    if len(title) > MAX_LENGTH:  # Between words, because half a number is another number.
        title = title[:MAX_LENGTH].rpartition(" ")[0]
    if merge := origins.MERGE.match(title):
        return _revert_branch(merge[2] or "")
    rest = title
    for _ in range(5):
        if (head := _HEAD.match(rest)) and layers:
            return _after_verb(head, rest, layers)
        tag = _TAG.match(rest)
        if tag is None:
            break
        rest = rest[tag.end() :]
    return _freeform(_without_own_number(title))


def _revert_branch(branch: str) -> Title:
    """GitHub's button makes `revert-123-NAME`, where NAME may be such a branch itself."""
    name = re.sub(r"^[\w.-]+[/:]", "", branch)
    chain = re.match(rf"(?:{_REVERT_BRANCH.pattern})+", name)
    if chain is None:
        return Title()
    numbers = _REVERT_BRANCH.findall(chain[0])
    kind = Kind.ROLLBACK if len(numbers) % 2 else Kind.RELAND
    return Title(kind, undone=(Reference(int(numbers[0])),))


def _after_verb(head: re.Match[str], title: str, layers: int) -> Title:
    rest = title[head.end() :]
    undoes = bool(head["undo"]) and int(head["power"] or 1) % 2 == 1
    if quote := _QUOTE.match(rest):
        return _around_quote(undoes, rest, quote, layers)
    bare = _without_own_number(rest)
    said = prose.statements(_without_own_number(title))
    undone, redone = prose.targets(said, Kind.ROLLBACK), prose.targets(said, Kind.RELAND)
    # With a second number at its end, the first belongs to the reverted title.
    inherited = origins.SQUASHED.search(bare)
    numbers = (Reference(int(inherited[1])),) if inherited and not undone + redone else ()
    if not undoes:
        if not redone + numbers and re.fullmatch(prose.VAGUE_REDO, head["redo"] or "", re.I):
            return Title(hints_at_reland=True)
        return Title(Kind.RELAND, redone=redone + numbers)
    if diff := _META_DIFF.match(bare):
        inner = read(bare[diff.end() :], layers - 1).kind
        return Title(inner.opposite, undone + tuple(references.all_in(diff[0])) + numbers)
    if _UNDOES_AN_UNDO.match(bare):
        return Title(Kind.RELAND, redone=tuple(references.all_in(bare)))
    if not undone and _is_a_feature(head, bare):
        return Title()
    return Title(Kind.ROLLBACK, undone + numbers, numbers_are_quoted=bool(numbers))


def _around_quote(undoes: bool, rest: str, quote: re.Match[str], layers: int) -> Title:
    """Each layer of Revert or Reapply flips the meaning."""
    closing = rest.rfind(quote[0][-1])
    is_closed = closing >= quote.end()
    quoted = rest[quote.end() : closing] if is_closed else _without_own_number(rest[quote.end() :])
    inner = read(quoted, layers - 1)
    named = references.all_in(quote[0])
    if inner.kind == Kind.NONE:  # Several titles may be listed.
        named += [Reference(int(number)) for number in _QUOTED_NUMBER.findall(rest)]
    if origin := origins.origin_of(quoted, ""):
        named.append(Reference(origin.number))
    after = _without_own_number(rest[closing + 1 :]) if is_closed else ""
    if undoes and (number := origins.SQUASHED.search(after)) and not named:
        named.append(Reference(int(number[1])))
    if not undoes:
        if inner.kind == Kind.ROLLBACK:
            return replace(inner, quoted="")
        return Title(Kind.RELAND, redone=tuple(named), reapplied=quoted)
    return Title(inner.kind.opposite, tuple(named), quoted=quoted, numbers_are_quoted=True)


def _is_a_feature(head: re.Match[str], rest: str) -> bool:
    """Programs roll back too: transactions, deployments, settings."""
    verb = head["undo"].lower()
    if verb.startswith("revert"):
        return not head["colon"] and bool(_CONDITION.search(rest))
    if verb.startswith("und") or (head["colon"] and rest[:1].islower()):
        return True
    return bool(_CONDITION.search(rest) or _FEATURE.search(rest))


def _freeform(title: str) -> Title:
    said = prose.statements(title)
    undone, redone = prose.targets(said, Kind.ROLLBACK), prose.targets(said, Kind.RELAND)
    word = _RELAND_WORD.search(title)
    if redone or (word and not undone and not prose.is_hypothetical(title, word.start())):
        return Title(Kind.RELAND, undone, redone)
    if undone:
        return Title(Kind.ROLLBACK, undone)
    return Title(hints_at_reland=bool(_ANOTHER_TRY.search(title)))


def _without_own_number(title: str) -> str:
    """A last `(#456)` outside the quotes is the reverting pull request itself."""
    return origins.SQUASHED.sub("", title).rstrip()
