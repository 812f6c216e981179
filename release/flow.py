"""The whole job of each task that makes or checks wheels, as one call."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from wheelyard.core import console
from wheelyard.core.errors import UsageError
from wheelyard.core.platforms import Build, Platform, select
from wheelyard.core.project import Project
from wheelyard.release import provenance
from wheelyard.release.record import Check, Wheel, find_wheels
from wheelyard.release.wheels import audit as auditing
from wheelyard.release.wheels import delivery, trial
from wheelyard.release.wheels.workshop import Workshop, holding
from wheelyard.toolchains.store import Store


def run_tests(
    project: Project, only: Sequence[str], bazel_arguments: Sequence[str]
) -> dict[Platform, Check]:
    chosen = select(project.config.matrix, only)
    first_of_each = {build.platform: build for build in reversed(chosen)}.values()
    with holding(project) as report:
        builds = [build for build in chosen if build in first_of_each]
        workshop = Workshop(project, builds, report, bazel_arguments)
        workshop.install(for_trials=False)
        return workshop.test(provenance.version_of(project, nightly=False))


def build_wheels(
    project: Project,
    only: Sequence[str],
    out: Path,
    bazel_arguments: Sequence[str],
    *,
    nightly: bool,
) -> list[Wheel]:
    version = provenance.version_of(project, nightly=nightly)
    builds = select(project.config.matrix, only)
    with workshop_for(project, builds, out, bazel_arguments) as workshop:
        workshop.install(for_trials=True)
        return delivery.deliver(workshop.prove(workshop.make(version)), out)


def audit(path: Path) -> list[Wheel]:
    """The wheels with their results, failures included. No file changes."""
    audited = []
    for wheel in find_wheels(path):
        started = time.monotonic()
        with console.step(f"Audit {wheel.path.name}") as step:
            audited.append(_timed(auditing.audit(wheel), started, step))
    return audited


def try_wheels(project: Project, path: Path) -> list[Wheel]:
    """The wheels with their results, failures included, which are also saved in their records."""
    store, tried = Store(project), []
    pairs = [(wheel, _build_of(wheel, project)) for wheel in find_wheels(path)]
    with holding(project) as report:
        store.install(part for _, build in pairs for part in store.components.to_run(build))
        for wheel, build in pairs:
            started = time.monotonic()
            with console.step(f"Try {build}") as step:
                checks = trial.Trial(project, store, build, wheel, report).run(step, reuse=False)
                tried.append(
                    _timed(Wheel(wheel.path, wheel.record.with_checks(checks)), started, step)
                )
                tried[-1].save_record()
    return tried


@contextmanager
def workshop_for(
    project: Project,
    builds: Sequence[Build],
    out: Path,
    bazel_arguments: Sequence[str],
    included: Sequence[Path] = (),
) -> Iterator[Workshop]:
    delivery.require_folder(out)
    name = project.metadata.canonical_name
    with holding(project) as report, delivery.withdrawing_on_failure(name, builds, out):
        yield Workshop(project, builds, report, bazel_arguments, included)


def _timed(wheel: Wheel, started: float, step: console.Step) -> Wheel:
    step.failed = bool(wheel.record.failures)
    seconds = round(wheel.record.seconds + time.monotonic() - started, 1)
    return Wheel(wheel.path, msgspec.structs.replace(wheel.record, seconds=seconds))


def _build_of(wheel: Wheel, project: Project) -> Build:
    if wheel.project != project.metadata.canonical_name:
        advice = "Run `try` in the project whose tests belong to the wheel."
        raise UsageError(f"{wheel.path.name} is not a wheel of {project.metadata.name}", advice)
    for build in project.config.matrix:
        if wheel.is_of(build):
            return build
    names = ", ".join(map(str, project.config.matrix))
    raise UsageError(f"{wheel.path.name} fits no build of the project", f"The builds are {names}.")
