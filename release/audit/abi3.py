"""Finds what ties an abi3 wheel to one version of Python."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from packaging.tags import Tag

from wheelyard.release.audit.faults import Fault, short_list
from wheelyard.release.elf.reader import Binary

_OF_PYTHON = re.compile(r"_?Py[A-Z_]")
_FOR_ONE_PYTHON = re.compile(r"\.cpython-[\w-]+\.so$")


def oldest_minor(tags: Iterable[Tag]) -> int | None:
    """None unless the wheel is tagged abi3."""
    found = [re.fullmatch(r"cp3([0-9]{1,3})", tag.interpreter) for tag in tags if tag.abi == "abi3"]
    return min((int(one[1]) if one else 2 for one in found), default=None)


def of_binaries(binaries: Sequence[Binary], minor: int) -> Iterator[Fault]:
    added = _minor_that_added()
    own = {name for binary in binaries for name in binary.python_exports}
    limit = f"Compile it with -DPy_LIMITED_API=0x03{minor:02X}0000"
    for binary in (binary for binary in binaries if not binary.is_program):
        used = sorted({one.name for one in binary.imports if _OF_PYTHON.match(one.name)} - own)
        if unstable := [name for name in used if name not in added]:
            cause = f"uses {short_list(unstable)}, which the stable ABI (abi3) does not have"
            yield Fault(binary.name, cause, f"{limit}, or build a wheel for each Python")
        if later := [name for name in used if added.get(name, 0) > minor]:
            newest = max(added[name] for name in later)
            cause = (
                f"uses {short_list(later)}, which the stable ABI (abi3) lacks in Python 3.{minor}"
            )
            yield Fault(binary.name, cause, f"{limit}, or tag the wheel cp3{newest}-abi3")
        if binary.is_extension and _FOR_ONE_PYTHON.search(binary.name):
            cause = "has a name that only one version of Python imports"
            yield Fault(binary.name, cause, "End its name in .abi3.so")


@cache
def _minor_that_added() -> dict[str, int]:
    import abi3info

    symbols = abi3info.FUNCTIONS | abi3info.DATAS
    return {symbol.name: described.added.minor for symbol, described in symbols.items()}
