"""The `cuda` check: a wheel must contain GPU code for each configured architecture."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wheelyard.core import gpus, process
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import Cuda
from wheelyard.core.errors import CheckError
from wheelyard.release.audit.problems import Problem, to_check
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf import policies
from wheelyard.release.elf.reader import Binary

_PTX = "PTX for "
_FOR_ONE_GPU = re.compile(r"(?i)sm_?\d\d|turing|ampere|hopper|blackwell")
_ENTRY = re.compile(r"Fatbin (elf|ptx) code:\s+=+\s+arch = (sm_\w+)")


class CudaOptions(NamedTuple):
    """The config that names the architectures, and the program that lists GPU code."""

    cuda: Cuda
    cuobjdump: Path
    optional: Sequence[str] = ()
    """Globs of the binaries that need not run on every GPU."""


def check(binaries: Sequence[Binary], options: CudaOptions | None) -> Check | None:
    with_gpu_code = [binary for binary in binaries if binary.has_gpu_code]
    if options is None:
        reason = "no config names the architectures"
        return Check("cuda", Status.NOT_RUN, reason) if with_gpu_code else None
    code = {binary.name: _code_in(binary, options.cuobjdump) for binary in with_gpu_code}
    found = set[str]().union(*code.values())
    archs = [f"sm_{capability}" for capability in options.cuda.capabilities]
    ptx = options.cuda.ptx_capability
    wanted = [*archs, *([f"{_PTX}sm_{ptx}"] if ptx else [])]
    if missing := [one for one in wanted if one not in found]:
        has = ", ".join(sorted(found)) or "no GPU code"
        return Check("cuda", Status.FAILED, f"it lacks {', '.join(missing)}; it has {has}")
    problems = []
    for name, own in code.items():
        if _FOR_ONE_GPU.search(name) or policies.names_any(options.optional, name):
            continue
        oldest_ptx = min(
            (one for one in own if re.fullmatch(rf"{_PTX}sm_\d+", one)), key=gpus.number, default=""
        )
        cubins = [one for one in own if not one.startswith(_PTX)]
        advice = f"Compile it for that too. If it is optional, list it in {KEY}.try.skip-libraries"
        if lacking := [one for one in archs if not gpus.runs_on(one, cubins, oldest_ptx)]:
            problems.append(Problem(name, f"has no code that runs on {', '.join(lacking)}", advice))
        elif ptx and not oldest_ptx:
            problems.append(Problem(name, "has no PTX for later GPUs", advice, is_warning=True))
    return to_check("cuda", problems, Status.PASSED, ", ".join(wanted))


def _code_in(binary: Binary, cuobjdump: Path) -> set[str]:
    # --list-elf would show the code for sm_100f as sm_100.
    command: process.Command = [cuobjdump, binary.source]
    listing = process.output_of(command, CheckError, f"cuobjdump cannot read {binary.name}")
    entries = _ENTRY.findall(listing.decode())
    return {arch if kind == "elf" else _PTX + arch for kind, arch in entries}
