"""Find tracked paths that would collide in a checkout on macOS or Windows."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from wheelyard.core import git, process
from wheelyard.core.errors import UsageError
from wheelyard.release.dist.record import Check, Status

NAME = "names"


def check(folder: Path) -> Check:
    if not git.is_repository(folder):
        return Check(NAME, Status.NOT_RUN, "the project is not in a git repository")
    top = git.output(folder, "rev-parse", "--show-toplevel")
    listing = process.output_of(["git", "ls-files", "-z"], UsageError, "git failed", cwd=Path(top))
    tracked = [os.fsdecode(name) for name in listing.split(b"\0") if name]
    if groups := case_conflicts(tracked):
        lines = [f"{' and '.join(group)} differ only in case" for group in groups]
        return Check(NAME, Status.FAILED, "\n".join([*lines, "Rename one with `git mv`."]))
    return Check(NAME, Status.PASSED, f"{len(tracked)} tracked files")


def case_conflicts(paths: Iterable[str]) -> list[list[str]]:
    """Group paths that differ only in case. Files in conflicting folders are not listed."""
    spellings: dict[tuple[PurePosixPath, str], set[str]] = defaultdict(set)
    for path in map(PurePosixPath, paths):
        for one in (path, *path.parents):
            spellings[one.parent, unicodedata.normalize("NFC", one.name).lower()].add(str(one))
    return sorted(sorted(group) for group in spellings.values() if len(group) > 1)
