"""Set up one run of the pipeline: lock the project, install toolchains and trace inputs."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wheelyard.bazel import workdir
from wheelyard.bazel.inputs import Inputs
from wheelyard.bazel.invocation import Invocation
from wheelyard.bazel.locked import Bazel
from wheelyard.core import console, installed, instruments
from wheelyard.core.checkout import Checkout
from wheelyard.core.errors import BuildError, CheckError, UsageError
from wheelyard.core.matrix import Build, first_of_each_platform, select
from wheelyard.core.platforms import Platform, host_arch
from wheelyard.core.project import Project
from wheelyard.release import coverage
from wheelyard.release.build.builder import Builder
from wheelyard.release.dist import output
from wheelyard.release.dist.files import DistFile
from wheelyard.release.job import Job
from wheelyard.release.provenance.ledger import Ledger, Strictness
from wheelyard.release.repair import symbols
from wheelyard.release.testing import junit, wheel_test
from wheelyard.release.toolchain import locked
from wheelyard.toolchains.lock import locking
from wheelyard.toolchains.locked_tools import LockedTools


@dataclass(frozen=True)
class Request:
    """What the command line asks of the pipeline."""

    project: Project
    only: Sequence[str] = ()
    bazel_arguments: Sequence[str] = ()
    nightly: bool = False
    included: Sequence[Path] = ()
    """Folders of files that other jobs made. They do not make the checkout dirty."""
    out_option: Path | None = None
    instrument: str = ""
    """A sanitizer, or "coverage"."""

    @property
    def out(self) -> Path:
        if self.instrument:  # Not among the wheels that can be published.
            return self.out_option or self.project.artifacts / self.instrument / "wheels"
        return self.out_option or self.project.root / "dist"

    @property
    def builds(self) -> list[Build]:
        selected = select(self.project.config.matrix, self.only)
        if not self.instrument:
            return selected
        if not (native := [one for one in selected if one.platform.arch == host_arch()]):
            problem = f"none of the selected builds is for {host_arch()}"
            raise UsageError(problem, "Sanitizers and coverage do not run under qemu.")
        # Builds share the paths of their objects, which coverage reads at the end.
        return native[:1] if self.instrument == instruments.COVERAGE else native

    @cached_property
    def checkout(self) -> Checkout | None:
        """One commit for the whole task, also if HEAD moves."""
        return Checkout.at_head(self.project.root)

    def ledger(self, strictness: Strictness = Strictness.WHEELS) -> Ledger:
        return Ledger(self.project, self.checkout, [*self.included, self.out.resolve()], strictness)


@dataclass(frozen=True)
class Run:
    """A locked project, with a builder for each distribution."""

    project: Project
    builders: Sequence[Builder]
    report: junit.Report
    ledger: Ledger

    @property
    def jobs(self) -> list[Job]:
        return [job for builder in self.builders for job in builder.jobs]

    @property
    def platforms(self) -> list[tuple[Builder, list[Job]]]:
        """The jobs of each distribution and platform."""
        found: dict[tuple[Builder, Platform], list[Job]] = {}
        for builder in self.builders:
            for job in builder.jobs:
                found.setdefault((builder, job.plan.build.platform), []).append(job)
        return [(builder, jobs) for (builder, _), jobs in found.items()]

    @property
    def tests_may_overlap(self) -> bool:
        return all(one.distribution.config.wheel_test.parallel for one in self.builders)

    def last_build_before_wheel_tests(self, *, with_tests: bool) -> Job:
        """A wheel test needs its siblings, and reads files that a project's script may rewrite.

        It may also need a port or a GPU that a Bazel test takes.
        """
        configs = [one.config for one in self.project.distributions]
        if len(self.project.names) > 1 or any(one.command or one.before_build for one in configs):
            return self.jobs[-1]
        if with_tests and not self.tests_may_overlap:
            for _, (job, *_) in reversed(self.platforms):
                if job.distribution.config.tests_on(job.plan.build.platform):
                    return job
        return self.jobs[0]

    def replaces(self, earlier: DistFile) -> bool:
        own = (job for job in self.jobs if job.distribution.may_be(earlier.project))
        return any(earlier.record.build == str(job.plan.build) for job in own)

    def stamp(self, dist_files: Sequence[DistFile]) -> list[DistFile]:
        """Put the commit, and what it lacks, into each record. Nothing may be read after this."""
        for builder in self.builders:
            self.ledger.add_inputs(wheel_test.inputs_of(builder.distribution))
        origin = self.ledger.finish()
        stamp = {"commit": origin.commit, "dirty": origin.dirty, "wheelyard": installed.version()}
        return [one.with_record(**stamp) for one in dist_files]

    def with_sdists(self, wheels: Sequence[DistFile]) -> list[tuple[Builder, DistFile]]:
        """The builder and the first wheel of each distribution, if the project has sdists."""
        wheel_of = dict(zip(self.jobs, wheels, strict=True))
        builders = self.builders if self.project.config.sdist else ()
        by_name: dict[str | None, Builder] = {}
        for builder in sorted(builders, key=lambda one: not one.distribution.config.is_default):
            by_name.setdefault(builder.distribution.name, builder)
        return [(builder, wheel_of[builder.jobs[0]]) for builder in by_name.values()]


@contextmanager
def open_run(request: Request, strictness: Strictness) -> Iterator[Run]:
    project, builds, makes_wheels = request.project, request.builds, strictness != Strictness.TESTS
    if makes_wheels:
        output.require_writable(request.out)
        symbols.require_stripping(project)
    else:
        builds = first_of_each_platform(builds)
    with workdir.locked(project), junit.collecting(project) as report:
        ledger = request.ledger(strictness)
        if request.instrument == instruments.COVERAGE:
            coverage.forget(project)
        toolchains = locked.for_builds(project, builds, request.bazel_arguments, request.instrument)
        builders = [Builder(toolchain, ledger) for toolchain in toolchains]
        for builder in builders:  # Find a wrong path in the config before the long steps.
            builder.source_members()
            wheel_test.source_files(builder.distribution)
            ledger.add_inputs(Inputs(builder.distribution.config_files()))
        run = Run(project, builders, report, ledger)
        for toolchain in toolchains:
            toolchain.install(for_wheels=makes_wheels)
        failed = project.artifacts / "failed"
        if makes_wheels:
            shutil.rmtree(failed, ignore_errors=True)
        try:
            yield run
        except (BuildError, CheckError) as error:
            if makes_wheels:
                output.remove_earlier(request.out, run.replaces)  # None may pass for this run.
            if isinstance(error, CheckError) and output.keep_failed(
                workdir.scratch(project), failed
            ):
                error.advice = f"{error.advice}\nThe wheels are kept in {failed}".lstrip()
            raise


def clean(project: Project) -> None:
    distribution = project.distributions[0]
    tools = LockedTools(distribution, locking.pins_for_bazel(project))  # There may be no lock file.
    bazel = Bazel(distribution, tools, ())
    invocation = Invocation(project.config.matrix[0], None, project.logs("clean"))
    with workdir.locked(project):
        tools.install(bazel.needs())
        with console.step("Stop Bazel and delete its outputs") as step:
            bazel.clean(invocation, step)
