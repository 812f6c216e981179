"""List the modules and shared libraries that a wheel installs, for the import test."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from wheelyard.release.elf import loader
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel.install_paths import in_site_packages
from wheelyard.release.wheel.unpack import Unpacked


def importable(unpacked: Unpacked) -> list[str]:
    """Module names, each package first. `__main__` is left out, since it would run a program."""
    sources = (name for name in unpacked.names if name.endswith(".py"))
    return _module_names([*sources, *_extensions(unpacked)])


def compiled(unpacked: Unpacked) -> list[str]:
    return _module_names(_extensions(unpacked))


def _extensions(unpacked: Unpacked) -> list[str]:
    return [binary.name for binary in unpacked.binaries if _is_meant_as_module(binary)]


def _module_names(members: Sequence[str]) -> list[str]:
    found = set()
    for path in map(PurePosixPath, in_site_packages(members)):
        stem = path.stem if path.suffix == ".py" else path.name.partition(".")[0]
        parts = (*path.parent.parts, stem)
        if all(map(str.isidentifier, parts)):
            found.add(parts[:-1] if stem == "__init__" else parts)
    return [".".join(parts) for parts in sorted(found) if parts and parts[-1] != "__main__"]


def _is_meant_as_module(binary: Binary) -> bool:
    """An extension with a wrong suffix counts too, so that its import fails."""
    hook = f"PyInit_{binary.file_name.partition('.')[0]}"
    return binary.is_extension and (binary.name.endswith(".so") or hook in binary.python_exports)


def loaded_alone(unpacked: Unpacked, arch: str, skipped_modules: Sequence[str]) -> list[Binary]:
    """The programs, and the libraries that no other binary needs. Those bring the rest along."""
    linked = [one for one in unpacked.binaries if one.is_linked and one.arch == arch]
    found = []
    for root, *_ in loader.scopes(linked):
        names = _module_names([root.name]) if _is_meant_as_module(root) else []
        if without(names, skipped_modules)[0] == names and (
            root.interpreter or not root.is_program
        ):
            found.append(root)
    return found


def without(modules: Sequence[str], skipped: Sequence[str]) -> tuple[list[str], list[str]]:
    """The modules that `skipped` leaves, and the entries of `skipped` that match nothing."""

    def covers(entry: str, module: str) -> bool:
        return fnmatchcase(module, entry) or fnmatchcase(module, f"{entry}.*")

    return (
        [module for module in modules if not any(covers(entry, module) for entry in skipped)],
        [entry for entry in skipped if not any(covers(entry, module) for module in modules)],
    )
