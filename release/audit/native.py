"""The `libraries` check of a native wheel: this machine has whatever the wheel does not."""

import ctypes
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import ZipFile

from wheelyard.core.config import KEY
from wheelyard.release.audit.problems import Problem, to_check
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf import loader, policies
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel.unpack import Unpacked

_MACH_O = b"\xcf\xfa\xed\xfe"
_LOAD_COMMAND_BYTES = 2**16


def check(wheel: DistFile, unpacked: Unpacked, linked: Sequence[Binary]) -> Check:
    problems = [*_elf_problems(wheel, linked), *_mach_o_problems(wheel, unpacked)]
    return to_check("libraries", problems, Status.PASSED)


def _elf_problems(wheel: DistFile, linked: Sequence[Binary]) -> Iterator[Problem]:
    elsewhere = (*wheel.record.external_libraries, *policies.NVIDIA_DRIVER, *policies.LIBPYTHON)
    in_wheel = {binary.file_name for binary in linked}
    for lookup in loader.load_all(linked):
        library, binary = lookup.library, lookup.binary
        if lookup.found or library in in_wheel or policies.matches(library, elsewhere):
            continue
        folders = (entry for entry in (*binary.rpaths, *lookup.root.rpaths) if entry[:1] == "/")
        if not any(Path(folder, library).exists() for folder in folders) and not _loads(library):
            cause = f"needs {library}, which is neither in the wheel nor on this machine's path"
            advice = f"Install it, or declare it in {KEY}.external-libraries"
            yield Problem(binary.name, cause, advice)


def _loads(library: str) -> bool:
    """Only the loader knows its whole search path. A sanitizer's runtime would abort here."""
    try:
        return policies.matches(library, ["lib*san.so*"]) or bool(ctypes.CDLL(library))
    except OSError:
        return False


def _mach_o_problems(wheel: DistFile, unpacked: Unpacked) -> Iterator[Problem]:
    """Repair handles only ELF. Bazel names its _solib folders only if a binary needs them."""
    with ZipFile(wheel.path) as archive:
        for file in (one for one in unpacked.files if one.magic.startswith(_MACH_O)):
            with archive.open(file.name) as member:
                if b"/_solib_" in member.read(_LOAD_COMMAND_BYTES):
                    cause = "needs a shared library from Bazel, which is not bundled on macOS"
                    yield Problem(file.name, cause, "Link it statically there, with a select()")
