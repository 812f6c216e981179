"""Classify a commit message as a rollback, a reland or neither, without looking at history."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from wheelyard.ci.rollback import origins, prose, quotations, references, squashes, titles
from wheelyard.ci.rollback.references import Kind, Reference, Targets
from wheelyard.ci.rollback.titles import Title
from wheelyard.core.errors import UsageError

# A quick filter: nearly every message has none of these. They are separate patterns, because a
# search for one that starts with fixed text is much faster.
_STEMS = (
    re.compile(r"re(?:ver[ts]|-?(?:land|appl|submi|commit|do|introduc|instat))"),
    re.compile(r"roll(?:s|ed|ing)?(?:\s+it)?[\s*-]*(?:back|f)"),
    re.compile(r"back(?:s|ed|ing)?(?:\s+it)?[\s*-]*out"),
    re.compile(r"undo"),
)
_MENTIONS_ROLLBACK = re.compile(rf"\b{prose.UNDO}\b", re.IGNORECASE)
_LANDED_BEFORE = re.compile(
    r"^This (?:\w+ )?was (?:originally|previously|first) (?:landed|merged|committed)\s[^.]{0,200}"
    r"\b(?:reverted|rolled\sback|backed\sout)",
    re.MULTILINE,
)
_UPSTREAM_UPDATE = re.compile(
    r"""(?:\S{1,40}\s){0,2}(?:bump|roll|update|upgrade|sync)\b.{0,200}
        (?:\bfrom\ \S+\ to\ \S+|\bsubmodule|\b[0-9a-f]{7,40}\.\.[0-9a-f]{7}
          |\(\d+\ (?:revision|commit))
      | Squashed\ '|Merge\ (?:remote-tracking\ )?(?:branch|tag|commit)\ """,
    re.IGNORECASE | re.VERBOSE,
)
_TARGET_TRAILER = re.compile(
    r"^(?:refs?|(?:reverted|original) (?:pr|pull request|commit)s?):[ ]", re.I | re.MULTILINE
)
_TOOL_WRITTEN_TITLE = re.compile(r"Automated (?:\w+ )?rollback of|Reverts (?:changelist )?\w+$")
_NO_TARGETS = Targets()

Patterns = Iterable[str | re.Pattern[str]]
CompiledPatterns = Sequence[re.Pattern[str]]


@dataclass(frozen=True)
class Verdict:
    """A message's kind. `prs` and `commits` are a rollback's targets, and otherwise empty."""

    kind: Kind
    prs: list[int]
    commits: list[str]


@dataclass(frozen=True)
class ParsedMessage:
    """A message's kind, and the targets that it says it reverts and relands."""

    kind: Kind = Kind.NONE
    reverted: Targets = _NO_TARGETS
    relanded: Targets = _NO_TARGETS
    quoted_prs: tuple[int, ...] = ()
    """The numbers in `reverted` that are only copied from a reverted commit's title."""


def classify(message: str, repo: str, patterns: Patterns = ()) -> Verdict:
    """Classify a commit message of the repository `owner/name`.

    A match of one of `patterns` is a rollback too. Its groups `pr` and `commit` are the targets.
    """
    parsed = parse(message, repo, compile_patterns(patterns))
    targets = parsed.reverted if parsed.kind == Kind.ROLLBACK else _NO_TARGETS
    return Verdict(parsed.kind, list(targets.prs), list(targets.commits))


def compile_patterns(patterns: Patterns) -> CompiledPatterns:
    compiled = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        advice = r"Write a regular expression such as: Yanks #(?P<pr>\d+)"
        flags = re.MULTILINE if isinstance(pattern, str) else re.NOFLAG
        try:
            compiled.append(re.compile(pattern, flags))
        except re.error as error:
            raise UsageError(f"the pattern {pattern} is not valid: {error}", advice) from error
        if not {"pr", "commit"} & set(compiled[-1].groupindex):
            raise UsageError(f"the pattern {pattern} has no group named pr or commit", advice)
    return compiled


def parse(message: str, repo: str, patterns: CompiledPatterns = ()) -> ParsedMessage:
    lowered = message.lower()
    if not patterns and not any(stem.search(lowered) for stem in _STEMS):
        return ParsedMessage()
    text = quotations.normalize(message)
    subject, body = _split_subject(text)
    title = titles.parse(_with_own_number(subject, text))
    if origins.MERGE.match(subject):
        title, subject, body = _parse_merge(title, *_split_subject(body.lstrip()))
    if title.kind == Kind.NONE and _UPSTREAM_UPDATE.match(subject):
        return ParsedMessage()
    body = quotations.strip_quoted(body)
    custom = _custom_targets(patterns, subject, body)
    if custom and title.kind == Kind.NONE:
        title = Title(Kind.ROLLBACK)
    elif title.kind == Kind.ROLLBACK and _custom_targets(patterns, title.reverted_title):
        title, custom = replace(title, kind=Kind.RELAND), []
    squash = squashes.parse(subject, body, is_rollback=title.kind != Kind.NONE)
    statements = _statements(title, subject, squash.body)
    stated = [*custom, *statements.get(Kind.ROLLBACK, ())]
    may_be_reland = Kind.RELAND in (title.kind, *statements) or title.hints_at_reland
    if not (stated or title.reverted or may_be_reland):
        stated = prose.implied_targets(squash.body)
    quoted = [target for revert in squash.reverts for target in revert.reverted]
    kind = _decide_kind(title, subject, body, statements, bool(stated or quoted))
    if kind == Kind.NONE:
        return ParsedMessage(Kind.RELAND if squash.is_reland else Kind.NONE)
    if not stated and not title.reverted and title.kind == Kind.ROLLBACK:
        stated = _trailer_targets(subject, body) or prose.targets_on_own_lines(squash.body)
    own_targets = _target_filter(text, repo)
    reverted = own_targets([*title.reverted, *quoted, *stated])
    relanded = own_targets([*title.relanded, *statements.get(Kind.RELAND, ())])
    certain = own_targets(stated if title.numbers_are_quoted else [*stated, *title.reverted])
    return ParsedMessage(kind, reverted, relanded, tuple(set(reverted.prs) - set(certain.prs)))


def _statements(title: Title, subject: str, body: str) -> prose.Statements:
    found, text = prose.find_statements(body), f"{origins.NUMBER_SUFFIX.sub('', subject)}\n\n{body}"
    if title.kind == Kind.ROLLBACK or title.relanded or any(found.values()):
        return found
    is_reland = Kind.RELAND in (title.kind, *found)
    retried = prose.retried_targets(text) if is_reland or _MENTIONS_ROLLBACK.search(text) else []
    retried = retried or (prose.targets_on_own_lines(body) if is_reland else [])
    return {Kind.RELAND: retried} if retried else found


def _split_subject(text: str) -> tuple[str, str]:
    """Split into subject and body, rejoining a subject that was wrapped or that GitHub cut."""
    subject, _, body = text.partition("\n")
    if cut := re.fullmatch(r"(.*)…( \(#\d+\))?", subject[: titles.MAX_LENGTH]):
        if body.startswith("\n…"):
            rest, _, body = body[2:].partition("\n")
            return cut[1] + rest + (cut[2] or ""), body
    elif len(subject) > titles.MAX_LENGTH:
        return subject, text
    elif body[:1] not in ("", "\n"):
        rest, _, below = body.partition("\n\n")
        if subject.count('"') % 2 and rest.count("\n") < 3:
            return f"{subject} {rest}".replace("\n", " "), below
        if not body[0].isupper():  # The subject's sentence goes on, so parse it with the body.
            return subject, text
    return subject, body


def _with_own_number(subject: str, text: str) -> str:
    """Make the subject end in exactly one number of the commit's own, if it has any."""
    if "(cherry picked from commit" in text:  # The number before the last is the original's.
        subject = re.sub(r" \((?:#|GH-)\d+\)(?= \(#\d+\)$)", "", subject)
    # Some merge scripts put that number in a trailer. A different final number is the target's.
    own, last = origins.imported_pull(text), origins.NUMBER_SUFFIX.search(subject)
    return f"{subject} (#{own.target})" if own and last and str(own.target) != last[1] else subject


def _parse_merge(branch: Title, subject: str, body: str) -> tuple[Title, str, str]:
    """Parse a merge, whose title is its body's first line. The branch name may add a target."""
    title = titles.parse(subject)
    if branch.kind != Kind.NONE and title.kind in (Kind.NONE, branch.kind):
        title = replace(title, kind=branch.kind, reverted=branch.reverted + title.reverted)
        return replace(title, numbers_are_quoted=False), subject, body
    return replace(title, reverted=title.reverted or branch.reverted), subject, body


def _decide_kind(
    title: Title, subject: str, body: str, statements: prose.Statements, has_targets: bool
) -> Kind:
    # A tool words a reland as a rollback, and only the author's reason distinguishes them.
    if title.kind != Kind.NONE and not _TOOL_WRITTEN_TITLE.match(subject):
        return title.kind
    if Kind.RELAND in statements:
        return Kind.RELAND
    if title.hints_at_reland and _MENTIONS_ROLLBACK.search(f"{subject}\n{body}"):
        return Kind.RELAND
    if not has_targets and _LANDED_BEFORE.search(body):
        return Kind.RELAND
    internal_id = re.search(r"^Reverts changelist \d+$", body, re.MULTILINE)
    return Kind.ROLLBACK if has_targets or internal_id else title.kind


def _trailer_targets(subject: str, body: str) -> list[Reference]:
    """Find targets in trailers such as `Refs: HASH`, and in the link after a Meta diff number."""
    starts = [trailer.end() for trailer in _TARGET_TRAILER.finditer(body)][:100]
    found = [target for start in starts for target in references.parse_list(body, start)[0]]
    if re.search(r"^refs?:", body, re.IGNORECASE | re.MULTILINE):  # A number there is an issue's.
        found = [target for target in found if isinstance(target.target, str)]
    diff = re.search(r"\bD\d{5,}\b", subject)
    if diff and (link := re.search(rf"\b{diff[0]} \((\S{{1,300}})\)", body)):
        found += references.find_all(link[1])
    return found


def _custom_targets(patterns: CompiledPatterns, *parts: str) -> list[Reference]:
    text = "\n\n".join(parts)
    found = []
    for groups in (match.groupdict() for pattern in patterns for match in pattern.finditer(text)):
        if re.fullmatch(references.NUMBER, groups.get("pr") or ""):
            found.append(Reference(int(groups["pr"])))
        if re.fullmatch(r"[0-9a-fA-F]{4,64}", groups.get("commit") or ""):
            found.append(Reference(groups["commit"].lower()))
    return found


def _target_filter(text: str, repo: str) -> Callable[[Iterable[Reference]], Targets]:
    """Make a filter for `repo`'s targets. A mirrored commit's bare numbers are not among them."""
    mentioned = references.find_all(" ".join(w for w in text.split() if "#" in w or "/" in w))
    foreign = {one.target for one in mentioned if not references.belongs_to(one, repo)}
    imported = origins.imported_pull(text)
    is_mirrored = imported is not None and not references.belongs_to(imported, repo)

    def is_foreign(reference: Reference) -> bool:
        is_bare_number = isinstance(reference.target, int) and not reference.repo
        return is_bare_number and (is_mirrored or reference.target in foreign)

    return lambda named: Targets.in_repo((one for one in named if not is_foreign(one)), repo)
