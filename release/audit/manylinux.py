"""The `manylinux` check: binaries, and the libraries that they need, must fit the platform tag."""

import re
from collections.abc import Collection, Iterator, Sequence

from packaging.version import Version

from wheelyard.core.platforms import Arch
from wheelyard.release.audit import assumptions, cxx_runtimes, needed_libraries, process_state
from wheelyard.release.audit.problems import Problem, short_list, to_check
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf import policies, symbols
from wheelyard.release.elf.policies import ManylinuxTag
from wheelyard.release.elf.reader import MAX_PAGE_SIZE, Binary
from wheelyard.release.wheel.unpack import Unpacked

_WITHOUT_GLIBC = ("android", "emscripten", "ios", "macosx", "musllinux", "pyodide", "win")
_MACH_O_OR_PE = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")
_HASH_SUFFIX = re.compile(r"(-[0-9a-f]{8})+(?=\.so)")  # Repair tools add it to what they bundle.
_LOADERS = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}
_RETAG = "Give the wheel the tag of the platform that it was built for"


def check(wheel: DistFile, unpacked: Unpacked) -> Check:
    platforms = {tag.platform for tag in wheel.tags}
    tags = [policies.parse_tag(name) for name in platforms if not name.startswith(_WITHOUT_GLIBC)]
    # The oldest tag applies, if all tags for glibc are manylinux and for one architecture.
    archs = {tag and tag.arch for tag in tags}
    tag = min(filter(None, tags), default=None) if len(archs) == 1 else None
    compiled = [binary for binary in unpacked.binaries if binary.arch]
    problems = list(_file_type_problems(platforms, unpacked)) if tags else []
    problems += _platform_problems(platforms, tag, compiled)
    linked = [binary for binary in compiled if tag and binary.arch == tag.arch and binary.is_linked]
    if not (tag and linked):
        return to_check("manylinux", problems, Status.NOT_RUN, "it has no binary for glibc")
    for binary in linked:
        problems += _bundled_library_problems(binary)
        problems += _symbol_problems(binary, tag)
        problems += _portability_problems(binary, tag)
    problems += needed_libraries.problems(wheel, linked, tag)
    calls_siblings = wheel.record.siblings and not needed_libraries.uses_dependency(wheel, linked)
    problems += cxx_runtimes.problems(linked, has_siblings=bool(calls_siblings))
    problems += process_state.problems(linked)
    problems += assumptions.problems(linked, tag)
    return to_check("manylinux", problems, Status.PASSED, str(tag))


def _file_type_problems(platforms: Collection[str], unpacked: Unpacked) -> Iterator[Problem]:
    loadable = {binary.name for binary in unpacked.binaries if binary.is_loadable}
    for file in unpacked.files:
        if "any" in platforms and file.magic.startswith(_MACH_O_OR_PE):
            # Pure wheels do carry launchers and optional libraries for macOS and Windows.
            is_library = file.name.endswith((".dll", ".dylib"))
            if is_library or file.name.endswith((".so", ".pyd")):
                cause = "is compiled code for macOS or Windows in a wheel tagged any"
                yield Problem(file.name, cause, _RETAG, is_warning=is_library)
        elif file.name.endswith(".so") and file.name not in loadable:
            # A libNAME.so that is text is a linker script, or what is left of a symbolic link.
            is_text = bool(re.fullmatch(rb"[\s -~]+", file.magic)) and file.magic != b"!<arch>\n"
            is_for_linker = is_text and file.name.rpartition("/")[2].startswith("lib")
            advice = "Make it a cc_binary with linkshared = True"
            yield Problem(file.name, "is not a shared library", advice, is_warning=is_for_linker)


def _platform_problems(
    platforms: Collection[str], tag: ManylinuxTag | None, compiled: Sequence[Binary]
) -> Iterator[Problem]:
    tags = ".".join(sorted(platforms))
    if tag:
        yield from _arch_problems({tag.arch}, compiled)
    elif all(name.startswith(_WITHOUT_GLIBC) for name in platforms):
        if archs := {name.split("_", 3)[-1] for name in platforms if name.startswith("musllinux")}:
            yield from _arch_problems(archs, compiled)
        for binary in compiled:
            if binary.is_extension and "libc.so.6" in binary.needed:
                yield Problem(binary.name, f"needs glibc, which {tags} does not have", _RETAG)
    else:
        rule = "its tag must be manylinux, for one processor"
        cause = f"is compiled code in a wheel tagged {tags}, but {rule}"
        yield from (Problem(binary.name, cause, _RETAG) for binary in compiled)


def _arch_problems(archs: Collection[str], compiled: Sequence[Binary]) -> Iterator[Problem]:
    has_native = any(binary.arch in archs for binary in compiled)
    for binary in compiled:
        if binary.arch not in archs:
            # Debuggers and profilers ship a 32-bit helper beside their native code.
            is_helper = has_native and not binary.is_extension and binary.arch not in list(Arch)
            cause = f"is for {binary.arch}, not {' or '.join(sorted(archs))}"
            advice = "Compile it for the wheel's architecture, or correct the tag"
            yield Problem(binary.name, cause, advice, is_warning=is_helper)


def _symbol_problems(binary: Binary, tag: ManylinuxTag) -> Iterator[Problem]:
    too_new = symbols.versions_too_new(binary, tag)
    for family, newest in {version.partition("_")[0]: version for version in too_new}.items():
        cause = f"is too new: the tag promises glibc {tag.glibc}, but it uses {newest}"
        if names := sorted(one.name for one in binary.imports if one.version == newest):
            cause += f" ({short_list(names)})"
        advice = {
            "GLIBC": f"Compile it against glibc {tag.glibc}",
            **dict.fromkeys(("GLIBCXX", "CXXABI"), "Link with -static-libstdc++"),
            "GCC": "Link with -static-libgcc",
        }.get(family, "Link that library statically")
        if newer_tag := symbols.next_tag_allowing(too_new, after=tag):
            advice += f", or tag the wheel {newer_tag}"
        yield Problem(binary.name, cause, advice)
    forbidden = tag.policy.forbidden_symbols_by_library
    for library in (library for library in binary.needed if library in forbidden):
        if used := sorted({one.name for one in binary.imports} & forbidden[library]):
            cause = f"uses {short_list(used)}, which not every {library} of {tag} has"
            yield Problem(binary.name, cause, "Do without, or link that code statically")


def _loader_of(program: Binary) -> str | None:
    """For an architecture that we do not build for, any loader in /lib or /lib64 passes."""
    is_usual = re.fullmatch(r"/lib(64)?/ld(?!-musl)[^/]*", program.interpreter or "")
    return _LOADERS.get(str(program.arch), program.interpreter if is_usual else None)


def _portability_problems(binary: Binary, tag: ManylinuxTag) -> Iterator[Problem]:
    if binary.is_program and binary.interpreter not in (None, _loader_of(binary)):
        cause = f"is started by the loader {binary.interpreter}, which users do not have"
        yield Problem(binary.name, cause, "Link it without --dynamic-linker, or link it statically")
    if binary.is_misaligned:
        cause = "has a segment whose address and offset are not aligned alike, so glibc refuses it"
        yield Problem(binary.name, cause, "Strip it before patchelf edits it, not after")
    if binary.has_text_relocations:
        cause = "has text relocations, which SELinux and hardened kernels refuse"
        yield Problem(binary.name, cause, "Compile it, assembly too, as PIC", is_warning=True)
    is_static = binary.is_program and not binary.interpreter
    is_marked = any(version == "GLIBC_ABI_DT_RELR" for _, version in binary.needed_versions)
    needs_marker = tag.glibc < Version("2.36") or "libc.so.6" in dict(binary.needed_versions)
    if binary.has_relr and needs_marker and not (is_marked or is_static):
        cause = "has DT_RELR relocations and no GLIBC_ABI_DT_RELR, so it crashes or is refused"
        yield Problem(binary.name, cause, "Link it without --pack-dyn-relocs=relr")
    if binary.has_executable_stack and (binary.needed or not binary.is_program):
        cause = "asks for an executable stack"
        if not binary.is_program:  # dlopen() refuses one. The kernel still gives a program one.
            cause += ", so glibc 2.41 and later refuse to load it"
        advice = "Link with -Wl,-z,noexecstack, or add a .note.GNU-stack section to assembly files"
        yield Problem(binary.name, cause, advice, is_warning=binary.is_program)
    if binary.arch == Arch.AARCH64 and binary.max_page_size < MAX_PAGE_SIZE:
        cause = f"has segments aligned to {binary.max_page_size} bytes, which do not fit 64K pages"
        yield Problem(binary.name, cause, "Link with -Wl,-z,max-page-size=65536")


def _bundled_library_problems(binary: Binary) -> Iterator[Problem]:
    names = [_HASH_SUFFIX.sub("", name) for name in (binary.file_name, binary.soname or "")]
    if any(policies.matches(name, policies.NVIDIA_DRIVER) for name in names):
        cause = "is a copy of NVIDIA's driver, which must match the user's kernel module"
        advice = "Leave it out. The user's machine has its own"
        yield Problem(binary.name, cause, advice, is_warning="stubs" in binary.name.split("/"))
    elif any(policies.matches(name, policies.GLIBC) for name in names) and binary.needed:
        cause = "is a part of glibc, which works only with the rest of that build"
        yield Problem(binary.name, cause, "Leave it out. The user's machine has its own")
    elif any(policies.matches(name, policies.LIBSTDCXX) for name in names):
        cause = "is a copy of libstdc++, which clashes with the one that other extensions load"
        advice = "Leave it out, and link with -static-libstdc++ -Wl,--exclude-libs,ALL"
        yield Problem(binary.name, cause, advice)
