"""Find each library that a wheel's binaries need, and bundle the project's and the compiler's."""

import filecmp
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from wheelyard.core import files, frameworks, nvidia
from wheelyard.core.config import KEY
from wheelyard.core.errors import BuildError
from wheelyard.core.platforms import Platform
from wheelyard.release.elf import policies, reader, strings
from wheelyard.release.elf.reader import Binary
from wheelyard.release.repair import aliases
from wheelyard.release.repair.compiler_libraries import CompilerLibraries
from wheelyard.release.wheel import install_paths
from wheelyard.release.wheel.pack import Member


@dataclass(frozen=True, kw_only=True)
class BundleOptions:
    """Where libraries come from. Only those below `project_roots` go into `library_folder`."""

    platform: Platform
    library_folder: str
    project_roots: tuple[Path, ...] = ()
    bin_folders: tuple[Path, ...] = ()
    """The bazel-bin folders, which contain `_solib_*`."""
    external_libraries: Mapping[str, str] = field(default_factory=dict)
    """For a glob of libraries from another package, their folder below site-packages, or ""."""
    requirements: Sequence[Requirement] = ()
    compiler_libraries: CompilerLibraries | None = None
    is_native: bool = False
    """The wheel is for this machine alone, so it may name the machine's own library folders."""


@dataclass
class LinkPlan:
    """How one binary will find its libraries."""

    member: Member
    binary: Binary
    build_folders: list[Path]
    """Where the loader would look for them on this machine."""
    is_bundled: bool = False
    is_renamed: bool = False
    library_folders: list[str] = field(default_factory=list)
    """Where they will be once the wheel is installed."""
    system_folders: list[str] = field(default_factory=list)
    """The absolute entries of its RUNPATH that stay, in a native wheel."""
    renamed: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    own_versions: dict[str, str] = field(default_factory=dict)
    """The bundled name of each library whose symbol versions are renamed, by its soname."""

    def link_to(self, library: str, provider: Binary) -> None:
        self.library_folders.append(install_paths.folder_of(provider.name))
        if provider.file_name != library:
            self.renamed[library] = provider.file_name


def patchelf_arguments(plan: LinkPlan) -> Iterator[list[str]]:
    """Yield the arguments that change the needed libraries and the soname."""
    if plan.removed:
        yield [word for library in plan.removed for word in ("--remove-needed", library)]
    if plan.renamed:
        yield [word for names in plan.renamed.items() for word in ("--replace-needed", *names)]
    if plan.is_bundled or plan.is_renamed:
        yield ["--set-soname", plan.binary.file_name]


class Resolver:
    """Makes a plan for each binary, and for each library that must be bundled."""

    def __init__(self, members: Sequence[Member], options: BundleOptions) -> None:
        self._options = options
        self._tag = policies.ManylinuxTag(Version(options.platform.glibc), options.platform.arch)
        self._plans: list[LinkPlan] = []
        self._compiler_library_users: dict[str, list[LinkPlan]] = {}
        self._bundled: dict[str, Binary] = {}
        """The project's own, by their old names."""
        read = {self._read_target_binary(one.path, one.source): one for one in members}
        member_of = {binary: member for binary, member in read.items() if binary}
        self.aliases = aliases.find(list(member_of))
        """Each member that only leads to another, and that one."""
        for binary in [one for one in member_of if one not in self.aliases]:
            plan = LinkPlan(member_of[binary], binary, list(self._build_folders(binary)))
            if policies.matches(binary.soname or "", policies.LOADED_BY_PYTHON):
                self._rename(plan)
            self._plans.append(plan)

    def _rename(self, plan: LinkPlan) -> None:
        """A process loads one library of each soname, so Python's and this one would collide."""
        old = plan.binary
        name = _hashed(old.file_name, files.sha256_of(old.source))
        plan.binary = replace(old, name=posixpath.join(posixpath.dirname(old.name), name))
        plan.member, plan.is_renamed = replace(plan.member, path=plan.binary.name), True
        self.aliases |= {one: plan.binary for one, real in self.aliases.items() if real is old}
        self.aliases[old] = plan.binary

    def resolve(self) -> list[LinkPlan]:
        for plan in self._plans:  # The list grows as libraries are bundled.
            for library in plan.binary.needed:
                self._resolve(library, plan)
        for library, users in self._compiler_library_users.items():
            self._bundle_compiler_library(library, users)
        for plan in self._plans:
            for library in sorted(strings.opened_libraries(plan.binary)):
                self._let_dlopen_find(library, plan)
        for plan in self._plans if self._options.is_native else ():
            absolute = (entry for entry in plan.binary.rpaths if entry.startswith("/"))
            roots = self._options.project_roots
            plan.system_folders = [
                one for one in absolute if not any(map(Path(one).is_relative_to, roots))
            ]
        return self._plans

    def _read_target_binary(self, name: str, path: Path) -> Binary | None:
        binary = reader.read(name, path) if reader.is_elf(path) else None
        return binary if binary and binary.is_linked and binary.arch == self._tag.arch else None

    def _resolve(self, library: str, plan: LinkPlan) -> None:
        external = self._options.external_libraries
        declared = [external[glob] for glob in external if policies.matches(library, [glob])]
        if provider := self._find_in_wheel(library, plan.binary):
            plan.link_to(library, provider)
        elif declared or nvidia.package_of(library):
            folders = [*declared, *nvidia.folders_of(library, self._options.requirements)]
            plan.library_folders += [install_paths.path_of(folder) for folder in folders if folder]
        elif policies.matches(library, policies.LIBPYTHON):
            # The interpreter that loads a library has these symbols, and often has no such file.
            if not plan.binary.is_program:
                plan.removed.append(library)
        elif not self._is_system_library(library) and (built := self._find_built(library, plan)):
            _require_no_framework(library, plan)
            provider = self._find_copy(built) or self._bundle(library, built, plan)
            self._bundled[library] = provider
            plan.link_to(library, provider)
        elif (compiler := self._options.compiler_libraries) and compiler.has(library):
            self._compiler_library_users.setdefault(library, []).append(plan)

    def _let_dlopen_find(self, library: str, plan: LinkPlan) -> None:
        """dlopen() searches the caller's RUNPATH, and does not know of a new name."""
        given = [*(one.binary for one in self._plans if not one.is_bundled), *self.aliases]
        packed = [one for one in given if one.file_name == library and "/stubs/" not in one.name]
        if not packed and (bundled := self._bundled.get(library)):
            packed = [replace(bundled, name=f"{self._options.library_folder}/{library}")]
            self.aliases[packed[0]] = bundled
        folders = [install_paths.folder_of(one.name) for one in packed]
        if len(folders) == 1:  # Among several, the project's own RUNPATH chooses.
            plan.library_folders += folders
        required = nvidia.folders_of(library, self._options.requirements)
        plan.library_folders += map(install_paths.path_of, required)

    def _bundle_compiler_library(self, library: str, users: Sequence[LinkPlan]) -> None:
        assert self._options.compiler_libraries
        path, digest = self._options.compiler_libraries.supply(library, [u.binary for u in users])
        bundled = self._bundle(library, reader.read(library, path), users[0], digest)
        self._plans[-1].own_versions[library] = bundled.file_name
        for plan in users:
            plan.link_to(library, bundled)
            plan.own_versions[library] = bundled.file_name

    def _is_system_library(self, library: str) -> bool:
        return self._tag.provides(library) or policies.matches(library, policies.NVIDIA_DRIVER)

    def _find_in_wheel(self, library: str, binary: Binary) -> Binary | None:
        """Prefer a member that the binary's RPATH already reaches, then go by name or soname."""
        given = [*(plan.binary for plan in self._plans if not plan.is_bundled), *self.aliases]
        named = [one for one in given if one.file_name == library]
        reached = {install_paths.resolve_rpath(entry, binary.name) for entry in binary.rpaths}
        found = [one for one in named if install_paths.folder_of(one.name) in reached]
        if not self._is_system_library(library):
            found += named + [one for one in given if one.soname == library]
        return self.aliases.get(found[0], found[0]) if found else None

    def _build_folders(self, binary: Binary) -> Iterator[Path]:
        for entry in binary.rpaths:
            if relative := install_paths.relative_to_origin(entry):
                yield binary.source.parent / relative
                yield binary.source.resolve().parent / relative
            elif entry.startswith("/"):
                yield Path(entry)
            if "_solib_" in entry:
                inner = entry[entry.index("_solib_") :]
                yield from (folder / inner for folder in self._options.bin_folders)

    def _candidates(self, library: str, plan: LinkPlan) -> Iterator[Path]:
        yield from (folder / library for folder in plan.build_folders)
        yield plan.binary.source.resolve().parent / library
        for folder in self._options.bin_folders:
            if "/" in library:  # It has no soname, so the linker wrote its path from the execroot.
                yield folder / "../../.." / library
            for pattern in ("_solib_*", "_solib_*/*"):
                yield from (inner / library for inner in sorted(folder.glob(pattern)))

    def _find_built(self, library: str, plan: LinkPlan) -> Binary | None:
        roots = [root.resolve() for root in self._options.project_roots]
        for path in (one.resolve() for one in self._candidates(library, plan) if one.is_file()):
            inside = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
            is_own = any("site-packages" not in inner.parts for inner in inside)
            is_own &= not path.is_relative_to(files.cache_folder().resolve() / "toolchains")
            if is_own and (binary := self._read_target_binary(library, path)):
                return binary
        return None

    def _find_copy(self, built: Binary) -> Binary | None:
        """Reuse an identical member: a second copy would have its own global variables."""
        for plan in self._plans:
            if filecmp.cmp(plan.binary.source, built.source, shallow=False):
                return plan.binary
        return None

    def _bundle(self, library: str, built: Binary, user: LinkPlan, digest: str = "") -> Binary:
        """A process loads one library of each name, so a hash keeps it apart from other wheels'."""
        name = _hashed(library, digest or files.sha256_of(built.source))
        binary = replace(built, name=f"{self._options.library_folder}/{name}")
        member = Member(binary.name, built.source, user.member.files_key)
        folders = [*self._build_folders(binary), *user.build_folders]
        self._plans.append(LinkPlan(member, binary, folders, is_bundled=True))
        return binary


def _require_no_framework(library: str, user: LinkPlan) -> None:
    for name, framework in frameworks.KNOWN.items():
        if policies.matches(library, framework.never_bundled):
            raise BuildError(
                f"{user.binary.name} links {library}. It is part of {name}, and a second copy in "
                "the wheel would abort the import",
                f"Add {name} to [{KEY}.build-against], and depend on //wheelyard:{name}.",
            )


def _hashed(library: str, digest: str) -> str:
    stem, dot, suffix = posixpath.basename(library).partition(".")
    return f"{stem}-{digest[:8]}{dot}{suffix}"
