"""Finds where a wheel's binaries break the promise of its platform tags."""

import re
from collections.abc import Collection, Iterator, Sequence

from packaging.version import Version

from wheelyard.core.platforms import Arch
from wheelyard.release.audit.faults import Fault, short_list
from wheelyard.release.elf import policies, reader
from wheelyard.release.elf.policies import Promise
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel.unpack import File, Unpacked

_WITHOUT_GLIBC = ("android", "emscripten", "ios", "macosx", "musllinux", "pyodide", "win")
_MACH_O_OR_PE = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")
_GLIBC_VERSION = re.compile(r"GLIBC_([0-9]{1,4}(?:\.[0-9]{1,4})+)")
_RETAG = "Give the wheel the tag of the platform that it was built for"


def promise_of(platforms: Collection[str]) -> Promise | None:
    """The oldest of the tags. None unless all that admit glibc are manylinux, for one processor."""
    promises = [Promise.of(name) for name in platforms if not name.startswith(_WITHOUT_GLIBC)]
    archs = {promise and promise.arch for promise in promises}
    return min(filter(None, promises), default=None) if len(archs) == 1 else None


def glibc_needed(binaries: Sequence[Binary]) -> str | None:
    names = {name for one in binaries for group in one.versions.values() for name in group}
    versions = [Version(found[1]) for name in names if (found := _GLIBC_VERSION.fullmatch(name))]
    return str(max(versions)) if versions else None


def of_tags(platforms: Collection[str], unpacked: Unpacked) -> Iterator[Fault]:
    """What shows with no look at symbols."""
    compiled = [binary for binary in unpacked.binaries if binary.arch]
    if all(name.startswith(_WITHOUT_GLIBC) for name in platforms):
        yield from _of_other_systems(platforms, compiled)
        return
    loadable = {binary.name for binary in unpacked.binaries if binary.is_loadable}
    for file in unpacked.files:
        if "any" in platforms and file.start.startswith(_MACH_O_OR_PE):
            yield from _of_foreign_code(file)
        elif file.name.endswith(".so") and file.name not in loadable:
            yield _no_library(file)
    if promise := promise_of(platforms):
        yield from _of_archs({promise.arch}, compiled)
        return
    cause = (
        f"is compiled code in a wheel tagged {'.'.join(sorted(platforms))}, "
        "but its tag must be manylinux, for one processor"
    )
    yield from (Fault(binary.name, cause, _RETAG) for binary in compiled)


def _of_foreign_code(file: File) -> Iterator[Fault]:
    """Pure wheels do carry launchers and optional libraries for macOS and Windows."""
    is_module = file.name.endswith((".so", ".pyd"))
    if is_module or file.name.endswith((".dll", ".dylib")):
        cause = "is compiled code for macOS or Windows in a wheel tagged any"
        yield Fault(file.name, cause, _RETAG, is_warning=not is_module)


def _no_library(file: File) -> Fault:
    """A `libNAME.so` that is text is a linker script, or what is left of a link."""
    is_text = bool(re.fullmatch(rb"[\s -~]+", file.start)) and file.start != b"!<arch>\n"
    for_linker = is_text and file.name.rpartition("/")[2].startswith("lib")
    cure = "Make it a cc_binary with linkshared = True"
    return Fault(file.name, "is not a shared library", cure, is_warning=for_linker)


def _of_other_systems(platforms: Collection[str], compiled: Sequence[Binary]) -> Iterator[Fault]:
    tags = ".".join(sorted(platforms))
    of_musl = {name.split("_", 3)[-1] for name in platforms if name.startswith("musllinux")}
    if of_musl:
        yield from _of_archs(of_musl, compiled)
    for binary in compiled:
        if binary.is_extension and "libc.so.6" in binary.needed:
            yield Fault(binary.name, f"needs glibc, which {tags} does not have", _RETAG)


def _of_archs(archs: Collection[str], compiled: Sequence[Binary]) -> Iterator[Fault]:
    has_own = any(binary.arch in archs for binary in compiled)
    for binary in compiled:
        if binary.arch not in archs:
            # Debuggers and profilers bring a 32-bit helper beside their own code.
            is_helper = has_own and not binary.is_extension and binary.arch not in list(Arch)
            cause = f"is for {binary.arch}, not {' or '.join(sorted(archs))}"
            cure = "Compile it for the wheel's architecture, or correct the tag"
            yield Fault(binary.name, cause, cure, is_helper)


def of_binary(binary: Binary, promise: Promise) -> Iterator[Fault]:
    yield from _of_versions(binary, promise)
    withheld = promise.policy.blacklist if promise.policy else {}
    for library in (library for library in binary.needed if library in withheld):
        if used := sorted({one.name for one in binary.imports} & withheld[library]):
            cause = f"uses {short_list(used)}, which not every {library} of {promise} has"
            yield Fault(binary.name, cause, "Do without, or link that code statically")
    if binary.instruction_set:
        cause = f"needs {binary.instruction_set} instructions, and its tag promises any x86_64"
        yield Fault(binary.name, cause, "Compile it with -march=x86-64")
    # The kernel still grants a program's wish. It is dlopen() that refuses.
    if binary.has_executable_stack and (binary.needed or not binary.is_program):
        cause = "asks for an executable stack"
        yield Fault(
            binary.name,
            cause if binary.is_program else f"{cause}, so glibc 2.41 and later refuse to load it",
            "Link with -Wl,-z,noexecstack, or give each assembly file a .note.GNU-stack section",
            is_warning=binary.is_program,
        )
    if binary.arch == Arch.AARCH64 and binary.page_bytes < reader.LARGEST_PAGE:
        cause = f"has segments aligned to {binary.page_bytes} bytes, which do not fit 64K pages"
        yield Fault(binary.name, cause, "Link with -Wl,-z,max-page-size=65536")


def _of_versions(binary: Binary, promise: Promise) -> Iterator[Fault]:
    of_system = [group for library, group in binary.versions.items() if promise.provides(library)]
    used = sorted({version for group in of_system for version in group}, key=_by_number)
    too_new = [version for version in used if not _admits(promise, version)]
    later = (one for one in policies.policies_of(promise.arch) if one > promise)
    fitting = next((one for one in later if all(_admits(one, name) for name in too_new)), None)
    for family, newest in {name.partition("_")[0]: name for name in too_new}.items():
        symbols = sorted(one.name for one in binary.imports if one.version == newest)
        cure = {
            "GLIBC": f"Compile it against glibc {promise.glibc}",
            **dict.fromkeys(("GLIBCXX", "CXXABI"), "Link with -static-libstdc++"),
            "GCC": "Link with -static-libgcc",
        }.get(family, "Link that library statically")
        yield Fault(
            binary.name,
            f"is too new: the tag promises glibc {promise.glibc}, but it uses {newest}"
            + (f" ({short_list(symbols)})" if symbols else ""),
            cure + (f", or tag the wheel {fitting}" if fitting else ""),
        )


def _by_number(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", version)]


def _admits(promise: Promise, version: str) -> bool:
    """For glibc the tag decides, because a policy can admit more: 2_17 on aarch64 admits 2.18."""
    if found := _GLIBC_VERSION.fullmatch(version):
        return Version(found[1]) <= promise.glibc
    family, _, number = version.partition("_")
    known = promise.policy.symbol_versions if promise.policy else {}
    return family not in known or number in known[family]
