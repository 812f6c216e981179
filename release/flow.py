"""Each task's whole job, as one call."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from packaging.version import Version

from wheelyard.bazel.runner import Bazel
from wheelyard.core import console, files
from wheelyard.core.config import DEFAULT_DESTINATION
from wheelyard.core.errors import UsageError
from wheelyard.core.platforms import Build, Platform, select
from wheelyard.core.project import Project
from wheelyard.release import gate
from wheelyard.release import version as versions
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Outcome, Publisher
from wheelyard.release.record import Check, Wheel, find_wheels
from wheelyard.release.wheels import audit as auditing
from wheelyard.release.wheels import delivery, trial
from wheelyard.release.wheels.workshop import Workshop, holding
from wheelyard.toolchains.store import Store


def install_toolchains(project: Project, only: Sequence[str]) -> Path:
    builds, store = select(project.config.matrix, only), Store(project)
    to_run = [part for build in builds for part in store.components.to_run(build)]
    store.install([*Bazel(project, store, builds).needs(), *to_run])
    return store.folder(to_run[0]).parent


def run_tests(
    project: Project, only: Sequence[str], bazel_arguments: Sequence[str]
) -> dict[Platform, Check]:
    chosen = select(project.config.matrix, only)
    first_of_each = {build.platform: build for build in reversed(chosen)}.values()
    with holding(project) as report:
        builds = [build for build in chosen if build in first_of_each]
        workshop = Workshop(project, builds, report, bazel_arguments)
        workshop.install(for_trials=False)
        return workshop.test()


def build_wheels(
    project: Project, only: Sequence[str], out: Path, bazel_arguments: Sequence[str]
) -> list[Wheel]:
    builds = select(project.config.matrix, only)
    with _workshop(project, builds, out, bazel_arguments) as workshop:
        workshop.install(for_trials=True)
        workshop.compile()
        return delivery.deliver(workshop.prove(workshop.pack(_version_of(project))), out)


def release(
    project: Project, to: str | None, bazel_arguments: Sequence[str], *, dry_run: bool
) -> tuple[list[Wheel], Outcome]:
    publisher = _publisher_of(project, to, dry_run)
    out = project.root / "dist"
    with _workshop(project, project.config.matrix, out, bazel_arguments) as workshop:
        publisher.check_destination({project.metadata.canonical_name})
        version = _version_of(project)
        renumbers = project.config.publish.if_version_taken == "post-release"
        if not renumbers and version in publisher.versions():
            console.say(f"note    {version} is published, so only the same wheels will be accepted")
        workshop.install(for_trials=True)
        workshop.test()
        workshop.compile()
        if renumbers:
            version = versions.newest_of_series(version, publisher.versions())
        packed = workshop.pack(version)
        if renumbers and publisher.holds_other_wheels(packed):
            packed = workshop.pack(versions.next_post_release(version))
        wheels = delivery.deliver(workshop.prove(packed), out)
        gate.require_releasable(wheels, partial=False)
        return wheels, publisher.publish(wheels)


def publish(path: Path, to: str, *, partial: bool, dry_run: bool) -> tuple[list[Wheel], Outcome]:
    publisher = Publisher(open_destination(to, Path.cwd()), dry_run)
    wheels = audit(path)
    gate.require_releasable(wheels, partial=partial)
    publisher.check_destination({wheel.project for wheel in wheels})
    return wheels, publisher.publish(wheels)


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
def _workshop(
    project: Project, builds: Sequence[Build], out: Path, bazel_arguments: Sequence[str]
) -> Iterator[Workshop]:
    delivery.require_folder(out)
    name = project.metadata.canonical_name
    with holding(project) as report, delivery.withdrawing_on_failure(name, builds, out):
        yield Workshop(project, builds, report, bazel_arguments)


def _publisher_of(project: Project, to: str | None, dry_run: bool) -> Publisher:
    if to:
        return Publisher(open_destination(to, Path.cwd()), dry_run)
    if project.config.publish.to == DEFAULT_DESTINATION and not dry_run:
        files.make_output_folder(project.root / DEFAULT_DESTINATION)
    return Publisher(open_destination(project.config.publish.to, project.root), dry_run)


def _timed(wheel: Wheel, started: float, step: console.Step) -> Wheel:
    step.failed = bool(wheel.record.failures)
    seconds = round(wheel.record.seconds + time.monotonic() - started, 1)
    return Wheel(wheel.path, msgspec.structs.replace(wheel.record, seconds=seconds))


def _build_of(wheel: Wheel, project: Project) -> Build:
    if wheel.project != project.metadata.canonical_name:
        advice = "Run `try` in the project whose tests belong to the wheel."
        raise UsageError(f"{wheel.path.name} is not a wheel of {project.metadata.name}", advice)
    for build in project.config.matrix:
        if any(build.matches(f"{tag.abi}-{tag.platform}") for tag in wheel.tags):
            return build
    names = ", ".join(map(str, project.config.matrix))
    raise UsageError(f"{wheel.path.name} fits no build of the project", f"The builds are {names}.")


def _version_of(project: Project) -> Version:
    assert project.metadata.version is not None, "loading a project fills in a dynamic version"
    return project.metadata.version
