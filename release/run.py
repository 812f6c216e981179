"""Set up one run of the pipeline: lock the project, install toolchains, start build records."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wheelyard.bazel.inputs import Inputs
from wheelyard.core import installed
from wheelyard.core.checkout import Checkout
from wheelyard.core.errors import BuildError, CheckError
from wheelyard.core.platforms import Build, first_of_each_platform, select
from wheelyard.core.project import Distribution, Project
from wheelyard.release import output, workdir
from wheelyard.release.build import bazel_tests
from wheelyard.release.build.builder import Builder, builders_for
from wheelyard.release.dist_files import DistFile
from wheelyard.release.job import WheelJob
from wheelyard.release.provenance.ledger import Ledger, Strictness
from wheelyard.release.record import Check, Wheel
from wheelyard.release.symbols import collect as symbols
from wheelyard.release.testing import junit, wheel_test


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

    @property
    def out(self) -> Path:
        return self.out_option or self.project.root / "dist"

    @property
    def builds(self) -> list[Build]:
        return select(self.project.config.matrix, self.only)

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
    def jobs(self) -> list[WheelJob]:
        return [job for builder in self.builders for job in builder.jobs]

    def stamp(self, dist_files: Sequence[DistFile]) -> list[DistFile]:
        """Put the commit, and what it lacks, into each record. Nothing may be read after this."""
        for builder in self.builders:
            self.ledger.add_inputs(wheel_test.inputs_of(builder.distribution))
        origin = self.ledger.finish()
        stamp = {"commit": origin.commit, "dirty": origin.dirty, "wheelyard": installed.version()}
        return [one.with_record(**stamp) for one in dist_files]

    def record(
        self, builder: Builder, job: WheelJob, wheel: Wheel, tests: Mapping[str, Check]
    ) -> Wheel:
        """Start the build record of a packed wheel. `tests` is empty if they were skipped."""
        distribution, build = job.distribution, job.plan.build
        config, cuda = distribution.config, distribution.config.cuda
        siblings = (one for one in self.project.distributions if one.name != distribution.name)
        skipped = not tests and bool(config.tests_on(build.platform))
        not_run = bazel_tests.SKIPPED if skipped else bazel_tests.NONE_LISTED
        needs_gpu = any(config.publish.needs_gpu(str(one)) for one in job.plan.serves)
        return wheel.with_record(
            build=str(build),
            matrix=_matrix_of(distribution),
            siblings={str(sibling.name): _matrix_of(sibling) for sibling in siblings},
            bazel_flags=builder.flags_used.get(build, ()),
            compiler=config.compiler,
            cuda=cuda.version if cuda else None,
            gpu_archs=tuple(f"sm_{one}" for one in cuda.capabilities) if cuda else (),
            external_libraries=tuple(config.external_libraries),
            toolchain=builder.bazel.toolchain_digest(build),
            debug_files=symbols.run(job, wheel.path),
            checks=(tests.get(distribution.title(build.platform), not_run),),
            tests_skipped=skipped,
            needs_gpu=config.has_kernels and needs_gpu,
            api=config.api,
        )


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
        builders = builders_for(project, builds, request.bazel_arguments, ledger)
        for builder in builders:  # Find a wrong path in the config before the long steps.
            builder.source_members()
            wheel_test.source_files(builder.distribution)
            ledger.add_inputs(Inputs(builder.distribution.config_files()))
        run = Run(project, builders, report, ledger)
        for builder in builders:
            builder.store.install(builder.components(for_wheels=makes_wheels))
        try:
            yield run
        except (BuildError, CheckError):
            if makes_wheels:
                output.remove_earlier(run.jobs, request.out)
            raise


def _matrix_of(distribution: Distribution) -> tuple[str, ...]:
    return tuple(str(plan.build) for plan in distribution.config.plans)
