"""The `instrumented` check, which only ever fails: no such wheel can be published."""

from collections.abc import Iterable, Sequence

from wheelyard.core import instruments
from wheelyard.release.audit.problems import Problem, to_check
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf.reader import Binary

_OF_SANITIZERS = ("__asan_init", "__hwasan_init", "__msan_init", "__tsan_init", "__ubsan_handle_")
_ADVICE = "Build it again, without a sanitizer or coverage"


def check(members: Iterable[str], binaries: Sequence[Binary]) -> Check | None:
    marked = [name for name in members if name.endswith(f".dist-info/{instruments.MARKER}")]
    calling = [
        binary.name
        for binary in binaries
        if any(one.name.startswith(_OF_SANITIZERS) for one in binary.imports)
    ]
    problems = [
        Problem(name, "is from an instrumented build", _ADVICE) for name in calling or marked
    ]
    return to_check("instrumented", problems, Status.PASSED, "") if problems else None
