"""Match the current findings against the base's, and keep the new ones."""

import os
import re
import subprocess
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelyard.ci.lint import cross_file
from wheelyard.ci.lint.protocol import Finding
from wheelyard.core.errors import LintError

# Line numbers, and measures such as "(16/15)": a function that was too long is not newly so.
_NUMBERS = re.compile(r"(?<=line )\d+|\d+(?=/\d+\))|(?<=rating is )\d+")
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Trees(NamedTuple):
    """The base's files and the current ones. Paths are relative to the two folders."""

    old_folder: Path
    new_folder: Path
    old_paths: Mapping[str, str]
    """By the current path, for each file that the base has."""
    new_modules: Mapping[str, str]
    """Each module's current name, by its name at the base."""


class _MatchKeys(NamedTuple):
    """Keys that can pair an old finding with a current one, strictest first. None never does."""

    unmoved: Hashable = None
    moved: Hashable = None
    edited: Hashable = None
    module_level: Hashable = None


class _DiffSide(NamedTuple):
    lines: Sequence[bytes]
    hunks: Sequence[range]


def drop_old(findings: Sequence[Finding], old: Sequence[Finding], trees: Trees) -> list[Finding]:
    """Return `findings` without those that match an `old` one. Each old one matches only once."""
    diff = cache(lambda path: _diff(trees, path))
    new_paths = {old_path: path for path, old_path in trees.old_paths.items()}
    module_names = {*trees.new_modules, *trees.new_modules.values()}

    def match_keys(finding: Finding, is_old: bool) -> _MatchKeys:
        if modules := cross_file.named_modules(finding):
            if is_old:
                modules = [trees.new_modules.get(module, module) for module in modules]
            identity = finding.symbol, tuple(sorted(modules))
            lengths = sorted(len(copy.lines) for copy in cross_file.duplicate_copies(finding))
            return _MatchKeys(unmoved=(identity, *lengths), moved=identity)
        path = new_paths.get(finding.path) if is_old else finding.path
        if path not in trees.old_paths:
            return _MatchKeys()
        # A word that spells a module's name may or may not mean the module, so it is left out.
        words = re.split(r"([\w.]+)", finding.message)
        message = _NUMBERS.sub("", "".join(word for word in words if word not in module_names))
        old_side, new_side = diff(path)
        side = old_side if is_old else new_side
        return _keys_in_file(finding, (path, finding.symbol, message), side)

    new_keys = dict(enumerate(match_keys(finding, is_old=False) for finding in findings))
    old_keys = dict(enumerate(match_keys(finding, is_old=True) for finding in old))
    for level in range(len(_MatchKeys._fields)):
        unmatched: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for index, keys in old_keys.items():
            unmatched[keys[level]].append(index)
        for index, keys in list(new_keys.items()):
            if keys[level] is not None and unmatched[keys[level]]:
                del new_keys[index], old_keys[unmatched[keys[level]].popleft()]
    return [findings[index] for index in new_keys]


def _keys_in_file(finding: Finding, identity: Hashable, side: _DiffSide) -> _MatchKeys:
    module_level = identity if finding.line == 1 and not finding.obj else None
    hunk = bisect_right(side.hunks, finding.line, key=lambda lines: lines.start) - 1
    lines_after_hunk = finding.line - side.hunks[hunk].stop
    if lines_after_hunk >= 0:
        return _MatchKeys(unmoved=(identity, hunk, lines_after_hunk), module_level=module_level)
    code = b"".join(b"".join(side.lines[finding.line - 1 : finding.line]).split())
    moved, edited = (identity, code), (identity, hunk, finding.obj)
    return _MatchKeys(moved=moved, edited=edited, module_level=module_level)


def _diff(trees: Trees, path: str) -> tuple[_DiffSide, _DiffSide]:
    """Return the old side and the new one. Each starts with an empty hunk before line 1."""
    old, new = trees.old_folder / trees.old_paths[path], trees.new_folder / path
    exact = "--no-ext-diff", "--no-textconv", "--no-color", "--text", "--inter-hunk-context=0"
    command = ["git", "diff", "--no-index", "-U0", "--ignore-all-space", *exact, "--"]
    git = subprocess.run([*command, old.resolve(), new.resolve()], capture_output=True, check=False)
    if git.returncode > 1:
        raise LintError(f"git cannot compare {path} with the base:\n{os.fsdecode(git.stderr)}")
    old_hunks, new_hunks = [range(0)], [range(0)]
    for old_start, old_count, new_start, new_count in _HUNK.findall(git.stdout):
        old_hunks.append(_line_range(old_start, old_count))
        new_hunks.append(_line_range(new_start, new_count))
    old_lines, new_lines = old.read_bytes().split(b"\n"), new.read_bytes().split(b"\n")
    return _DiffSide(old_lines, old_hunks), _DiffSide(new_lines, new_hunks)


def _line_range(start: bytes, count: bytes) -> range:
    first = int(start) + 1 if count == b"0" else int(start)  # git puts an empty range a line early.
    return range(first, first + int(count or 1))
