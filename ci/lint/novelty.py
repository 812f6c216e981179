"""Tells the findings that are new from those that the base had too."""

import os
import re
import subprocess
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelyard.ci.lint import spans
from wheelyard.ci.lint.protocol import Finding
from wheelyard.core.errors import LintError

# Line numbers, and measures such as "(16/15)": a function that was too long is not newly so.
_NUMBERS = re.compile(r"(?<=line )\d+|\d+(?=/\d+\))|(?<=rating is )\d+")
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Versions:
    """Paths are relative to the two folders."""

    earlier_folder: Path
    folder: Path
    earlier_paths: Mapping[str, str]
    """By today's path, for each file that the base has."""
    renamed_modules: Mapping[str, str]
    """By the earlier name."""


class _Marks(NamedTuple):
    """Ways to know a finding again, the surest first. None matches nothing."""

    unmoved: Hashable
    moved: Hashable
    edited: Hashable
    about_the_module: Hashable


class _Side(NamedTuple):
    lines: Sequence[bytes]
    hunks: Sequence[range]

    def place(self, line: int) -> tuple[int, int | None]:
        """The last hunk that starts by this line, and how far past its end the line is."""
        number = bisect_right(self.hunks, line, key=lambda hunk: hunk.start) - 1
        past = line - self.hunks[number].stop
        return number, past if past >= 0 else None


def new_findings(
    findings: Sequence[Finding], earlier: Sequence[Finding], versions: Versions
) -> list[Finding]:
    """Each earlier finding excuses one of today's at most."""
    sides = cache(lambda path: _compare(versions, path))
    paths_today = {old: new for new, old in versions.earlier_paths.items()}

    either_name = {*versions.renamed_modules, *versions.renamed_modules.values()}

    def renamed(module: str) -> str:
        return versions.renamed_modules.get(module, module)

    def gist(message: str) -> str:
        """A word that spells a renamed module may or may not mean it."""
        nameless = re.sub(r"[\w.]+", lambda word: word[0] * (word[0] not in either_name), message)
        return _NUMBERS.sub("", nameless)

    def marks(
        finding: Finding, path: str | None, side: int, rename: Callable[[str], str]
    ) -> _Marks:
        if modules := spans.modules_in(finding):
            what = finding.symbol, tuple(sorted(map(rename, modules)))
            lengths = sorted(len(copy.lines) for copy in spans.copies_in(finding))
            return _Marks((what, *lengths), what, None, None)
        if path not in versions.earlier_paths:
            return _Marks(None, None, None, None)
        about = path, finding.symbol, gist(finding.message)
        return _marks_in_file(finding, about, sides(path)[side])

    left = {number: marks(found, found.path, 1, str) for number, found in enumerate(findings)}
    excuses = [marks(found, paths_today.get(found.path), 0, renamed) for found in earlier]
    for way in range(len(_Marks._fields)):
        unused = Counter(excuse[way] for excuse in excuses if excuse[way] is not None)
        used: Counter[Hashable] = Counter()
        for number, mark in list(left.items()):
            if unused[mark[way]] > used[mark[way]]:
                used[mark[way]] += 1
                del left[number]
        excuses = _without(excuses, way, used)
    return [findings[number] for number in left]


def _without(excuses: Sequence[_Marks], way: int, used: Counter[Hashable]) -> list[_Marks]:
    kept = []
    for excuse in excuses:
        used[excuse[way]] -= 1
        if used[excuse[way]] < 0:
            kept.append(excuse)
    return kept


def _marks_in_file(finding: Finding, about: Hashable, side: _Side) -> _Marks:
    hunk, past = side.place(finding.line)
    text = b"".join(b"".join(side.lines[finding.line - 1 : finding.line]).split())
    return _Marks(
        unmoved=None if past is None else (about, hunk, past),
        moved=(about, text) if past is None else None,
        edited=(about, hunk, finding.obj) if past is None else None,
        about_the_module=about if finding.line == 1 and not finding.obj else None,
    )


def _compare(versions: Versions, path: str) -> tuple[_Side, _Side]:
    files = versions.earlier_folder / versions.earlier_paths[path], versions.folder / path
    exact = "--no-ext-diff", "--no-textconv", "--no-color", "--text", "--inter-hunk-context=0"
    command = ["git", "diff", "--no-index", "-U0", "--ignore-all-space", *exact, "--"]
    done = subprocess.run(
        [*command, *(file.resolve() for file in files)], capture_output=True, check=False
    )
    if done.returncode > 1:
        raise LintError(f"git cannot compare {path} with the base:\n{os.fsdecode(done.stderr)}")
    hunks = _HUNK.findall(done.stdout)
    earlier, today = (
        _Side(file.read_bytes().split(b"\n"), [range(0), *(_lines(*h[n : n + 2]) for h in hunks)])
        for n, file in zip((0, 2), files, strict=True)
    )
    return earlier, today


def _lines(start: bytes, count: bytes) -> range:
    first = int(start) + (count == b"0")  # An empty range is named by the line before it.
    return range(first, first + int(count or 1))
