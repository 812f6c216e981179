"""Repair a wheel's binaries before packing: bundle libraries, strip, then patch."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelyard.core import cores, process, threads
from wheelyard.core.errors import BuildError
from wheelyard.core.platforms import Arch
from wheelyard.release import workdir
from wheelyard.release.elf.reader import MAX_PAGE_SIZE
from wheelyard.release.job import BaseJob, Contents, NativeJob, WheelJob
from wheelyard.release.repair import bundle, runpath, strip, symbol_versions
from wheelyard.release.repair.compiler_libraries import CompilerLibraries
from wheelyard.release.wheel.pack import Member
from wheelyard.toolchains import cxx_runtime, native_tools, symbol_tables


@dataclass(frozen=True, kw_only=True)
class RepairOptions(bundle.BundleOptions):
    """Adds the tools and the output folders. objcopy is needed only to strip."""

    objcopy: Path
    patchelf: Path
    strip: bool
    scratch: Path
    debug_folder: Path


def run(job: WheelJob, contents: Contents) -> Contents:
    tools, folder_of, platform = job.store.components, job.store.folder, job.plan.build.platform
    options = replace(
        _options(job, contents),
        compiler_libraries=CompilerLibraries.of(job, contents.dist_info.escaped_name),
        objcopy=Path(
            *map(folder_of, tools.to_strip(platform)), f"bin/{platform.arch.triple}-objcopy"
        ),
        patchelf=folder_of(tools.patchelf) / "bin/patchelf",
    )
    return _repaired(contents, options)


def run_native(job: NativeJob, contents: Contents) -> Contents:
    """The system's libraries, its libstdc++ included, stay where they are."""
    options = replace(_options(job, contents), is_native=True)
    options = replace(options, strip=options.strip and bool(shutil.which(options.objcopy)))
    if any(map(_patches, bundle.Resolver(contents.members, options).resolve())):
        options = replace(options, patchelf=native_tools.patchelf(job.distribution.project))
    return _repaired(contents, options)


def _repaired(contents: Contents, options: RepairOptions) -> Contents:
    plans = bundle.Resolver(contents.members, options).resolve()
    members, given = (
        _apply_all(contents.members, plans, options),
        {m.path for m in contents.members},
    )
    return replace(
        contents,
        members=members,
        bundled=[member for member in members if member.path not in given],
        bundled_from=[plan.member.source for plan in plans if plan.is_bundled],
    )


def _options(job: BaseJob, contents: Contents) -> RepairOptions:
    """The options with the tools on PATH. Their output folders are emptied."""
    project, config = job.distribution.project, job.distribution.config
    # bazel-bin is OUTPUT_BASE/execroot/WORKSPACE/bazel-out/CONFIGURATION/bin.
    output_bases = sorted({folder.parents[4] for folder in contents.bin_folders})
    options = RepairOptions(
        platform=job.plan.build.platform,
        library_folder=f"{contents.dist_info.escaped_name}.libs",
        project_roots=(project.workspace, *output_bases),
        bin_folders=contents.bin_folders,
        external_libraries=config.external_libraries,
        requirements=contents.dist_info.requirements,
        objcopy=Path("objcopy"),
        patchelf=Path("patchelf"),
        strip=config.strip,
        scratch=workdir.scratch(project) / "repaired",
        debug_folder=job.logs / "debug",
    )
    for folder in (options.scratch, options.debug_folder):
        shutil.rmtree(folder, ignore_errors=True)
    return options


def repair(members: Sequence[Member], options: RepairOptions) -> list[Member]:
    """Return the members with repaired copies of the binaries. The audit reports what is left."""
    return _apply_all(members, bundle.Resolver(members, options).resolve(), options)


def _apply_all(
    members: Sequence[Member], plans: Sequence[bundle.LinkPlan], options: RepairOptions
) -> list[Member]:
    repaired = threads.parallel_map(lambda plan: _apply(plan, options), plans, cores.usable())
    return sorted({member.path: member for member in (*members, *repaired)}.values())


def _patches(plan: bundle.LinkPlan) -> list[list[str]]:
    """One run of patchelf for each kind of change, as it can corrupt its tables with several."""
    return [*bundle.patchelf_arguments(plan), *runpath.patchelf_arguments(plan)]


def _apply(plan: bundle.LinkPlan, options: RepairOptions) -> Member:
    member, binary, patches = plan.member, plan.binary, _patches(plan)
    strips = options.strip and strip.can_strip(binary)
    if not (strips or patches):
        return member
    copy = options.scratch.absolute() / member.path
    copy.parent.mkdir(parents=True, exist_ok=True)
    if strips:  # Before patching, because objcopy misaligns the segments that patchelf adds.
        strip.write_stripped(binary, copy, options.debug_folder, options.objcopy)
    else:
        shutil.copyfile(member.source, copy)
    copy.chmod(0o755 if member.is_executable else 0o644)
    if plan.own_versions:
        symbol_versions.rename(copy, plan.own_versions)
    if cxx_runtime.LIBSTDCXX in plan.own_versions:  # GCC does this itself, except with LTO.
        symbol_tables.make_unique(copy, cxx_runtime.SHARED_VARIABLES)
    page_size = ["--page-size", str(MAX_PAGE_SIZE)] if binary.arch == Arch.AARCH64 else []
    for patch in patches:
        command: process.Command = [options.patchelf, *page_size, *patch, copy]
        process.output_of(command, BuildError, f"patchelf cannot repair {member.path}")
    return replace(member, source=copy)
