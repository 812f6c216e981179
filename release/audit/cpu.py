"""The `cpu` check: no binary may need more of the CPU than the wheel declares.

wheelyard's compilers record the features that each source file was compiled for. A file that needs
more is allowed if it is reached by run-time dispatch. That cannot be proved from the binary, so the
check asks whether the wheel looks at the CPU at all.
"""

import mmap
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wheelyard.core import cpus
from wheelyard.core.config import KEY
from wheelyard.core.platforms import Arch
from wheelyard.release.audit.problems import Problem, short_list, to_check
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf import policies
from wheelyard.release.elf.reader import Binary
from wheelyard.toolchains.cxx import runtime as cxx_runtime

_RECORD = re.compile(r"cpu (.+):((?: [\w.-]+)+)")
_USES_PYTHON = "uses Python.h: "
_CPUID = re.compile(rb"(?s)\xb8[\x01\x07]\0\0\0.{0,32}\x0f\xa2|\x89\xf8.{0,8}\x0f\xa2")
_IN_PYTHON = re.compile(rb"(?i)cpuinfo|cpu_?features|cpuid|getauxval|cpu_capability|archspec")


class _Need(NamedTuple):
    binary: Binary
    source: str
    """Empty if the linker's note, which the loader obeys, asks for the features."""
    features: set[str]


def check(wheel: DistFile, binaries: Sequence[Binary]) -> Check | None:
    declared, globs = cpus.parse(wheel.record.cpu or ""), wheel.record.cpu_dispatch
    in_python = cache(lambda: _python_reads_cpu(wheel.path))
    in_binaries = cache(lambda: any(map(_reads_cpu, binaries)))

    def is_dispatched(need: _Need) -> bool:
        if policies.names_any(globs, need.binary.name, need.source):
            return True
        # A module's own code runs at import, before any check in its binary.
        runs_first = not need.source or _USES_PYTHON + need.source in need.binary.comment_section
        has_variants = sum(one.is_extension == need.binary.is_extension for one in binaries) > 1
        if runs_first:
            return has_variants and in_python()
        return in_python() or in_binaries()

    problems, dispatched, refused = [], list[_Need](), list[_Need]()
    for need in (need for binary in binaries for need in _needs_of(binary)):
        if "native" in need.features:
            cause = f"was compiled for the build machine's CPU only ({need.source})"
            problems.append(
                Problem(need.binary.name, cause, "Remove -march=native or -mcpu=native")
            )
        elif cpus.lacking(need.features, declared):
            (dispatched if is_dispatched(need) else refused).append(need)
    problems += _undeclared(refused, declared)
    if not (problems or dispatched or declared):
        return None
    detail = str(declared or "any CPU")
    if dispatched:
        names = sorted({need.source or need.binary.name for need in dispatched})
        detail += f"; taken as reached by run-time dispatch: {short_list(names)}"
    return to_check("cpu", problems, Status.PASSED, detail)


def _needs_of(binary: Binary) -> Iterator[_Need]:
    if binary.extra_instruction_set:
        yield _Need(binary, "", cpus.features_of(binary.extra_instruction_set))
    for record in filter(None, map(_RECORD.fullmatch, sorted(binary.comment_section))):
        yield _Need(binary, record[1], set(record[2].split()))


def _undeclared(needs: Sequence[_Need], declared: cpus.Cpu | None) -> Iterator[Problem]:
    for binary in dict.fromkeys(need.binary for need in needs):
        own = [need for need in needs if need.binary is binary]
        features = (declared.features if declared else set()).union(*(n.features for n in own))
        cpu = cpus.oldest_with(Arch(str(binary.arch)), features)
        sources = [need.source for need in own if need.source]
        cause = f"needs {cpu}" + (f" ({short_list(sources)})" if sources else "")
        advice = (
            f'Compile it for {declared or "any CPU"}, or add cpu = "{cpu}" to [{KEY}]. If it runs '
            "only after a check of the CPU, list it in cpu-dispatch there"
        )
        yield Problem(binary.name, f"{cause}, and would crash on an older CPU", advice)


def _reads_cpu(binary: Binary) -> bool:
    if cxx_runtime.is_bundled(binary.name):
        return False
    if any(symbol.name == "getauxval" for symbol in binary.imports) and binary.arch != Arch.X86_64:
        return True
    with (
        binary.source.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image,
    ):
        # The CUDA runtime reads that file for other reasons.
        reads_file = not binary.has_gpu_code and image.find(b"/proc/cpuinfo") >= 0
        return reads_file or bool(_CPUID.search(image))


def _python_reads_cpu(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        sources = (name for name in archive.namelist() if name.endswith(".py"))
        return any(_IN_PYTHON.search(archive.read(name)) for name in sources)
