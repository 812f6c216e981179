"""Part of the `manylinux` check: the loader must find each needed library and symbol."""

import ctypes
import itertools
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelyard.core import frameworks, machine, nvidia
from wheelyard.core.config import KEY
from wheelyard.release.audit.problems import Problem, short_list
from wheelyard.release.dist.files import DistFile, wheel_metadata
from wheelyard.release.elf import interposition, loader, policies, reader
from wheelyard.release.elf.policies import ManylinuxTag
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel.install_paths import (
    SITE_PACKAGES,
    folder_of,
    path_of,
    pythons_of,
    rpaths_to,
)

_DECLARE = f"declare it in {KEY}.external-libraries, or with --external-libraries"
_UNLESS_PRELOADED = ", unless that library is always loaded first"
_VERSIONED = (*policies.GLIBC, *policies.LOADERS, "libgcc_s.so.1", "libstdc++.so.6")
_IS_CODE = re.compile(r"(?!.*/tests?/).*\.py")
_OF_PYTHON = re.compile(r"_?Py")


def problems(wheel: DistFile, binaries: Sequence[Binary], tag: ManylinuxTag) -> Iterator[Problem]:
    yield from _loader_problems(wheel, binaries, tag)
    if not wheel.record.build and machine.glibc():  # The wheel test loads those that we built.
        yield from _undefined_symbols(wheel, binaries)


def uses_dependency(wheel: DistFile, binaries: Sequence[Binary]) -> bool:
    """Whether a library comes from another project, such as torch."""
    own = {canonicalize_name(name) for name in wheel.record.siblings}
    others = [one for one in _requirements(wheel) if canonicalize_name(one.name) not in own]
    missed = (lookup for lookup in loader.load_all(binaries) if not lookup.found)
    external = wheel.record.external_libraries
    return any(
        policies.matches(one.library, external) and _dependency_in(one.searched, others)
        for one in missed
    )


def _undefined_symbols(wheel: DistFile, binaries: Sequence[Binary]) -> Iterator[Problem]:
    """A symbol with no version, where every library outside the wheel versions all of its own."""
    names = {one.file_name for one in binaries}
    defined = cache(lambda: {one.name for each in binaries for one in reader.read_exports(each)})
    has_supplier = bool(wheel.record.external_libraries or any(_requirements(wheel)))
    for scope in loader.scopes(binaries):
        needed = {library.rpartition("/")[2] for one in scope for library in one.needed} - names
        if not all(policies.matches(library, _VERSIONED) for library in needed):
            continue
        for binary in scope:
            wanted = {one.name for one in binary.imports if not one.version}
            wanted = {one for one in wanted if not (_OF_PYTHON.match(one) or _is_in_glibc(one))}
            if "libstdc++.so.6" in needed:  # A library that was linked without it gets it here.
                wanted = {one for one in wanted if not interposition.is_of_runtime(one)}
            if undefined := sorted(wanted and wanted - defined()):
                cause = f"uses {short_list(undefined)}, which no library that it needs defines"
                advice = "Link the library that does, unless that is always loaded first"
                is_certain = scope[0].is_extension and not has_supplier
                yield Problem(binary.name, cause, advice, is_warning=not is_certain)


def _is_in_glibc(symbol: str) -> bool:
    return any(hasattr(library, symbol) for library in _glibc())


@cache
def _glibc() -> list[ctypes.CDLL]:
    return [ctypes.CDLL(name) for name in policies.GLIBC]


def _loader_problems(
    wheel: DistFile, binaries: Sequence[Binary], tag: ManylinuxTag
) -> Iterator[Problem]:
    requirements, external = list(_requirements(wheel)), wheel.record.external_libraries
    lookups = loader.load_all(binaries)
    reachable = {lookup.found for lookup in lookups}
    by_name = {one.soname: one for one in binaries} | {one.file_name: one for one in binaries}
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
            yield _unreachable_library(lookup, provider, may_be_preloaded, pythons_of(wheel.tags))
        elif package := nvidia.package_of(library):
            yield from _nvidia_problems(lookup, package, requirements, pythons_of(wheel.tags))
        elif policies.matches(library, policies.LIBPYTHON):
            cause = f"needs {library}, which many Pythons do not have"
            yield Problem(name, cause, "Do not link an extension to libpython")
        elif dependency := _dependency_in(outside, requirements):
            cause = f"needs {library}, and looks for it in the dependency {dependency}"
            yield Problem(name, cause, f"If it is there, {_DECLARE}", is_warning=True)
        elif dependency := _loaded_by(library, requirements):
            cause = f"needs {library}, so it loads only after {dependency} is imported"
            yield Problem(name, cause, f"Add its folder to the RUNPATH, or {_DECLARE}", True)
        else:
            cause = f"needs {library}, which is neither in the wheel nor allowed by {tag}"
            advice = f"Bundle it or link it statically. If another package brings it, {_DECLARE}"
            is_optional = not wheel.record.build and _is_only_tried(wheel.path, lookup.root)
            yield Problem(name, cause, advice, is_warning=is_optional)


def _loaded_by(library: str, requirements: Sequence[Requirement]) -> str | None:
    for name in (canonicalize_name(one.name) for one in requirements):
        if known := frameworks.KNOWN.get(name):
            linked = (path.rpartition("/")[2].partition(".")[0] + "*" for path in known.libraries)
            if policies.matches(library, [*linked, *known.never_bundled]):
                return name
    return None


@cache
def _is_only_tried(wheel: Path, extension: Binary) -> bool:
    """Whether Python code imports it, but only inside `try`, as it does an optional backend."""
    module, statements = extension.file_name.partition(".")[0], []
    with zipfile.ZipFile(wheel) as archive:
        sources = (archive.read(name) for name in archive.namelist() if _IS_CODE.fullmatch(name))
        for source in (one for one in sources if module.encode() in one):
            lines = re.findall(
                r"(?m)^( *)(try:|(?:from|import) .*)", source.decode(errors="replace")
            )
            statements += [
                before == "try:" and len(indent) > len(outer)
                for (outer, before), (indent, line) in itertools.pairwise([("", ""), *lines])
                if re.search(rf"\b{re.escape(module)}\b", line)
            ]
    return bool(statements) and all(statements)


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
