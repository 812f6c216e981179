"""Makes a wheel in any of the three ways, and mends its binaries."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel.job import Job
from wheelyard.core import console
from wheelyard.core.plans import Plan
from wheelyard.core.platforms import Platform
from wheelyard.core.project import Distribution
from wheelyard.release.build import adoption, contents, stubs
from wheelyard.release.build.builder import Builder
from wheelyard.release.repair.stage import RepairOptions, repair
from wheelyard.release.wheel import pack
from wheelyard.release.wheel.pack import Member


@dataclass(frozen=True)
class _Made:
    """What goes into a wheel, and the `bazel-bin` folders that its binaries came from."""

    described: pack.DistInfo
    members: Sequence[Member]
    bin_folders: tuple[Path, ...]


class Maker:
    """For the wheels of one distribution."""

    def __init__(self, builder: Builder, folder: Path) -> None:
        self._builder = builder
        self._distribution = builder.distribution
        self._folder = folder
        self._scratch = folder / "parts"
        # Read now, so that a wrong entry is found before the long steps.
        may_be_written = self._distribution.config.before_build
        self._sources = [] if may_be_written else contents.from_sources(self._distribution)

    def make(self, plan: Plan, version: Version | None) -> Path:
        """Without a version, the adopted wheel's own is kept."""
        self._scratch.mkdir(parents=True)
        made = (self._adopt if self._distribution.config.adopts else self._collect)(plan, version)
        with console.step(
            f"Pack {self._distribution.title(plan.build)} as {made.described.version}"
        ):
            members = repair(made.members, self._mending(plan, made))
            path = pack.pack(made.described, plan, members, self._folder)
        shutil.rmtree(self._scratch)
        return path

    def _collect(self, plan: Plan, version: Version | None) -> _Made:
        assert version, "a distribution made of `files` has a [project] table"
        distribution, members = self._distribution, self._sources
        bin_folders: tuple[Path, ...] = ()
        if distribution.labels or distribution.config.before_build or distribution.config.stubgen:
            with console.step(f"Build {distribution.title(plan.build)}") as step:
                job = self._builder.prepare(
                    plan.build, version, distribution.logs(plan.build), step
                )
                if distribution.config.before_build:
                    members = contents.from_sources(distribution)
                built = self._build_labels(job, step)
                members, bin_folders = (
                    [*members, *built],
                    _bin_folders([one.source for one in built]),
                )
                for label in map(distribution.project.absolute, distribution.config.stubgen):
                    generating = replace(job, logs=job.logs / "stubgen")
                    run = partial(self._builder.bazel.run, generating, label, step)
                    members += stubs.generate(label, run, members, bin_folders)
        return _Made(
            pack.make_dist_info(distribution, version), contents.arrange(members), bin_folders
        )

    def _build_labels(self, job: Job, step: console.Step) -> list[Member]:
        if not (labels := self._distribution.labels):
            return []
        events = self._builder.bazel.build(job, list(labels.values()), step)
        exclude = self._distribution.config.exclude
        return [
            member
            for entry, label in labels.items()
            for member in contents.from_outputs(entry, label, events.outputs_of(label), exclude)
        ]

    def _adopt(self, plan: Plan, version: Version | None) -> _Made:
        distribution, builder = self._distribution, self._builder
        with console.step(f"Build {distribution.title(plan.build)}") as step:
            job = builder.prepare(plan.build, version, distribution.logs(plan.build), step)
            if distribution.config.target:
                label = distribution.project.absolute(distribution.config.target)
                made = [
                    one.path for one in builder.bazel.build(job, [label], step).outputs_of(label)
                ]
                bin_folders = _bin_folders(made)
            else:
                made = builder.run_command(job, step)
                bin_folders = bin_folders_of_command(distribution, plan.build.platform)
                _remove_bazels_links(distribution)
            wheel = adoption.choose(made, distribution)
            folder = self._scratch / "adopted"
            described, members = adoption.take_apart(wheel, distribution, version, folder)
            adoption.mind_tags(wheel, members, plan)
        return _Made(described, members, bin_folders)

    def _mending(self, plan: Plan, made: _Made) -> RepairOptions:
        store, distribution, arch = (
            self._builder.store,
            self._distribution,
            plan.build.platform.arch,
        )
        debug_folder = distribution.logs(plan.build) / "debug"
        shutil.rmtree(debug_folder, ignore_errors=True)
        # bazel-bin is OUTPUT_BASE/execroot/WORKSPACE/bazel-out/CONFIGURATION/bin.
        output_bases = {folder.parents[4] for folder in made.bin_folders}
        compiler = map(store.folder, store.components.to_strip(plan.build.platform))
        return RepairOptions(
            objcopy=Path(*compiler, f"bin/{arch.triple}-objcopy"),
            patchelf=store.folder(store.components.patchelf) / "bin/patchelf",
            platform=plan.build.platform,
            library_folder=f"{made.described.escaped_name}.libs",
            project_roots=(distribution.project.workspace, *sorted(output_bases)),
            bin_folders=made.bin_folders,
            external_libraries=distribution.config.external_libraries,
            requirements=made.described.requirements,
            strip=distribution.config.strip,
            scratch=self._scratch / "mended",
            debug_folder=debug_folder,
        )


def bin_folders_of_command(distribution: Distribution, platform: Platform) -> tuple[Path, ...]:
    """By Bazel's links, which many a setup.py puts into its build folder.

    One that another platform's build left must not supply a library.
    """
    links = [distribution.project.workspace / "bazel-bin"]
    if distribution.config.uses_project_compiler:  # Its folders' names do not tell the platform.
        return _bin_folders([links[0].resolve()])
    links += distribution.project.root.glob("build/*/*bazel-bin")
    found = _bin_folders([link.resolve() for link in links])
    return tuple(folder for folder in found if folder.parent.name.startswith(f"{platform}-"))


def _remove_bazels_links(distribution: Distribution) -> None:
    """The next setup.py would walk the toolchains through them, for minutes under qemu."""
    for link in distribution.project.root.glob("build/*/*bazel-*"):
        if link.is_symlink() and "execroot" in link.readlink().parts:
            link.unlink()


def _bin_folders(outputs: Sequence[Path]) -> tuple[Path, ...]:
    above = (folder for output in outputs for folder in (output, *output.parents))
    return tuple(sorted({one for one in above if one.match("execroot/*/bazel-out/*/bin")}))
