"""The `cuda` check: a wheel must contain GPU code for each configured architecture."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wheelyard.core import process
from wheelyard.core.config_tables import Cuda
from wheelyard.core.errors import CheckError
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf.reader import Binary


class CudaOptions(NamedTuple):
    """The config that names the architectures, and the program that lists GPU code."""

    cuda: Cuda
    cuobjdump: Path


def check(binaries: Sequence[Binary], options: CudaOptions | None) -> Check | None:
    with_gpu_code = [binary for binary in binaries if binary.has_gpu_code]
    if options is None:
        reason = "no config names the architectures"
        return Check("cuda", Status.NOT_RUN, reason) if with_gpu_code else None
    found = set()
    for binary in with_gpu_code:
        command: process.Command = [options.cuobjdump, "--list-elf", "--list-ptx", binary.source]
        listing = process.output_of(command, CheckError, f"cuobjdump cannot read {binary.name}")
        for arch, kind in re.findall(r"\.(sm_\w+)\.(cubin|ptx)$", listing.decode(), re.MULTILINE):
            found.add(arch if kind == "cubin" else f"PTX for {arch}")
    wanted = [f"sm_{capability}" for capability in options.cuda.capabilities]
    wanted.append(f"PTX for sm_{options.cuda.ptx_capability}")
    if missing := [code for code in wanted if code not in found]:
        has = ", ".join(sorted(found)) or "no GPU code"
        return Check("cuda", Status.FAILED, f"it lacks {', '.join(missing)}; it has {has}")
    return Check("cuda", Status.PASSED, ", ".join(wanted))
