"""Parse references to pull requests and commits: numbers, hashes and URLs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    """What a commit does to earlier work."""

    ROLLBACK = "rollback"
    RELAND = "reland"
    NONE = "none"

    @property
    def opposite(self) -> "Kind":
        """The kind of a commit that reverts a commit of this kind."""
        return Kind.RELAND if self == Kind.ROLLBACK else Kind.ROLLBACK


@dataclass(frozen=True)
class Reference:
    """A pull request's number, or a commit's hash."""

    target: int | str
    repo: str = ""
    """In lower case. Empty if the text names no repository."""


NUMBER = r"[1-9][0-9]{0,8}"
_REPO = r"[\w.-]{1,100}/[\w.-]{1,100}"
_SITE = r"(?:https?://[\w.:-]{1,100}|github\.com)/"
_URL_TAIL = r"(?:[/#?][\w/#=?&%-]{0,200})?"
_HASH = r"(?-i:[0-9a-f]{7,64}|[0-9A-F]{40})"
_FORMS = (
    rf"{_SITE}({_REPO})/pull/({NUMBER})\b{_URL_TAIL}",
    rf"{_SITE}({_REPO})/commits?/({_HASH})\b{_URL_TAIL}",
    rf"({_REPO}|[\w.-]{{1,100}}(?<!pr)(?<!gh)(?<!revert)(?<!reland))#({NUMBER})\b",
    rf"({_REPO})@({_HASH})\b",
    rf"()(?:(?:pr|gh)?#|gh-|(?:pr|pull request)s?[ -]?)({NUMBER})\b",
    # A word or a plain number can look like a short hash, so one of those must follow "commit".
    rf"()((?:(?<=commit\s)|(?=[a-f]{{0,39}}\d)(?=\d{{0,39}}[a-f])){_HASH})\b(?![-/]\w)",
)
_HASH_FORMS = (1, 3, 5)
REFERENCE = re.compile("|".join(_FORMS), re.IGNORECASE | re.ASCII)
_AT_WORD_START = re.compile(rf"(?<![\w./-])(?:{REFERENCE.pattern})", REFERENCE.flags)

# The text between two references in a list: a word such as "and", or a title.
_SEPARATOR = re.compile(
    r"""(?: [ ,;&+] | \n(?<=[,&]\n) | \n(?=and\b) | (?<=and)\n | (?<=commit)\n | /(?=\#)
          | \b(?:and|also|plus|as\ well\ as|along\ with|its|the|follow-?\ ?ups?)\b
          | \b(?:commits?|prs?(?=\ \#)|from(?=\ (?:pr\ )?\#))\b
          | \((?!\S+\))[^()]{0,200}(?:\([^()]{0,20}\)[^()]{0,100})?\) | "[^"\n]{0,200}" | [()]
        ){1,12}""",
    re.IGNORECASE | re.VERBOSE,
)
_NEXT_ITEM = re.compile(
    r"[^\n]*\n{1,2}[ \t]*(?:[-*•+]|\d\d?[.)])?[ \t]*(?:commit |pr (?=#))?", re.I
)
_BARE_NUMBERS = re.compile(rf"(?:(?:,|,? and| &) {NUMBER}\b(?=[,.:)]| and| &| \(|\n|$)){{1,20}}")


def from_match(match: re.Match[str]) -> Reference:
    last = match.lastindex or 0
    text = match[last]
    is_hash = last // 2 - 1 in _HASH_FORMS
    return Reference(text.lower() if is_hash else int(text), match[last - 1].lower())


def find_all(text: str) -> list[Reference]:
    return [from_match(match) for match in _AT_WORD_START.finditer(text)]


def parse_list(text: str, start: int) -> tuple[list[Reference], int]:
    """Parse the list of references at `start`. Return them and the list's end position."""
    _, line_break, prefix = text[max(start - 12, 0) : start].rpartition("\n")
    one_per_line = bool(line_break) and not any(map(str.isalpha, prefix))
    found, end = [], start
    match = REFERENCE.match(text, start)
    while match:
        found.append(from_match(match))
        end = match.end()
        if match[0].lower().startswith("prs") and (more := _BARE_NUMBERS.match(text, end)):
            found += [Reference(int(number)) for number in re.findall(NUMBER, more[0])]
            end = more.end()
        match = _reference_after(_SEPARATOR, text, end)
        if match is None and one_per_line:
            match = _reference_after(_NEXT_ITEM, text, end)
    return found, end


def _reference_after(separator: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    gap = separator.match(text, start)
    return REFERENCE.match(text, gap.end()) if gap else None


@dataclass(frozen=True)
class Targets:
    """The pull requests and commits of one repository."""

    prs: tuple[int, ...] = ()
    commits: tuple[str, ...] = ()

    @classmethod
    def in_repo(cls, references: Iterable[Reference], repo: str) -> "Targets":
        """Keep the references to `repo`, without duplicates or shorter forms of a hash."""
        ours = dict.fromkeys(one.target for one in references if belongs_to(one, repo))
        hashes = [target for target in ours if isinstance(target, str)]
        longest = {sha[:7]: sha for sha in sorted(hashes, key=len)}
        return cls(
            tuple(target for target in ours if isinstance(target, int)),
            tuple(sha for sha in hashes if not longest[sha[:7]][:-1].startswith(sha)),
        )

    def __len__(self) -> int:
        return len(self.prs) + len(self.commits)


def belongs_to(reference: Reference, repo: str) -> bool:
    """Whether a reference is to `repo`. `name#1` is, if `name` is the repository or its owner."""
    return reference.repo in ("", repo.lower(), *repo.lower().split("/"))
