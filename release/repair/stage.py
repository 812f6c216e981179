"""Repair a wheel's binaries before packing: bundle libraries, strip, then patch."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelyard.bazel import workdir
from wheelyard.core import cores, process, threads
from wheelyard.core.errors import BuildError
from wheelyard.core.platforms import Arch
from wheelyard.release.elf import reader
from wheelyard.release.elf.reader import MAX_PAGE_SIZE
from wheelyard.release.job import Contents, Job
from wheelyard.release.repair import aliases, bundle, own_symbols, runpath, strip, symbol_versions
from wheelyard.release.repair.compiler_libraries import CompilerLibraries
from wheelyard.release.wheel.pack import Member
from wheelyard.toolchains.cxx import runtime as cxx_runtime
from wheelyard.toolchains.cxx import symbol_tables


@dataclass(frozen=True, kw_only=True)
class RepairOptions(bundle.BundleOptions):
    """Adds the tools and the output folders. Without objcopy nothing is stripped."""

    objcopy: Path | None
    patchelf: Callable[[], Path]
    scratch: Path
    debug_folder: Path


def run(job: Job, contents: Contents) -> Contents:
    project, toolchain, platform = job.distribution.project, job.toolchain, job.plan.build.platform
    name = contents.dist_info.escaped_name
    # bazel-bin is OUTPUT_BASE/execroot/WORKSPACE/bazel-out/CONFIGURATION/bin.
    output_bases = sorted({folder.parents[4] for folder in contents.bin_folders})
    options = RepairOptions(
        platform=platform,
        library_folder=f"{name}.libs",
        project_roots=(project.workspace, *output_bases),
        bin_folders=contents.bin_folders,
        external_libraries=job.external_libraries,
        requirements=contents.dist_info.requirements,
        compiler_libraries=CompilerLibraries.of(toolchain.linker(platform), project, name),
        is_native=not toolchain.is_portable,
        objcopy=None if contents.keeps_symbols else toolchain.objcopy(platform),
        patchelf=toolchain.patchelf,
        scratch=workdir.scratch(project) / "repaired",
        debug_folder=job.logs / "debug",
    )
    for folder in (options.scratch, options.debug_folder):
        shutil.rmtree(folder, ignore_errors=True)
    with job.step("Repair"):
        members, bundled_from = repair(contents.members, options)
    given = {member.path for member in contents.members}
    added = (member for member in members if member.path not in given)
    bundled = [member for member in added if _is_bundled(member, options)]
    sources = [member.source for member in contents.members]
    return replace(
        contents, members=members, bundled=bundled, bundled_from=bundled_from, sources=sources
    )


def _is_bundled(member: Member, options: RepairOptions) -> bool:
    """Not a stub, and not a packed library under a new name."""
    is_in_folder = member.path.startswith(f"{options.library_folder}/")
    return is_in_folder and reader.read(member.path, member.source).has_code


def repair(members: Sequence[Member], options: RepairOptions) -> tuple[list[Member], list[Path]]:
    """Return the members with repaired binaries, and the files that were bundled."""
    resolver, scratch = bundle.Resolver(members, options), options.scratch.absolute()
    plans = resolver.resolve()
    patchelf = options.patchelf() if any(map(_patches, plans)) else Path()
    repaired = threads.parallel_map(
        lambda one: _apply(one, options, patchelf), plans, cores.usable()
    )
    protected = list(own_symbols.protect(members, repaired, scratch))
    by_path = {member.path: member for member in (*members, *repaired, *protected)}
    for alias, real in resolver.aliases.items():
        aliases.write(scratch / alias.name, alias.name, real)
        by_path[alias.name] = replace(
            by_path[real.name], path=alias.name, source=scratch / alias.name
        )
    return sorted(by_path.values()), [plan.member.source for plan in plans if plan.is_bundled]


def _patches(plan: bundle.LinkPlan) -> list[list[str]]:
    """One run of patchelf for each kind of change, as it can corrupt its tables with several."""
    return [*bundle.patchelf_arguments(plan), *runpath.patchelf_arguments(plan)]


def _apply(plan: bundle.LinkPlan, options: RepairOptions, patchelf: Path) -> Member:
    member, binary, patches = plan.member, plan.binary, _patches(plan)
    objcopy = options.objcopy if options.objcopy and strip.can_strip(binary) else None
    if not (objcopy or patches):
        return member
    copy = options.scratch.absolute() / member.path
    copy.parent.mkdir(parents=True, exist_ok=True)
    if objcopy:  # Before patching, because objcopy misaligns the segments that patchelf adds.
        strip.write_stripped(binary, copy, options.debug_folder, objcopy)
    else:
        shutil.copyfile(member.source, copy)
    copy.chmod(0o755 if member.is_executable else 0o644)
    if plan.own_versions:
        symbol_versions.rename(copy, plan.own_versions)
    if cxx_runtime.LIBSTDCXX in plan.own_versions:  # GCC does this itself, except with LTO.
        symbol_tables.make_unique(copy, cxx_runtime.SHARED_VARIABLES)
    page_size = ["--page-size", str(MAX_PAGE_SIZE)] if binary.arch == Arch.AARCH64 else []
    for patch in patches:
        command: process.Command = [patchelf, *page_size, *patch, copy]
        process.output_of(command, BuildError, f"patchelf cannot repair {member.path}")
    return replace(member, source=copy)
