"""The `abi3` check: a wheel tagged abi3 must use only the stable ABI of its oldest Python."""

import re
from collections.abc import Iterable, Iterator, Sequence

from packaging.tags import Tag

from wheelyard.release.audit.problems import Problem, short_list, to_check
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf.reader import Binary

_PYTHON_SYMBOL = re.compile(r"_?Py[A-Z_]")
_VERSIONED_SUFFIX = re.compile(r"\.cpython-[\w-]+\.so$")


def check(binaries: Sequence[Binary], tags: Iterable[Tag]) -> Check | None:
    stable = [tag for tag in tags if tag.abi in ("abi3", "abi3t")]
    found = [re.fullmatch(r"cp3([0-9]{1,3})", tag.interpreter) for tag in stable]
    if not found:
        return None
    if not binaries:
        return Check("abi3", Status.NOT_RUN, "it has no ELF binary")
    minor = min(int(match[1]) if match else 2 for match in found)  # The stable ABI began in 3.2.
    return to_check("abi3", _problems(binaries, minor), Status.PASSED, f"3.{minor}")


def _problems(binaries: Sequence[Binary], minor: int) -> Iterator[Problem]:
    from abi3info import DATAS, FUNCTIONS

    added_in = {symbol.name: entry.added.minor for symbol, entry in (FUNCTIONS | DATAS).items()}
    own = {name for binary in binaries for name in binary.python_exports}
    recompile = f"Compile it with -DPy_LIMITED_API=0x03{minor:02X}0000"
    for binary in (binary for binary in binaries if not binary.is_program):
        used = sorted({one.name for one in binary.imports if _PYTHON_SYMBOL.match(one.name)} - own)
        if unstable := [name for name in used if name not in added_in]:
            cause = f"uses {short_list(unstable)}, which the stable ABI (abi3) does not have"
            yield Problem(binary.name, cause, f"{recompile}, or build a wheel for each Python")
        if new := [name for name in used if added_in.get(name, 0) > minor]:
            newest = max(added_in[name] for name in new)
            cause = f"uses {short_list(new)}, which the stable ABI (abi3) lacks in Python 3.{minor}"
            yield Problem(binary.name, cause, f"{recompile}, or tag the wheel cp3{newest}-abi3")
        if binary.is_extension and _VERSIONED_SUFFIX.search(binary.name):
            cause = "has a name that only one version of Python imports"
            yield Problem(binary.name, cause, "End its name in .abi3.so")
