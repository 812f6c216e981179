"""The whole job of each task that makes or checks wheels, as one call."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from packaging.version import InvalidVersion, Version

from wheelyard.bazel.job import Job
from wheelyard.bazel.runner import Bazel
from wheelyard.core import console
from wheelyard.core.errors import UsageError
from wheelyard.core.platforms import Build, first_of_each_platform, select
from wheelyard.core.project import Project
from wheelyard.release import output, provenance
from wheelyard.release.audit import stage as auditing
from wheelyard.release.record import Check, Wheel, find_wheels
from wheelyard.release.testing import stage
from wheelyard.release.workshop import Workshop, holding, locking
from wheelyard.toolchains.store import Store


def run_tests(
    project: Project, only: Sequence[str], bazel_arguments: Sequence[str]
) -> dict[str, Check]:
    builds = first_of_each_platform(select(project.config.matrix, only))
    with holding(project) as report:
        workshop = Workshop(project, builds, report, bazel_arguments)
        workshop.install(for_wheels=False)
        return workshop.test(provenance.version_of(project, nightly=False))


def clean(project: Project) -> None:
    first = project.distributions[0]
    store = Store(project, first.config)
    bazel = Bazel(first, store, ())
    with locking(project):
        store.install(bazel.needs())
        with console.step("Stop Bazel and delete its outputs") as step:
            bazel.clean(Job(project.config.matrix[0], None, project.logs("clean")), step)


def version_to_build(project: Project, typed: str | None, *, nightly: bool) -> Version | None:
    if typed is None:
        return provenance.version_of(project, nightly=nightly)
    if nightly:
        raise UsageError("--as-version does not go with --nightly", "Leave one of them out.")
    try:
        return Version(typed)
    except InvalidVersion as error:
        raise UsageError(f"--as-version cannot be {typed!r}", "Write it like 1.4.0.") from error


def build_wheels(
    project: Project,
    only: Sequence[str],
    out: Path,
    bazel_arguments: Sequence[str],
    *,
    version: Version | None,
    test: bool,
) -> list[Wheel]:
    builds = select(project.config.matrix, only)
    with workshop_for(project, builds, out, bazel_arguments) as workshop:
        workshop.install(for_wheels=True)
        if test:
            workshop.test(version)
        return output.deliver(workshop.prove(workshop.make(version)), out)


def audit(path: Path, max_bytes: int | None = None) -> list[Wheel]:
    """The wheels with their results, failures included. No file changes."""
    audited = []
    for wheel in find_wheels(path):
        started = time.monotonic()
        with console.step(f"Audit {wheel.path.name}") as step:
            audited.append(_timed(auditing.audit(wheel, max_bytes=max_bytes), started))
            step.failed = bool(audited[-1].record.failures)
    return audited


def try_wheels(project: Project, path: Path) -> list[Wheel]:
    """The wheels with their results, failures included, which are also saved in their records."""
    wheels, tried, attempts = find_wheels(path), [], []
    # One wheel may be named, and need another that lies beside it.
    release = wheels if path.is_dir() or not project.config.wheels else find_wheels(path.parent)
    for wheel in wheels:
        distribution, plan = stage.place_of(wheel, project)
        builds = stage.among_siblings(wheel, plan.serves, project, release)
        attempts.append(
            stage.Attempt(
                distribution, Store(distribution.project, distribution.config), wheel, builds
            )
        )
    with holding(project) as report:
        for attempt in attempts:
            store, started = attempt.store, time.monotonic()
            store.install(part for one in attempt.builds for part in store.components.to_run(one))
            tried.append(_timed(attempt.run(project, release, report, reuse=False), started))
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
    output.require_folder(out)
    with holding(project) as report, output.withdrawing_on_failure(project, builds, out):
        yield Workshop(project, builds, report, bazel_arguments, included)


def _timed(wheel: Wheel, started: float) -> Wheel:
    seconds = round(wheel.record.seconds + time.monotonic() - started, 1)
    return Wheel(wheel.path, msgspec.structs.replace(wheel.record, seconds=seconds))
