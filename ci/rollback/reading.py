"""What a commit message, taken alone, says that it rolls back or relands."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from wheelyard.ci.rollback import origins, prose, quotations, references, squashes, titles
from wheelyard.ci.rollback.references import Kind, Reference, Targets
from wheelyard.ci.rollback.titles import Title
from wheelyard.core.errors import UsageError

# Nearly every message has none of these, and needs no closer look. A pattern that starts with a
# fixed text is searched for much faster, so they stand apart.
_STEMS = (
    re.compile(r"re(?:ver[ts]|-?(?:land|appl|submi|commit|do|introduc|instat))"),
    re.compile(r"roll(?:s|ed|ing)?(?:\s+it)?[\s*-]*(?:back|f)"),
    re.compile(r"back(?:s|ed|ing)?(?:\s+it)?[\s*-]*out"),
    re.compile(r"undo"),
)
_SPEAKS_OF_ROLLBACK = re.compile(rf"\b{prose.UNDO}\b", re.IGNORECASE)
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
_NOTHING = Targets()

Patterns = Iterable[str | re.Pattern[str]]
Compiled = Sequence[re.Pattern[str]]


@dataclass(frozen=True)
class Verdict:
    """`prs` and `commits` are what a rollback names. For the other kinds they are empty."""

    kind: Kind
    prs: list[int]
    commits: list[str]


@dataclass(frozen=True)
class Reading:
    """`undone` is what the commit reverts, and `redone` what it says that it brings back."""

    kind: Kind = Kind.NONE
    undone: Targets = _NOTHING
    redone: Targets = _NOTHING
    quoted_prs: tuple[int, ...] = ()
    """Those of `undone` that are only copied from a reverted commit's title."""


_SILENT = Reading()


def classify(message: str, repo: str, patterns: Patterns = ()) -> Verdict:
    """Judge a commit message of the repository `owner/name`.

    A match of one of `patterns` is a rollback too, of its groups `pr` and `commit`.
    """
    reading = read(message, repo, compile_patterns(patterns))
    named = reading.undone if reading.kind == Kind.ROLLBACK else _NOTHING
    return Verdict(reading.kind, list(named.prs), list(named.commits))


def compile_patterns(patterns: Patterns) -> Compiled:
    compiled = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        advice = r"Write a regular expression such as: Yanks #(?P<pr>\d+)"
        try:
            compiled.append(re.compile(pattern, re.MULTILINE * isinstance(pattern, str)))
        except re.error as error:
            raise UsageError(f"the pattern {pattern} is not valid: {error}", advice) from error
        if not {"pr", "commit"} & set(compiled[-1].groupindex):
            raise UsageError(f"the pattern {pattern} has no group named pr or commit", advice)
    return compiled


def read(message: str, repo: str, patterns: Compiled = ()) -> Reading:
    if not patterns and not _has_stem(message.lower()):
        return _SILENT
    text = quotations.normalised(message)
    subject, body = _split(text)
    title = titles.read(_with_own_number(subject, text))
    if origins.MERGE.match(subject):
        title, subject, body = _merged(title, *_split(body.lstrip()))
    if title.kind == Kind.NONE and _UPSTREAM_UPDATE.match(subject):
        return _SILENT
    body = quotations.own_words(body)
    own = _own_conventions(patterns, subject, body)
    if own and title.kind == Kind.NONE:
        title = Title(Kind.ROLLBACK)
    elif title.kind == Kind.ROLLBACK and _own_conventions(patterns, title.quoted):
        title, own = replace(title, kind=Kind.RELAND), []
    squash = squashes.read(subject, body, is_rollback=title.kind != Kind.NONE)
    said = prose.statements(squash.body)
    stated = [*own, *prose.targets(said, Kind.ROLLBACK)]
    if not stated and not title.undone and title.kind != Kind.RELAND and not title.hints_at_reland:
        stated = prose.implied_targets(squash.body)
    quoted = [target for listed in squash.listed for target in listed.undone]
    kind = _kind_of(title, subject, body, said, bool(stated or quoted))
    if kind == Kind.NONE:
        return Reading(Kind.RELAND if squash.relands else Kind.NONE)
    if not stated and not title.undone and title.kind == Kind.ROLLBACK:
        stated = _in_trailers(subject, body)
    ours = _Ours(text, repo)
    undone = ours.among([*title.undone, *quoted, *stated])
    certain = ours.among([*stated, *(() if title.numbers_are_quoted else title.undone)])
    return Reading(
        kind,
        undone,
        ours.among([*title.redone, *prose.targets(said, Kind.RELAND)]),
        tuple(set(undone.prs) - set(certain.prs)),
    )


def _has_stem(text: str) -> bool:
    return any(stem.search(text) for stem in _STEMS)


def _split(text: str) -> tuple[str, str]:
    """The subject and the body. A subject may be wrapped, or cut in two by GitHub."""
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
        if not body[0].isupper():  # One sentence, which is read whole with the body.
            return subject, text
    return subject, body


def _with_own_number(subject: str, text: str) -> str:
    """The subject, ending in exactly one number of the commit's own where it has any."""
    if "(cherry picked from commit" in text:  # The number before the last is the original's.
        subject = re.sub(r" \((?:#|GH-)\d+\)(?= \(#\d+\)$)", "", subject)
    # Some merge scripts put it in a trailer. Another number at the end is then the target's.
    own, last = origins.import_in(text), origins.SQUASHED.search(subject)
    return f"{subject} (#{own.target})" if own and last and str(own.target) != last[1] else subject


def _merged(branch: Title, subject: str, body: str) -> tuple[Title, str, str]:
    """A merge's title is the first line of its body. The branch's name may add a target."""
    title = titles.read(subject)
    if branch.kind != Kind.NONE and title.kind in (Kind.NONE, branch.kind):
        title = replace(title, kind=branch.kind, undone=branch.undone + title.undone)
        return replace(title, numbers_are_quoted=False), subject, body
    return replace(title, undone=title.undone or branch.undone), subject, body


def _kind_of(
    title: Title, subject: str, body: str, said: Sequence[prose.Statement], names_targets: bool
) -> Kind:
    # A tool words a reland as a rollback, and only its author's reason tells them apart.
    if title.kind != Kind.NONE and not _TOOL_WRITTEN_TITLE.match(subject):
        return title.kind
    if any(statement.kind == Kind.RELAND for statement in said):
        return Kind.RELAND
    if title.hints_at_reland and _SPEAKS_OF_ROLLBACK.search(f"{subject}\n{body}"):
        return Kind.RELAND
    if not names_targets and _LANDED_BEFORE.search(body):
        return Kind.RELAND
    internal_id = re.search(r"^Reverts changelist \d+$", body, re.MULTILINE)
    return Kind.ROLLBACK if names_targets or internal_id else title.kind


def _in_trailers(subject: str, body: str) -> list[Reference]:
    """`Refs: HASH` of Conventional Commits, and the link beside the number of Meta's diff."""
    starts = [trailer.end() for trailer in _TARGET_TRAILER.finditer(body)][:100]
    found = [target for start in starts for target in references.list_at(body, start)[0]]
    if re.search(r"^refs?:", body, re.IGNORECASE | re.MULTILINE):  # A number there is an issue's.
        found = [target for target in found if isinstance(target.target, str)]
    if diff := re.search(r"\bD\d{5,}\b", subject):
        link = re.search(rf"\b{diff[0]} \((\S{{1,300}})\)", body)
        found += references.all_in(link[1]) if link else []
    return found


def _own_conventions(patterns: Compiled, *parts: str) -> list[Reference]:
    text = "\n\n".join(parts)
    found = []
    for groups in (match.groupdict() for pattern in patterns for match in pattern.finditer(text)):
        if re.fullmatch(references.NUMBER, groups.get("pr") or ""):
            found.append(Reference(int(groups["pr"])))
        if re.fullmatch(r"[0-9a-fA-F]{4,64}", groups.get("commit") or ""):
            found.append(Reference(groups["commit"].lower()))
    return found


class _Ours:
    """Tells this repository's numbers from those of one whose commits are mirrored into it."""

    def __init__(self, text: str, repo: str) -> None:
        self._repo = repo
        numbered = references.all_in(" ".join(w for w in text.split() if "#" in w or "/" in w))
        self._foreign = {one.target for one in numbered if not references.is_in(one, repo)}
        imported = origins.import_in(text)
        self._mirrored = imported is not None and not references.is_in(imported, repo)

    def among(self, named: Iterable[Reference]) -> Targets:
        return Targets.of((one for one in named if not self._is_foreign(one)), self._repo)

    def _is_foreign(self, one: Reference) -> bool:
        is_bare_number = isinstance(one.target, int) and not one.repo
        return is_bare_number and (self._mirrored or one.target in self._foreign)
