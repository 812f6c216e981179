"""Describe a list of packed files as a few entries of `files`, and patterns for `exclude`."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from wheelyard.ci.init.sources import Sources

# A Python package that is also a Bazel package has these files beside its modules.
USUAL_EXCLUDES = (
    *("BUILD", "BUILD.bazel", "*.bzl", "*.c", "*.cc", "*.cpp", "*.cxx", "*.cu", "*.cuh", "*.h"),
    *("*.hpp", "tests/", "test/", "*_test.py", "test_*.py", "conftest.py"),
)
_ONLY_IF_ASKED = ("BUILD", "BUILD.bazel", "*.c", "*.cc", "*.cpp", "*.cxx", "*.cu")
Places = Mapping[PurePosixPath, PurePosixPath]
"""By path in the wheel, the source."""


def entries(members: Places, sources: Sources) -> dict[PurePosixPath, PurePosixPath]:
    """A folder is one entry if its files come from one, so that a new file is packed too."""
    found: dict[PurePosixPath, PurePosixPath] = {}
    for place, source in sorted(members.items()):
        if any(one in found for one in place.parents):
            continue
        for folder in reversed(place.parents[:-1]):
            depth = len(place.relative_to(folder).parts)
            origin = source.parents[depth - 1] if depth <= len(source.parts) else sources.folder
            inside = ((one, own) for one, own in members.items() if folder in one.parents)
            is_copy = all(own == origin / one.relative_to(folder) for one, own in inside)
            if origin != sources.folder and is_copy:
                found[folder] = origin
                break
        else:
            found[place] = source
    return found


def excludes(members: Places, folders: Places, sources: Sources) -> list[str]:
    present = {
        place / path.relative_to(origin)
        for place, origin in folders.items()
        for path in sources.below(origin)
    }
    unwanted, patterns = present - members.keys(), []
    for pattern in USUAL_EXCLUDES:
        matching = matches(pattern, unwanted)
        if matching and not matches(pattern, [*members, *members.values()]):
            patterns.append(pattern)
            unwanted -= set(matching)
    used = {folder for place in members for folder in place.parents}
    for path in sorted(unwanted):
        outermost = next(one for one in (*reversed(path.parents), path) if one not in used)
        patterns.append("/" + re.sub(r"[][*?\\]", r"\\\g<0>", str(outermost)))
    asked = [f"!{pattern}" for pattern in _ONLY_IF_ASKED if matches(pattern, members)]
    return list(dict.fromkeys([*asked, *patterns]))


def matches(pattern: str, paths: Iterable[PurePosixPath]) -> list[PurePosixPath]:
    return list(filter(GitIgnoreSpec.from_lines([pattern]).match_file, paths))
