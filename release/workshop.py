"""Takes the chosen builds of a project through Bazel, pack, audit and try."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from packaging.version import Version

from wheelyard.core import console, files, git
from wheelyard.core.config import bytes_in
from wheelyard.core.errors import BuildError, UsageError
from wheelyard.core.plans import Plan, needed_for
from wheelyard.core.platforms import Build, Platform
from wheelyard.core.project import Distribution, Project
from wheelyard.release.audit.cuda import CudaOptions
from wheelyard.release.audit.stage import audit
from wheelyard.release.build import bazel_tests
from wheelyard.release.build.builder import Builder, work_folder
from wheelyard.release.build.collect import Maker
from wheelyard.release.record import (
    TESTS_LEFT_OUT,
    Check,
    Record,
    Status,
    Wheel,
    require_no_failure,
)
from wheelyard.release.testing import junit, stage, wheel_test
from wheelyard.toolchains.components import Component


@contextmanager
def locking(project: Project) -> Iterator[None]:
    """Keep other tasks out of the project, and leave no scratch files behind."""
    files.make_output_folder(project.artifacts)
    lock = FileLock(project.artifacts / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise UsageError(
            f"wheelyard is already at work in {project.root}", "Wait for it."
        ) from error
    _clear_scratch(project)
    try:
        yield
    finally:
        _clear_scratch(project)
        lock.release()


@contextmanager
def holding(project: Project) -> Iterator[junit.Report]:
    """Take the project's artifacts folder for one run, and leave that run's JUnit file in it."""
    report = junit.Report()
    with locking(project):
        try:
            yield report
        finally:
            report.write(project.artifacts / "junit.xml")


def _scratch(project: Project) -> Path:
    return project.artifacts / ".scratch"


def _clear_scratch(project: Project) -> None:
    for folder in (_scratch(project), work_folder(project)):
        shutil.rmtree(folder, ignore_errors=True)


@dataclass
class Bench:
    """One distribution's share of the chosen builds."""

    builder: Builder
    plans: Sequence[Plan]
    tests: dict[Platform, Check] = field(default_factory=dict)
    seconds: dict[Build, float] = field(default_factory=dict)

    @property
    def distribution(self) -> Distribution:
        return self.builder.distribution

    def needs(self, *, for_wheels: bool) -> list[Component]:
        parts, needed = self.builder.store.components, self.builder.needs()
        for plan in self.plans if for_wheels else ():
            needed += [parts.patchelf, *parts.to_strip(plan.build.platform)]
            needed += [part for build in plan.serves for part in parts.to_run(build)]
        return needed

    def tests_of(self, platform: Platform) -> Check:
        none_listed = Check("tests", Status.NOT_RUN, "the config lists none")
        return self.tests.get(
            platform, TESTS_LEFT_OUT if self.distribution.config.tests_on(platform) else none_listed
        )

    @contextmanager
    def timing(self, build: Build) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[build] = self.seconds.get(build, 0) + time.monotonic() - started


def benches_for(
    project: Project, builds: Sequence[Build], bazel_arguments: Sequence[str] = ()
) -> list[Bench]:
    return [
        Bench(Builder(distribution, [plan.build for plan in plans], bazel_arguments), plans)
        for distribution in project.distributions
        if (plans := needed_for(distribution.config.plans, builds))
    ]


class Workshop:
    """Call `test` if wanted, then `make` and `prove`, while `holding` the project."""

    def __init__(
        self,
        project: Project,
        builds: Sequence[Build],
        report: junit.Report,
        bazel_arguments: Sequence[str] = (),
        included: Sequence[Path] = (),
    ) -> None:
        self._project = project
        self._report = report
        self._benches = benches_for(project, builds, bazel_arguments)
        self._makers = [Maker(bench.builder, _scratch(project)) for bench in self._benches]
        for bench in self._benches:
            wheel_test.source_files(
                bench.distribution
            )  # A wrong entry is found before the long steps.
        self._commit = git.commit_of(project.checkout, apart_from=included)

    def install(self, *, for_wheels: bool) -> None:
        for bench in self._benches:
            bench.builder.store.install(bench.needs(for_wheels=for_wheels))

    def test(self, version: Version | None) -> dict[str, Check]:
        """Run Bazel's tests once on each platform, with its first Python."""
        results = {}
        for bench in self._benches:
            for build in (plan.build for plan in bench.plans):
                patterns = bench.distribution.config.tests_on(build.platform)
                if patterns and build.platform not in bench.tests:
                    with bench.timing(build):
                        tested = bazel_tests.run(bench.builder, build, version, self._report)
                    bench.tests[build.platform] = tested
                results[bench.distribution.title(build.platform)] = bench.tests_of(build.platform)
        return results

    def make(self, version: Version | None) -> list[Wheel]:
        wheels = []
        for bench, maker in zip(self._benches, self._makers, strict=True):
            for plan in bench.plans:
                with bench.timing(plan.build):
                    wheel = Wheel.unrecorded(maker.make(plan, version))
                wheels.append(Wheel(wheel.path, self._record(wheel.record, bench, plan)))
                _require_one_release(wheels[0], wheels[-1], self._project)
        return wheels

    def prove(self, packed: Sequence[Wheel]) -> list[Wheel]:
        """Audit each wheel, then try each. The first failure is raised."""
        cells = [(bench, plan) for bench in self._benches for plan in bench.plans]
        audited = [self._audit(wheel, *cell) for wheel, cell in zip(packed, cells, strict=True)]
        proven = []
        for wheel, (bench, plan) in zip(audited, cells, strict=True):
            with bench.timing(plan.build):
                attempt = stage.Attempt(bench.distribution, bench.builder.store, wheel, plan.serves)
                tried = attempt.run(self._project, audited, self._report, reuse=True)
            require_no_failure([tried], attempt.advice)
            seconds = round(bench.seconds[plan.build], 1)
            proven.append(Wheel(tried.path, msgspec.structs.replace(tried.record, seconds=seconds)))
        return proven

    def _audit(self, wheel: Wheel, bench: Bench, plan: Plan) -> Wheel:
        config, store, promise = bench.distribution.config, bench.builder.store, None
        if config.cuda and config.has_kernels:
            toolkit = store.folder(store.components.cuda(config.cuda))
            promise = CudaOptions(config.cuda, toolkit / "bin/cuobjdump")
        with (
            bench.timing(plan.build),
            console.step(f"Audit {bench.distribution.title(plan.build)}"),
        ):
            wheel = audit(wheel, promise, max_bytes=bytes_in(config.max_size or ""))
            require_no_failure([wheel], "No wheel was kept or published.")
        return wheel

    def _record(self, of_file: Record, bench: Bench, plan: Plan) -> Record:
        config, cuda = bench.distribution.config, bench.distribution.config.cuda
        others = (one for one in self._project.distributions if one.name != bench.distribution.name)
        return msgspec.structs.replace(
            of_file,
            build=str(plan.build),
            matrix=_matrix_of(bench.distribution),
            siblings={str(distribution.name): _matrix_of(distribution) for distribution in others},
            commit=self._commit,
            compiler=config.compiler,
            cuda=cuda.version if cuda else None,
            gpu_archs=tuple(f"sm_{one}" for one in (cuda.capabilities if cuda else ())),
            external_libraries=tuple(config.external_libraries),
            toolchain=bench.builder.bazel.toolchain_digest(plan.build),
            checks=(bench.tests_of(plan.build.platform),),
            needs_gpu=config.has_kernels
            and any(config.publish.needs_gpu(str(one)) for one in plan.serves),
        )


def _matrix_of(distribution: Distribution) -> tuple[str, ...]:
    return tuple(str(plan.build) for plan in distribution.config.plans)


def _require_one_release(first: Wheel, last: Wheel, project: Project) -> None:
    """Where the config gives no name or version, the builds must agree."""
    if first.version != last.version or (first.project != last.project and not project.names):
        raise BuildError(
            f"{first.path.name} and {last.path.name} cannot be of one release",
            "Give the build a version that does not depend on the time or the platform.",
        )
