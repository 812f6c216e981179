"""Finds the libraries that a wheel lacks or must not hold, and the search paths that mislead."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from wheelyard.core.config import KEY
from wheelyard.release.audit.faults import Fault
from wheelyard.release.elf import loader, nvidia, policies
from wheelyard.release.elf.loader import Unmet
from wheelyard.release.elf.policies import Promise
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel import install_paths

_BUNDLERS_HASH = re.compile(r"(-[0-9a-f]{8})+(?=\.so)")
_DECLARE = f"declare it in {KEY}.external-libraries"


@dataclass(frozen=True)
class Suppliers:
    """Who, beside the wheel, may bring a library."""

    promise: Promise
    external: Sequence[str]
    requirements: Sequence[Requirement]


def of_needs(binaries: Sequence[Binary], suppliers: Suppliers) -> Iterator[Fault]:
    outcome = loader.load_all(binaries)
    held = {name: one for one in binaries for name in (one.soname, one.file_name)}
    own_folders = {install_paths.folder_of(binary.name) for binary in binaries}
    for unmet in outcome.unmet:
        name, library = unmet.binary.name, unmet.library
        if suppliers.promise.provides(library) or policies.matches(library, suppliers.external):
            continue
        if policies.matches(library, policies.NVIDIA_DRIVER):
            cause = f"needs {library}, so it loads only where NVIDIA's driver is installed"
            yield Fault(name, cause, "To run elsewhere too, use dlopen()", is_warning=True)
        elif provider := held.get(library):
            may_be_loaded = provider in outcome.found or unmet.first.is_plain_library
            yield _out_of_reach(unmet, provider, may_be_loaded)
        elif package := nvidia.package_of(library):
            yield from _of_nvidia(unmet, package, suppliers.requirements)
        else:
            beyond = [folder for folder in unmet.searched if folder not in own_folders]
            yield _missing(unmet, beyond, suppliers)


def _out_of_reach(unmet: Unmet, provider: Binary, may_be_loaded: bool) -> Fault:
    entry = install_paths.entry_toward(install_paths.folder_of(provider.name), unmet.binary.name)
    cause = f"needs {unmet.library}. The wheel holds {provider.name}, but no RPATH leads there"
    cure = f"Add {entry} to its RUNPATH"
    if provider.file_name != unmet.library:
        cause = f"needs {unmet.library}, which the wheel holds under the name {provider.name}"
        cure = f"Name that file {unmet.library}, and have {entry} in the RUNPATH"
    if may_be_loaded:
        cure = f"{cure}, unless that library is always loaded first"
    return Fault(unmet.binary.name, cause, cure, is_warning=may_be_loaded)


def _of_nvidia(unmet: Unmet, package: str, requirements: Sequence[Requirement]) -> Iterator[Fault]:
    name = unmet.binary.name
    folders = [install_paths.path_of(one) for one in nvidia.folders_of(unmet.library, requirements)]
    if not folders:
        cause = f"needs {unmet.library}, which is neither in the wheel nor in a dependency"
        cure = f"Depend on {package}-cu12 (from CUDA 13 on, {package}), link it statically"
        yield Fault(name, cause, f"{cure}, or {_DECLARE}")
    elif set(folders).isdisjoint(unmet.searched):
        cause = f"needs {unmet.library} from {package}, but no RPATH leads there"
        entry = install_paths.entry_toward(folders[0], name)
        cure = f"Add {entry} to its RUNPATH, unless that library is always loaded first"
        yield Fault(name, cause, cure, is_warning=True)


def _missing(unmet: Unmet, beyond: Sequence[str], suppliers: Suppliers) -> Fault:
    name, library = unmet.binary.name, unmet.library
    if policies.matches(library, policies.PYTHON):
        cause = f"needs {library}, which many Pythons do not have"
        return Fault(name, cause, "Do not link an extension to libpython")
    for folder in beyond:
        if requirement := install_paths.requirement_at(folder, suppliers.requirements):
            cause = f"needs {library}, and looks for it in the dependency {requirement.name}"
            return Fault(name, cause, f"If it is there, {_DECLARE}", is_warning=True)
    cause = f"needs {library}, which is neither in the wheel nor allowed by {suppliers.promise}"
    cure = f"Bundle it or link it statically. If another package brings it, {_DECLARE}"
    return Fault(name, cause, cure)


def of_bundled(binary: Binary) -> Iterator[Fault]:
    """By its soname too, and under the name that a repair tool gave it."""
    names = [_BUNDLERS_HASH.sub("", name) for name in (binary.file_name, binary.soname or "")]
    if any(policies.matches(name, policies.NVIDIA_DRIVER) for name in names):
        cause = "is a copy of NVIDIA's driver, which must match the user's kernel module"
        cure = "Leave it out. The user's machine has its own"
        yield Fault(binary.name, cause, cure, is_warning="stubs" in binary.name.split("/"))
    elif any(policies.matches(name, policies.CXX_RUNTIME) for name in names):
        cause = "is a copy of libstdc++, which clashes with the one that other extensions load"
        cure = "Leave it out, and link with -static-libstdc++ -Wl,--exclude-libs,ALL"
        yield Fault(binary.name, cause, cure)


def of_search_paths(binary: Binary) -> Iterator[Fault]:
    cure = "Keep only paths from $ORIGIN into installed packages, as with patchelf --set-rpath"
    for entry in binary.search_paths:
        if not entry:  # CMake leaves one, and NVIDIA's wheels have them.
            cause = "searches the working directory, as its search path has an empty entry"
            yield Fault(binary.name, cause, "Remove the stray colon", is_warning=True)
        elif install_paths.below_origin(entry) is None:
            yield Fault(binary.name, f"searches {entry}, which is not part of the wheel", cure)
    # Such a path leads nowhere. A library that is missed for it is an error of its own.
    of_bazel = [entry for entry in binary.search_paths if install_paths.is_of_bazel(entry)]
    if relative := [entry for entry in of_bazel if install_paths.below_origin(entry)]:
        kind = "_solib" if any("_solib" in entry for entry in relative) else "output"
        cause = f"searches Bazel's {kind} folders, which exist only where it was built"
        yield Fault(binary.name, cause, cure, is_warning=True)
