"""Collects the wheels that several jobs built, as one release of a project."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from wheelyard.core.errors import CheckError, UsageError
from wheelyard.core.project import Project
from wheelyard.release.record import TESTS_LEFT_OUT, WORST_FIRST, Check, Wheel, wheels_at


def gather(folder: Path, project: Project, commit: str | None) -> list[Wheel]:
    """Each wheel of the matrix once, from the folder and from those directly in it."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder", "Name the one that holds the jobs' wheels.")
    copies = defaultdict(list)
    for place in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        for path in wheels_at(place):
            copies[path.name].append(_built_at(commit, Wheel.load(path)))
    wheels = [_as_one(alike) for alike in copies.values()]
    _require_matrix(wheels, project, folder)
    return wheels


def _built_at(commit: str | None, wheel: Wheel) -> Wheel:
    if wheel.record.build is None:
        advice = "Bring its .build.json along. Another tool's wheel goes in with --include."
        raise CheckError(f"{wheel.path} has no record of its build", advice)
    if wheel.record.commit != commit:
        raise CheckError(
            f"{wheel.path} was built from {wheel.record.commit or 'no commit'}, "
            f"and this checkout is {commit or 'of none'}",
            "Build and release one commit, with no edited or untracked file.",
        )
    if TESTS_LEFT_OUT in wheel.record.checks:
        advice = "Build it with --test. `wheelyard publish` takes it as it is."
        raise CheckError(f"{wheel.path} was built without the Bazel tests", advice)
    return wheel


def _require_matrix(wheels: Sequence[Wheel], project: Project, folder: Path) -> None:
    if missing := [
        distribution.title(plan.build)
        for distribution in project.distributions
        for plan in distribution.config.plans
        if not any(
            distribution.may_be(wheel.project) and wheel.record.build == str(plan.build)
            for wheel in wheels
        )
    ]:
        raise CheckError(
            f"{folder} has no wheel for {', '.join(missing)}",
            "Nothing was published. Run the jobs that build them again.",
        )


def _as_one(copies: Sequence[Wheel]) -> Wheel:
    """Each architecture's job makes a pure wheel, and tries it on its own builds."""
    first, checks = copies[0], defaultdict(list)
    for copy in copies:
        if copy.record.sha256 != first.record.sha256:
            raise CheckError(
                f"{first.path} and {copy.path} differ",
                "Keep the time and the machine out of that wheel, so that all jobs agree.",
            )
        for check in copy.record.checks:
            checks[check.name].append(check)
    needs_gpu = any(copy.record.needs_gpu for copy in copies)
    merged = tuple(map(_worst, checks.values()))
    return Wheel(first.path, replace(first.record, checks=merged, needs_gpu=needs_gpu))


def _worst(alike: Sequence[Check]) -> Check:
    return min(alike, key=lambda check: (WORST_FIRST.index(check.status), -check.cases_not_run))
