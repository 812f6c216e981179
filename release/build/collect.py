"""The build stage: build `files`, or a wheel to adopt, and return the wheel's contents."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel import repositories, workdir
from wheelyard.bazel.events import Events
from wheelyard.bazel.invocation import Invocation
from wheelyard.core import instruments
from wheelyard.core.platforms import Platform
from wheelyard.core.project import Distribution
from wheelyard.release.build import adoption, contents, cpu_flags, omissions, stubs
from wheelyard.release.build.builder import Builder
from wheelyard.release.job import Contents, Job
from wheelyard.release.wheel import pack
from wheelyard.release.wheel.pack import Member


def run(builder: Builder, job: Job, version: Version | None) -> Contents:
    """Without a version, an adopted wheel keeps its own."""
    if job.distribution.config.adopts:
        built = _adopt(builder, job, version)
    else:
        assert version, "a distribution made of `files` has a [project] table"
        built = _from_files(builder, job, version)
    info, config = built.dist_info.requiring(job.requirements), job.distribution.config
    if config.instrument:
        info = replace(info, files={**info.files, instruments.MARKER: config.instrument.encode()})
    keeps_symbols = bool(
        job.toolchain.bazel_arguments and built.bazel_flags
    ) and builder.bazel.is_asked_to_debug(builder.bazel_job(job.plan.build, version, job.logs))
    return replace(built, dist_info=info, keeps_symbols=keeps_symbols)


def _from_files(builder: Builder, job: Job, version: Version) -> Contents:
    distribution, config = job.distribution, job.distribution.config
    members = builder.source_members()
    bin_folders: tuple[Path, ...] = ()
    events, flags = list[Events](), tuple[str, ...]()
    if distribution.labels or config.before_build or config.stubgen:
        with job.step("Build") as step:
            bazel_job = builder.prepare(job.plan.build, version, job.logs, step)
            if config.before_build:
                members = builder.list_sources()
            if labels := distribution.labels:
                flags = _checked_flags(builder, job, bazel_job)
                events = [builder.bazel.build(bazel_job, list(labels.values()), step)]
                built = _members_of(distribution, events[0])
                members, bin_folders = [*members, *built], _bin_folders([m.source for m in built])
            stubgen_job = replace(bazel_job, logs=job.logs / "stubgen")
            for label in map(distribution.project.absolute, config.stubgen):
                generate = partial(builder.bazel.run, stubgen_job, label, step)
                members += stubs.generate(label, generate, members, bin_folders)
    members = contents.arrange(members)
    omissions.require_no_ignored(distribution, members, builder.tracer)
    found = Contents(
        pack.make_dist_info(distribution, distribution.labelled(version)), members, bin_folders
    )
    return _with_targets(job, replace(found, bazel_flags=flags), events)


def _members_of(distribution: Distribution, events: Events) -> list[Member]:
    exclude = distribution.config.exclude
    return [
        member
        for entry, label in distribution.labels.items()
        for member in contents.from_outputs(entry, label, events.outputs_of(label), exclude)
    ]


def _checked_flags(builder: Builder, job: Job, bazel_job: Invocation) -> tuple[str, ...]:
    flags = builder.bazel.shaping_flags(bazel_job)
    cpu_flags.require_declared(job, flags)
    return flags


def _with_targets(job: Job, found: Contents, commands: Sequence[Events]) -> Contents:
    """Add what Bazel says of the targets in the wheel's binaries."""
    workspace, adopts = job.distribution.project.workspace, job.distribution.config.adopts
    linked, runfiles = list[repositories.Repository](), dict[str, str]()
    for events in commands:
        cpu_flags.require_no_native(job, repositories.listed(events, "copt"))
        linked += repositories.linked_in(events, workspace, with_data=adopts)
        runfiles |= repositories.listed(events, "runfile")
    return replace(found, repositories=list(dict.fromkeys(linked)), runfiles=runfiles)


def _adopt(builder: Builder, job: Job, version: Version | None) -> Contents:
    distribution = job.distribution
    with job.step("Build") as step:
        bazel_job = builder.prepare(job.plan.build, version, job.logs, step)
        _checked_flags(builder, job, bazel_job)
        if distribution.config.target:
            label = distribution.project.absolute(distribution.config.target)
            events = [builder.bazel.build(bazel_job, [label], step)]
            outputs = [one.path for one in events[0].outputs_of(label)]
            bin_folders = _bin_folders(outputs)
        else:
            outputs, events = builder.run_command(bazel_job, step)
            bin_folders = bin_folders_of_command(distribution, job.plan.build.platform)
            _remove_bazel_links(distribution)
            if targets := list(
                map(distribution.project.absolute, distribution.config.check.targets)
            ):
                events = [builder.bazel.list_linked(bazel_job, targets, step)]
        wheel = adoption.find_wheel(outputs, distribution)
        folder = workdir.scratch(distribution.project) / "adopted"
        shutil.rmtree(folder, ignore_errors=True)
        dist_info, members = adoption.unpack(wheel, distribution, version, folder)
        flags = _checked_flags(builder, job, bazel_job)  # The command may have written some.
        if distribution.config.command:
            builder.tracer.add_packed(_files_of(dist_info, members), bin_folders)
        adoption.suggest_abi(wheel, members, job.plan)
    found = Contents(dist_info, members, bin_folders, wheel, bazel_flags=flags)
    return _with_targets(job, found, events)


def _files_of(dist_info: pack.DistInfo, members: Sequence[Member]) -> list[Path]:
    licences = (path for name, path in dist_info.files.items() if name.startswith("licenses/"))
    return [*(one.source for one in members), *(one for one in licences if isinstance(one, Path))]


def bin_folders_of_command(distribution: Distribution, platform: Platform) -> tuple[Path, ...]:
    """Follow Bazel's convenience links, which a setup.py often puts into its build folder.

    A link that another platform's build left is ignored, so that it supplies no library.
    """
    links = [distribution.project.workspace / "bazel-bin"]
    if distribution.config.uses_project_compiler:  # Its output folders are not named by platform.
        return _bin_folders([links[0].resolve()])
    links += distribution.project.root.glob("build/*/*bazel-bin")
    found = _bin_folders([link.resolve() for link in links])
    return tuple(folder for folder in found if folder.parent.name.startswith(f"{platform}-"))


def _remove_bazel_links(distribution: Distribution) -> None:
    """The next setup.py would walk the toolchains through them, for minutes under qemu."""
    for link in distribution.project.root.glob("build/*/*bazel-*"):
        if link.is_symlink() and "execroot" in link.readlink().parts:
            link.unlink()


def _bin_folders(outputs: Sequence[Path]) -> tuple[Path, ...]:
    above = (folder for output in outputs for folder in (output, *output.parents))
    return tuple(sorted({one for one in above if one.match("execroot/*/bazel-out/*/bin")}))
