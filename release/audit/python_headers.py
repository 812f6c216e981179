"""Compares the Python headers that a binary was compiled against with its wheel's tag.

wheelyard's compiler records them in each object, through `toolchains/starlark/assert.h`.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from packaging.tags import Tag

from wheelyard.release.audit.faults import Fault, check_of, short_list
from wheelyard.release.elf.reader import Binary
from wheelyard.release.record import Check, Status

_NAME = "python-headers"
_COMMENT = re.compile(r"Python\.h (\d{1,2})\.(\d{1,3})\S* (full|limited|free-threaded)")
_CURE = (
    "Take Python.h from //wheelyard:python_headers or "
    "@rules_python//python/cc:current_py_cc_headers, not from one Python's folder or repository"
)


class _Headers(NamedTuple):
    version: tuple[int, int]
    api: str

    def __str__(self) -> str:
        return f"Python {self.version[0]}.{self.version[1]} ({self.api} API)"

    def suit(self, tag: Tag) -> bool:
        """The limited API of older headers works on every later Python that has a GIL."""
        oldest = re.fullmatch(r"cp(\d)(\d{1,3})", tag.interpreter)
        if oldest is None:
            return self.api == "limited"
        version, is_free_threaded = (int(oldest[1]), int(oldest[2])), tag.abi.endswith("t")
        if self.api == "limited":
            return self.version <= version and not is_free_threaded
        is_same = self.version == version and is_free_threaded == (self.api == "free-threaded")
        return is_same and tag.abi != "abi3"


def check(binaries: Sequence[Binary], tags: Collection[Tag]) -> Check | None:
    """None for a wheel without Python's C API. A program that embeds Python brings its own."""
    libraries = {one: _headers_of(one) for one in binaries if not one.is_program}
    unknown = [one.name for one, headers in libraries.items() if one.is_extension and not headers]
    known = sorted({one for headers in libraries.values() for one in headers})
    faults = _faults(libraries, tags)
    if unknown:
        detail = f"wheelyard's compiler did not record them in {short_list(unknown)}"
        return check_of(_NAME, faults, Status.NOT_RUN, detail)
    return check_of(_NAME, faults, Status.PASSED, ", ".join(map(str, known))) if known else None


def _headers_of(binary: Binary) -> list[_Headers]:
    found = filter(None, map(_COMMENT.fullmatch, binary.comments))
    return sorted({_Headers((int(one[1]), int(one[2])), one[3]) for one in found})


def _faults(libraries: dict[Binary, list[_Headers]], tags: Collection[Tag]) -> Iterator[Fault]:
    for binary, all_headers in libraries.items():
        for headers in all_headers:
            if wrong := sorted(
                f"{tag.interpreter}-{tag.abi}" for tag in tags if not headers.suit(tag)
            ):
                cause = (
                    f"was compiled against the headers of {headers}, and the tag says {wrong[0]}"
                )
                yield Fault(binary.name, cause, _CURE)
