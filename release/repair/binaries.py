"""Makes a build's binaries fit to leave the machine that linked them."""

import filecmp
import posixpath
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from wheelyard.core import console, cores, files, process, threads
from wheelyard.core.errors import BuildError
from wheelyard.core.platforms import PYTHONS, Arch, Platform
from wheelyard.release.elf import nvidia, policies, reader
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel import install_paths
from wheelyard.release.wheel.pack import Member


@dataclass(frozen=True)
class Mending:
    """The tools, and what the project says of its libraries."""

    objcopy: Path
    """Needed only to strip."""
    patchelf: Path
    platform: Platform
    library_folder: str
    own_roots: tuple[Path, ...]
    """Only a library below one of these is the project's own, and is bundled."""
    bin_folders: tuple[Path, ...]
    """Each holds Bazel's `_solib_*` folders."""
    external: Mapping[str, str]
    """For a glob of libraries from another package, their folder below site-packages, or ""."""
    requirements: Sequence[Requirement]
    strip: bool
    scratch: Path
    debug_folder: Path


@dataclass
class _Repair:
    """What must change in one binary."""

    member: Member
    binary: Binary
    searched: list[Path]
    """Where the loader would look for its libraries on this machine."""
    is_bundled: bool = False
    folders: list[str] = field(default_factory=list)
    """Where its libraries will be, once the wheel is installed."""
    renamed: dict[str, str] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)


def mend(members: Sequence[Member], mending: Mending) -> list[Member]:
    """The members, with mended copies of the binaries and with the libraries that they need.

    What cannot be mended is left for the audit to report.
    """
    repairs = _Planner(members, mending).plan()
    mended = threads.parallel_map(
        lambda repair: _carry_out(repair, mending), repairs, cores.usable()
    )
    return sorted({member.place: member for member in (*members, *mended)}.values())


class _Planner:
    """Follows each needed library to where users will have it."""

    def __init__(self, members: Sequence[Member], mending: Mending) -> None:
        self._mending = mending
        self._promise = policies.Promise(Version(mending.platform.glibc), mending.platform.arch)
        self._repairs: list[_Repair] = []
        for member in members:
            if binary := self._for_target(member.place, member.source):
                self._repairs.append(_Repair(member, binary, list(self._searched_by(binary))))

    def plan(self) -> list[_Repair]:
        for repair in self._repairs:  # It grows as libraries are bundled.
            for library in repair.binary.needed:
                self._provide(library, repair)
        return self._repairs

    def _for_target(self, place: str, path: Path) -> Binary | None:
        binary = reader.read(place, path) if reader.is_elf(path) else None
        return binary if binary and binary.is_linked and binary.arch == self._promise.arch else None

    def _provide(self, library: str, repair: _Repair) -> None:
        external = self._mending.external
        declared = [external[glob] for glob in external if policies.matches(library, [glob])]
        if held := self._held(library, repair):
            _link(repair, library, held)
        elif declared or nvidia.package_of(library):
            folders = [*declared, *nvidia.folders_of(library, self._mending.requirements)]
            repair.folders += [install_paths.path_of(folder) for folder in folders if folder]
        elif policies.matches(library, policies.PYTHON):
            # The interpreter that loads it has these symbols, and often has no such file.
            repair.dropped += [] if repair.binary.is_program else [library]
        elif not self._is_of_machine(library) and (own := self._own(library, repair)):
            _link(repair, library, self._packed_copy(own) or self._bundle(library, own, repair))

    def _is_of_machine(self, library: str) -> bool:
        return self._promise.provides(library) or policies.matches(library, policies.NVIDIA_DRIVER)

    def _held(self, library: str, repair: _Repair) -> Binary | None:
        """Among the given members. One that a search path leads to already comes first."""
        given = [one.binary for one in self._repairs if not one.is_bundled]
        named = [binary for binary in given if binary.file_name == library]
        reached = {
            install_paths.follow(one, repair.binary.name) for one in repair.binary.search_paths
        }
        near = [binary for binary in named if install_paths.folder_of(binary.name) in reached]
        if near or self._is_of_machine(library):
            return next(iter(near), None)
        return next(iter(named or [one for one in given if one.soname == library]), None)

    def _searched_by(self, binary: Binary) -> Iterator[Path]:
        for entry in binary.search_paths:
            if relative := install_paths.below_origin(entry):
                yield binary.path.parent / relative
                yield binary.path.resolve().parent / relative
            elif entry.startswith("/"):
                yield Path(entry)
            if "_solib_" in entry:
                inner = entry[entry.index("_solib_") :]
                yield from (folder / inner for folder in self._mending.bin_folders)

    def _candidates(self, library: str, repair: _Repair) -> Iterator[Path]:
        yield from (folder / library for folder in repair.searched)
        yield repair.binary.path.resolve().parent / library
        for folder in self._mending.bin_folders:
            if "/" in library:  # It has no soname, so the linker wrote its path from the execroot.
                yield folder / "../../.." / library
            for pattern in ("_solib_*", "_solib_*/*"):
                yield from (inner / library for inner in sorted(folder.glob(pattern)))

    def _own(self, library: str, repair: _Repair) -> Binary | None:
        roots = [root.resolve() for root in self._mending.own_roots]
        for path in (one.resolve() for one in self._candidates(library, repair) if one.is_file()):
            inside = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
            is_own = any("site-packages" not in inner.parts for inner in inside)
            if is_own and (binary := self._for_target(library, path)):
                return binary
        return None

    def _packed_copy(self, own: Binary) -> Binary | None:
        """A second copy would have a second set of global variables."""
        packed = (repair.binary for repair in self._repairs)
        return next((one for one in packed if filecmp.cmp(one.path, own.path, shallow=False)), None)

    def _bundle(self, library: str, own: Binary, loader: _Repair) -> Binary:
        """A process loads one library of each name, so the name must be unlike other wheels'."""
        stem, dot, suffix = posixpath.basename(library).partition(".")
        name = f"{stem}-{files.sha256_of(own.path)[:8]}{dot}{suffix}"
        binary = replace(own, name=f"{self._mending.library_folder}/{name}")
        member = Member(binary.name, own.path, loader.member.entry)
        searched = [*self._searched_by(binary), *loader.searched]
        self._repairs.append(_Repair(member, binary, searched, is_bundled=True))
        return binary


def _link(repair: _Repair, library: str, provider: Binary) -> None:
    repair.folders.append(install_paths.folder_of(provider.name))
    if provider.file_name != library:
        repair.renamed[library] = provider.file_name


def _search_paths(repair: _Repair) -> tuple[str, ...]:
    """An entry that serves no needed library may still serve dlopen()."""
    place = repair.binary.name
    kept = [
        entry
        for entry in (() if repair.is_bundled else repair.binary.search_paths)
        if install_paths.below_origin(entry) and not install_paths.is_of_bazel(entry)
    ]
    reached = {install_paths.follow(entry, place) for entry in kept}
    for folder in repair.folders:
        if folder not in reached:
            entry = install_paths.entry_toward(folder, place)
            kept += [entry.replace("python*", f"python{version}") for version in PYTHONS]
    return tuple(dict.fromkeys(kept))


def _patches(repair: _Repair) -> Iterator[list[str]]:
    """One kind to a run of patchelf, which can mix up its tables when it makes several."""
    binary, paths = repair.binary, _search_paths(repair)
    if repair.dropped:
        yield [word for library in repair.dropped for word in ("--remove-needed", library)]
    if repair.renamed:
        yield [word for names in repair.renamed.items() for word in ("--replace-needed", *names)]
    if repair.is_bundled:
        yield ["--set-soname", binary.file_name]
    if paths != binary.search_paths:
        # An RPATH that the project wrote may be meant to serve its libraries' libraries too.
        stays_rpath = binary.passes_paths_on and not set(paths).isdisjoint(binary.search_paths)
        keeps_kind = ["--force-rpath"] if stays_rpath else []
        yield [*keeps_kind, "--set-rpath", ":".join(paths)] if paths else ["--remove-rpath"]


def _carry_out(repair: _Repair, mending: Mending) -> Member:
    member, binary, patches = repair.member, repair.binary, list(_patches(repair))
    strips = mending.strip and binary.has_symbols
    if strips and not binary.is_as_linked:
        console.say(f"note    {member.place} was edited after linking, so it is not stripped")
        strips = False
    if not (strips or patches):
        return member
    copy = mending.scratch.absolute() / member.place
    copy.parent.mkdir(parents=True, exist_ok=True)
    if strips:
        _strip(member, copy, mending)
    else:
        shutil.copyfile(member.source, copy)
    copy.chmod(0o755 if member.source.stat().st_mode & stat.S_IXUSR else 0o644)
    pages = ["--page-size", str(reader.LARGEST_PAGE)] if binary.arch == Arch.AARCH64 else []
    for patch in patches:
        command: process.Command = [mending.patchelf, *pages, *patch, copy]
        process.output_of(command, BuildError, f"patchelf cannot mend {member.place}")
    return replace(member, source=copy)


def _strip(member: Member, copy: Path, mending: Mending) -> None:
    """This comes first, because objcopy misaligns the segments that patchelf adds."""
    debug = mending.debug_folder.absolute() / f"{member.place}.debug"
    debug.parent.mkdir(parents=True, exist_ok=True)
    source, link = member.source.absolute(), f"--add-gnu-debuglink={debug}"
    commands: list[process.Command] = [
        [mending.objcopy, "--only-keep-debug", source, debug],
        [mending.objcopy, "--strip-unneeded", link, source, copy],
    ]
    for command in commands:
        process.output_of(command, BuildError, f"objcopy cannot strip {member.place}")
