"""Merge the wheels that several CI jobs built into one release, for `release --built`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core.errors import CheckError, UsageError
from wheelyard.core.project import Project
from wheelyard.release.provenance.origin import bare
from wheelyard.release.record import WORST_FIRST, Check, Wheel, wheels_at


def load_wheels(folder: Path, project: Project, commit: str | None) -> list[Wheel]:
    """One copy of each wheel of the matrix, from `folder` and its direct subfolders."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder", "Name the one that holds the jobs' wheels.")
    copies = defaultdict(list)
    for subfolder in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        for path in wheels_at(subfolder):
            copies[path.name].append(_load(path, commit))
    wheels = list(map(_merge_copies, copies.values()))
    _require_matrix(wheels, project, folder)
    return wheels


def _load(path: Path, commit: str | None) -> Wheel:
    wheel = Wheel.load(path)
    if wheel.record.build is None:
        advice = "Bring its .build.json along. Another tool's wheel goes in with --include."
        raise CheckError(f"{wheel.path} has no record of its build", advice)
    if bare(wheel.record.commit) != bare(commit):
        raise CheckError(
            f"{wheel.path} was built from {wheel.record.commit or 'no commit'}, "
            f"and this checkout is {commit or 'at no commit'}",
            "Build and release one commit.",
        )
    if wheel.record.tests_skipped:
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


def _merge_copies(copies: Sequence[Wheel]) -> Wheel:
    """Each architecture's job builds the same pure wheel, and tests it on its own builds."""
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
    return first.with_record(
        checks=merged,
        needs_gpu=needs_gpu,
        commit=max((copy.record.commit for copy in copies), key=lambda one: len(one or "")),
        dirty=tuple(dict.fromkeys(line for copy in copies for line in copy.record.dirty)),
        test_packages={k: v for copy in copies for k, v in copy.record.test_packages.items()},
    )


def _worst(results: Sequence[Check]) -> Check:
    return min(results, key=lambda check: (WORST_FIRST.index(check.status), -check.cases_not_run))
