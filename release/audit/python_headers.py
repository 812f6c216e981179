"""The `python-headers` check: a library must be compiled for the Python in the wheel's tag.

wheelyard's compiler records the headers in each object, through its own `assert.h`. A project's
own compiler does it through macros, and gives the values of Py_LIMITED_API and Py_GIL_DISABLED.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from packaging.tags import Tag

from wheelyard.release.audit.problems import Problem, short_list, to_check
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf.reader import Binary

_NAME = "python-headers"
_COMMENT = re.compile(
    r"Python\.h (\d{1,2})\.(\d{1,3})\S* (full|limited|free-threaded|abi3t|\S+:\S+)"
)
_ADVICE = (
    "Take Python.h from //wheelyard:python_headers or "
    "@rules_python//python/cc:current_py_cc_headers, not from one Python's folder or repository"
)


class _Headers(NamedTuple):
    version: tuple[int, int]
    api: str

    def __str__(self) -> str:
        return f"Python {self.version[0]}.{self.version[1]} ({self.api} API)"

    def match(self, tag: Tag) -> bool:
        """The limited API of older headers works on every later Python that has a GIL."""
        oldest = re.fullmatch(r"cp(\d)(\d{1,3})", tag.interpreter)
        if oldest is None:
            return self.api in ("limited", "abi3t")
        version, is_free_threaded = (int(oldest[1]), int(oldest[2])), tag.abi.endswith("t")
        if self.api == "abi3t":
            return self.version <= version
        if self.api == "limited":
            return self.version <= version and not is_free_threaded
        is_same = self.version == version and is_free_threaded == (self.api == "free-threaded")
        return is_same and not tag.abi.startswith("abi3")


def _api(recorded: str) -> str:
    if ":" not in recorded:
        return recorded
    # A macro that is not defined stands as its name.
    is_limited, is_free_threaded = (not one.startswith("Py_") for one in recorded.split(":", 1))
    if is_free_threaded:
        return "abi3t" if is_limited else "free-threaded"
    return "limited" if is_limited else "full"


def check(binaries: Sequence[Binary], tags: Collection[Tag]) -> Check | None:
    """Return None if no library uses Python's C API. A program that embeds Python has its own."""
    problems, unrecorded, seen = [], [], set()
    for binary in (binary for binary in binaries if not binary.is_program):
        comments = filter(None, map(_COMMENT.fullmatch, binary.comment_section))
        recorded = {_Headers((int(one[1]), int(one[2])), _api(one[3])) for one in comments}
        seen |= recorded
        if binary.is_extension and not recorded:
            unrecorded.append(binary.name)
        for headers in sorted(recorded):
            if wrong := [f"{tag.interpreter}-{tag.abi}" for tag in tags if not headers.match(tag)]:
                cause = f"was compiled against the headers of {headers}, and the tag says"
                problems.append(Problem(binary.name, f"{cause} {min(wrong)}", _ADVICE))
    if unrecorded:
        detail = f"the compiler did not record them in {short_list(unrecorded)}"
        return to_check(_NAME, problems, Status.NOT_RUN, detail)
    detail = ", ".join(map(str, sorted(seen)))
    return to_check(_NAME, problems, Status.PASSED, detail) if seen else None
