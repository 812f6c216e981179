"""The `torch-abi` check: a wheel for torch's stable ABI may use only its C functions."""

import re
from collections.abc import Sequence

from wheelyard.release.audit.problems import Problem, short_list, to_check
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf.reader import Binary

_UNSTABLE = re.compile(r"_Z(T[A-Z]|G[VR])?Z?N?[KORV]*(2at|3c10|5torch|6caffe2)")


def check(binaries: Sequence[Binary], oldest: str) -> Check | None:
    """TORCH_TARGET_VERSION keeps the headers from offering a C function of a later version."""
    if not oldest:
        return None
    problems = []
    for binary in binaries:
        if used := sorted(one.name for one in binary.imports if _UNSTABLE.match(one.name)):
            cause = f"uses {short_list(used)}, which torch's stable ABI does not have"
            advice = "Include only torch/csrc/stable and torch/headeronly, or remove stable-abi"
            problems.append(Problem(binary.name, cause, advice))
    return to_check("torch-abi", problems, Status.PASSED, oldest)
