"""Takes the chosen builds of a project through Bazel, pack, audit and try."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from packaging.version import Version

from wheelyard.bazel.runner import Bazel
from wheelyard.core import console, files, git, process
from wheelyard.core.config import ALL_TESTS, KEY
from wheelyard.core.errors import BuildError, ConfigError, UsageError
from wheelyard.core.platforms import Build, Platform
from wheelyard.core.project import Project
from wheelyard.release.record import Check, Status, Wheel, require_no_failure
from wheelyard.release.wheels import audit, contents, junit, pack, trial
from wheelyard.toolchains.store import Store


@contextmanager
def holding(project: Project) -> Iterator[junit.Report]:
    """Take the project's artifacts folder for one run, and leave that run's JUnit file in it."""
    files.make_output_folder(project.artifacts)
    lock = FileLock(project.artifacts / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise UsageError(
            f"wheelyard is already at work in {project.root}", "Wait for it."
        ) from error
    report = junit.Report()
    shutil.rmtree(_scratch(project), ignore_errors=True)
    try:
        yield report
    finally:
        shutil.rmtree(_scratch(project), ignore_errors=True)
        report.write(project.artifacts / "junit.xml")
        lock.release()


def _scratch(project: Project) -> Path:
    return project.artifacts / ".scratch"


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
        self._builds = builds
        self._report = report
        self._store = Store(project)
        self._bazel = Bazel(project, self._store, builds, bazel_arguments)
        # Read now, so that a wrong entry is found before the long steps.
        self._sources = contents.from_sources(project)
        trial.source_files(project)
        self._commit = git.commit_of(project.checkout, apart_from=included)
        self._tests: dict[Platform, Check] = {}
        self._members: dict[Build, list[contents.Member]] = {}
        self._seconds: dict[Build, float] = defaultdict(float)

    def install(self, *, for_trials: bool) -> None:
        parts = self._store.components
        to_run = [part for build in self._builds for part in parts.to_run(build) if for_trials]
        self._store.install([*self._bazel.needs(), *to_run])

    def test(self, version: Version) -> dict[Platform, Check]:
        """Run Bazel's tests once on each platform, with its first Python."""
        for build in self._builds:
            if build.platform not in self._tests and self._project.config.tests:
                with self._step(build, f"Test {build.platform}") as step:
                    self._tests[build.platform] = self._test(build, version, step)
        return {build.platform: self._tests_of(build) for build in self._builds}

    def make(self, version: Version) -> list[Wheel]:
        self._compile(version)
        return self._pack(version)

    def _compile(self, version: Version) -> None:
        config, labels = self._project.config, self._project.labels
        for build in self._builds:
            members = list(self._sources)
            if labels:
                with self._step(build, f"Build {build}") as step:
                    logs = self._project.artifacts / str(build)
                    events = self._bazel.build(build, version, list(labels.values()), logs, step)
                    for entry, label in labels.items():
                        outputs = events.outputs_of(label)
                        made = contents.from_outputs(entry, label, outputs, config.exclude)
                        members += [self._set_aside(build, member) for member in made]
            self._members[build] = contents.arrange(members)

    def _pack(self, version: Version) -> list[Wheel]:
        folder = _scratch(self._project) / "wheels"
        folder.mkdir(parents=True, exist_ok=True)
        wheels = []
        for build, members in self._members.items():
            with self._step(build, f"Pack {build} as {version}"):
                path = pack.pack(self._project, version, build, members, folder)
                record = msgspec.structs.replace(
                    Wheel.unrecorded(path).record,
                    build=str(build),
                    matrix=tuple(map(str, self._project.config.matrix)),
                    commit=self._commit,
                    toolchain=self._bazel.toolchain_digest(build),
                    checks=(self._tests_of(build),),
                    needs_gpu=self._project.config.publish.needs_gpu(str(build)),
                )
            wheels.append(Wheel(path, record))
        return wheels

    def prove(self, packed: Sequence[Wheel]) -> list[Wheel]:
        """Audit and try each wheel. The first failure is raised."""
        promise = None
        if cuda := self._project.config.cuda:
            toolkit = self._store.folder(self._store.components.cuda(cuda))
            promise = audit.GpuPromise(cuda, toolkit / "bin/cuobjdump")
        proven = []
        for build, wheel in zip(self._builds, packed, strict=True):
            with self._step(build, f"Audit {build}"):
                wheel = audit.audit(wheel, promise)
                require_no_failure([wheel], "No wheel was kept or published.")
            with self._step(build, f"Try {build}") as step:
                attempt = trial.Trial(self._project, self._store, build, wheel, self._report)
                record = wheel.record.with_checks(attempt.run(step, reuse=True))
                require_no_failure([Wheel(wheel.path, record)], f"The whole log is {attempt.log}")
            seconds = round(self._seconds[build], 1)
            proven.append(Wheel(wheel.path, msgspec.structs.replace(record, seconds=seconds)))
        return proven

    def _test(self, build: Build, version: Version, step: console.Step) -> Check:
        logs = self._project.artifacts / str(build.platform)
        shutil.rmtree(logs, ignore_errors=True)
        runs = self._bazel.test(build, version, self._project.config.tests, logs, step).tests
        if not runs and self._project.config.tests != ALL_TESTS:
            problem = f"matches no test on {build.platform}"
            raise ConfigError(f"{KEY}.tests", problem, "Correct it, or set it to [].")
        tally, failures = junit.Tally(), []
        for number, run in enumerate(runs):
            failure = ""
            if not run.passed:
                failure = f"{run.label} {run.status.lower()} on {build.platform}"
                if run.log and run.log.exists():
                    kept = shutil.copyfile(run.log, logs / f"failed-test-{number}.log")
                    failure += f" (log: {kept}):\n{process.tail(kept)}"
                failures.append(failure)
            tally += self._report.add(f"{build.platform} {run.label}", run.report, failure)
        if failures:
            raise BuildError("\n".join(failures), f"Bazel's log is {logs / 'bazel.log'}")
        step.outcome = str(tally) or "there are no tests"
        status = Status.PASSED if tally.passed else Status.NOT_RUN
        return Check("tests", status, step.outcome, tally.not_run)

    def _tests_of(self, build: Build) -> Check:
        reason = "`build` runs none" if self._project.config.tests else "the config lists none"
        return self._tests.get(build.platform, Check("tests", Status.NOT_RUN, reason))

    def _set_aside(self, build: Build, member: contents.Member) -> contents.Member:
        """Copy an output, because the next build overwrites it."""
        copy = _scratch(self._project) / str(build) / files.digest(member.entry, member.place)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)  # Bazel's outputs are read-only, and so is an earlier copy.
        shutil.copy(member.source, copy)
        return replace(member, source=copy)

    @contextmanager
    def _step(self, build: Build, title: str) -> Iterator[console.Step]:
        started = time.monotonic()
        with console.step(title) as step:
            yield step
        self._seconds[build] += time.monotonic() - started
