"""Find a version's section in the project's own changelog."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from wheelyard.core import git

_FILE = re.compile(
    r"(?i)(change-?log|changes|history|news|release([-_]?notes)?|releases)(\.(md|rst|txt))?"
)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_UNDERLINE = re.compile(r"([=~^*+-])\1{2,}\s*")
_FENCE = re.compile(r" {0,3}(```|~~~)")
_VERSION = re.compile(
    r"(?i)(?<![\w.])v?\d+(?:\.\d+)+(?:[-.]?(?:alpha|beta|a|b|rc|post|dev)[-.]?\d*)*\b"
)


def section(folders: Sequence[Path], commit: str, version: Version) -> str:
    """As the release's commit has it, from the first of `folders` that has one."""
    for folder in folders:
        for name in filter(
            _FILE.fullmatch, git.fields(folder, "ls-tree", "-z", "--name-only", commit)
        ):
            text = git.output_bytes(folder, "show", f"{commit}:./{name}")
            if found := section_in(text.decode("utf-8-sig", errors="replace"), version):
                return found
    return ""


def section_in(text: str, version: Version) -> str:
    lines = text.splitlines()
    headings = list(_headings(lines))
    for number, (_, start, level, title) in enumerate(headings):
        if _names(title, version):
            later = (top for top, _, depth, _ in headings[number + 1 :] if depth <= level)
            return "\n".join(lines[start : next(later, None)]).strip("\n").rstrip()
    return ""


def _headings(lines: Sequence[str]) -> Iterator[tuple[int, int, int, str]]:
    """Each one's first line, the line after it, its level and its text."""
    in_code, underlines = False, list[str]()
    for at, line in enumerate(lines):
        above = lines[at - 1].strip() if at else ""
        if not in_code and _UNDERLINE.fullmatch(line) and above and not _HEADING.match(above):
            underlines += [line[0]] * (line[0] not in underlines)
            has_overline = at > 1 and lines[at - 2] == line
            yield at - 1 - has_overline, at + 1, underlines.index(line[0]) + 1, above
        elif _FENCE.match(line):
            in_code = not in_code
        elif not in_code and (found := _HEADING.match(line)):
            yield at, at + 1, len(found[1]), found[2]


def _names(title: str, version: Version) -> bool:
    """Only its first version counts, as a link may compare it with the one before."""
    with suppress(InvalidVersion):
        return bool((found := _VERSION.search(title)) and Version(found[0]) == version)
    return False
