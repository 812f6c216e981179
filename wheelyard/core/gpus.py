"""Which GPUs run a binary's code."""

import re
from collections.abc import Iterable


def number(arch: str) -> int:
    """90 for "sm_90a"."""
    return sum(map(int, re.findall(r"[0-9]{1,9}", arch)))


def runs_on(gpu: str, cubins: Iterable[str], ptx: str) -> bool:
    """A cubin also runs on later GPUs of its major version, and PTX on all later ones."""
    wanted = number(gpu)
    return bool(ptx and number(ptx) <= wanted) or any(
        number(one) == wanted if one.endswith("a") else wanted // 10 * 10 <= number(one) <= wanted
        for one in cubins
    )
