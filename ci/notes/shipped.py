"""Check with git's diffs that a change has left nothing in a release. Messages can be wrong."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from wheelyard.core import git

_Line = tuple[bytes, bytes]  # A file's header, and a line that was added to it or removed.
_DIFF = ("--unified=0", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_LOG = ("log", "--diff-merges=first-parent", "--no-show-signature", "--root", "--format=%x00%H")
_OF_WHOLE_FILE = (b"new file mode", b"deleted file mode", b"Binary files")
_MAX_PATHS = 1000  # They go on the command line.


def among(undone: Collection[str], listed: Collection[str], previous: str, commit: str) -> set[str]:
    """The `undone` commits with a line that the release changes, and no `listed` commit does."""
    if not undone:
        return set()
    top = Path(git.output(Path.cwd(), "rev-parse", "--show-toplevel"))
    named = git.fields(top, *_LOG, "--no-walk", "--no-renames", "--name-only", "-z", *undone, "--")
    names = sorted({name.lstrip("\n") for name in named} - {"", *undone})[:_MAX_PATHS]
    paths = ["--", *(f":(literal){name}" for name in names)]
    start = previous or git.output(top, "hash-object", "-t", "tree", "--stdin")
    left = set(_lines(git.output_bytes(top, "diff", *_DIFF, start, commit, *paths)))
    for _, lines in _patches(top, listed, paths):
        left -= lines
    return {sha for sha, lines in _patches(top, undone, paths) if lines & left}


def _patches(
    top: Path, commits: Collection[str], paths: Sequence[str]
) -> Iterator[tuple[str, set[_Line]]]:
    if not commits:  # git would take HEAD.
        return
    words = *_LOG, "--no-walk", "--full-history", "--patch", *_DIFF, "--stdin", *paths
    output = git.output_bytes(top, *words, stdin="\n".join(commits).encode() + b"\n")
    for patch in itertools.islice((b"\n" + output).split(b"\n\0"), 1, None):
        sha, _, diff = patch.partition(b"\n")
        yield sha.decode(), set(_lines(diff))


def _lines(diff: bytes) -> Iterator[_Line]:
    """A line of only punctuation, such as a brace, is left out, as diffs align those freely."""
    header, in_hunk = b"", False
    for line in diff.split(b"\n"):
        if line.startswith(b"diff --git "):
            header, in_hunk = line, False
        elif line.startswith(b"@@"):
            in_hunk = True
        elif line.startswith(_OF_WHOLE_FILE) or (in_hunk and line[:1] in b"+-" and _has_word(line)):
            yield header, line


def _has_word(line: bytes) -> bool:
    return any(map(str.isalnum, line.decode(errors="replace")))
