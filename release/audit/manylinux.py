"""The `manylinux` check: binaries, and the libraries that they need, must fit the platform tag."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelyard.core import nvidia
from wheelyard.core.config import KEY
from wheelyard.core.platforms import Arch
from wheelyard.release.audit import cxx_runtimes
from wheelyard.release.audit.problems import Problem, short_list, to_check
from wheelyard.release.dist.files import DistFile, wheel_metadata
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf import loader, policies, symbols
from wheelyard.release.elf.policies import ManylinuxTag
from wheelyard.release.elf.reader import MAX_PAGE_SIZE, Binary
from wheelyard.release.wheel.install_paths import (
    SITE_PACKAGES,
    folder_of,
    path_of,
    pythons_of,
    rpaths_to,
)
from wheelyard.release.wheel.unpack import Unpacked

_WITHOUT_GLIBC = ("android", "emscripten", "ios", "macosx", "musllinux", "pyodide", "win")
_MACH_O_OR_PE = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ")
_HASH_SUFFIX = re.compile(r"(-[0-9a-f]{8})+(?=\.so)")  # Repair tools add it to what they bundle.
_RETAG = "Give the wheel the tag of the platform that it was built for"
_DECLARE = f"declare it in {KEY}.external-libraries"
_UNLESS_PRELOADED = ", unless that library is always loaded first"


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
        problems += _symbol_problems(binary, tag)
        problems += _portability_problems(binary)
        problems += _bundled_library_problems(binary)
    problems += _loader_problems(wheel, linked, tag)
    problems += cxx_runtimes.problems(linked, has_siblings=bool(wheel.record.siblings))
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


def _portability_problems(binary: Binary) -> Iterator[Problem]:
    if instructions := binary.extra_instruction_set:
        cause = f"needs {instructions} instructions, and its tag promises any x86_64"
        yield Problem(binary.name, cause, "Compile it with -march=x86-64")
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
    elif any(policies.matches(name, policies.LIBSTDCXX) for name in names):
        cause = "is a copy of libstdc++, which clashes with the one that other extensions load"
        advice = "Leave it out, and link with -static-libstdc++ -Wl,--exclude-libs,ALL"
        yield Problem(binary.name, cause, advice)


def _loader_problems(
    wheel: DistFile, binaries: list[Binary], tag: ManylinuxTag
) -> Iterator[Problem]:
    requirements, external = list(_requirements(wheel)), wheel.record.external_libraries
    lookups = loader.load_all(binaries)
    reachable = {lookup.found for lookup in lookups}
    by_name = {one.soname: one for one in binaries} | {one.file_name: one for one in binaries}
    pythons = pythons_of(wheel.tags)
    own_folders = {folder_of(binary.name) for binary in binaries}
    for lookup in lookups:
        name, library = lookup.binary.name, lookup.library
        if lookup.found or tag.provides(library) or policies.matches(library, external):
            continue
        outside = [folder for folder in lookup.searched if folder not in own_folders]
        if policies.matches(library, policies.NVIDIA_DRIVER):
            cause = f"needs {library}, so it loads only where NVIDIA's driver is installed"
            yield Problem(name, cause, "To run elsewhere too, use dlopen()", is_warning=True)
        elif provider := by_name.get(library):
            # Whoever loads a plain library can load its libraries first.
            may_be_preloaded = provider in reachable or lookup.root.is_plain_library
            yield _unreachable_library(lookup, provider, may_be_preloaded, pythons)
        elif package := nvidia.package_of(library):
            yield from _nvidia_problems(lookup, package, requirements, pythons)
        elif policies.matches(library, policies.LIBPYTHON):
            cause = f"needs {library}, which many Pythons do not have"
            yield Problem(name, cause, "Do not link an extension to libpython")
        elif dependency := _dependency_in(outside, requirements):
            cause = f"needs {library}, and looks for it in the dependency {dependency}"
            yield Problem(name, cause, f"If it is there, {_DECLARE}", is_warning=True)
        else:
            cause = f"needs {library}, which is neither in the wheel nor allowed by {tag}"
            advice = f"Bundle it or link it statically. If another package brings it, {_DECLARE}"
            yield Problem(name, cause, advice)


def _requirements(wheel: DistFile) -> Iterator[Requirement]:
    for line in parse_email(wheel_metadata(wheel.path))[0].get("requires_dist", []):
        with suppress(InvalidRequirement):  # Old wheels have some. They provide no library.
            yield Requirement(line)


def _unreachable_library(
    lookup: loader.Lookup, provider: Binary, may_be_preloaded: bool, pythons: Sequence[str]
) -> Problem:
    name, library = lookup.binary.name, lookup.library
    is_warning = may_be_preloaded and not lookup.root.is_program  # A program starts alone.
    entry = ":".join(rpaths_to(folder_of(provider.name), name, pythons))
    cause = f"needs {library}. The wheel contains {provider.name}, but no RPATH leads there"
    advice = f"Add {entry} to its RUNPATH"
    if provider.file_name != library:
        cause = f"needs {library}, which the wheel contains under the name {provider.name}"
        advice = f"Name that file {library}, and have {entry} in the RUNPATH"
    return Problem(name, cause, advice + _UNLESS_PRELOADED if is_warning else advice, is_warning)


def _nvidia_problems(
    lookup: loader.Lookup,
    package: nvidia.Package,
    requirements: Sequence[Requirement],
    pythons: Sequence[str],
) -> Iterator[Problem]:
    name, library = lookup.binary.name, lookup.library
    folders = [path_of(one) for one in nvidia.folders_of(library, requirements)]
    if not folders:
        cause = f"needs {library}, which is neither in the wheel nor in a dependency"
        advice = f"Depend on {package.on_pypi('12')} (for CUDA 13, {package.on_pypi('13')})"
        yield Problem(name, cause, f"{advice}, link it statically, or {_DECLARE}")
    elif set(folders).isdisjoint(lookup.searched):
        cause = f"needs {library} from nvidia-{package.name}, but no RPATH leads there"
        advice = f"Add {':'.join(rpaths_to(folders[0], name, pythons))} to its RUNPATH"
        is_warning = not lookup.root.is_program
        yield Problem(name, cause, advice + _UNLESS_PRELOADED if is_warning else advice, is_warning)


def _dependency_in(folders: Sequence[str], requirements: Sequence[Requirement]) -> str | None:
    """Return a dependency that, going by its name, installs into one of the folders."""
    for folder in folders:
        top = canonicalize_name(folder.removeprefix(f"{SITE_PACKAGES}/").partition("/")[0])
        for requirement in requirements:
            # Many packages share nvidia/, and their libraries are known by name.
            if top != "nvidia" and f"{canonicalize_name(requirement.name)}-".startswith(f"{top}-"):
                return requirement.name
    return None
