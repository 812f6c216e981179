"""Merge the wheels that several CI jobs built into one release, for `release --built`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core.errors import CheckError, UsageError
from wheelyard.core.project import Project
from wheelyard.release.dist import files as dist_files
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import WORST_FIRST, Check
from wheelyard.release.provenance.origin import bare


def load(folder: Path, project: Project, commit: str | None) -> list[DistFile]:
    """One copy of each file of the release, from `folder` and its direct subfolders."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder", "Name the one that holds the jobs' wheels.")
    copies = defaultdict(list)
    for subfolder in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
        for path in dist_files.paths_in(subfolder):
            copies[path.name].append(_load(path, commit))
    merged = sorted(map(_merge_copies, copies.values()), key=lambda one: not one.is_wheel)
    _require_all(merged, project, folder)
    return merged


def _load(path: Path, commit: str | None) -> DistFile:
    wheel = DistFile.load(path)
    if not wheel.record.is_built_by_us:
        advice = "Bring its .build.json along. Another tool's file goes in with --include."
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


def _require_all(found: Sequence[DistFile], project: Project, folder: Path) -> None:
    missing = []
    for distribution in project.distributions:
        own = [one for one in found if distribution.may_be(one.project)]
        for plan in distribution.config.plans:
            if not any(one.record.build == str(plan.build) for one in own):
                missing.append(f"no wheel for {distribution.title(plan.build)}")
        if project.config.sdist and all(one.is_wheel for one in own):
            missing.append(f"no sdist of {distribution.name}")
    if missing:
        advice = "Nothing was published. Run the jobs that build them again."
        raise CheckError(f"{folder} has {', '.join(dict.fromkeys(missing))}", advice)


def _merge_copies(copies: Sequence[DistFile]) -> DistFile:
    """Each job builds the same pure wheel and sdist, and tests them on its own builds."""
    first, checks = copies[0], defaultdict(list)
    for copy in copies:
        if copy.record.sha256 != first.record.sha256:
            raise CheckError(
                f"{first.path} and {copy.path} differ",
                "Keep the time and the machine out of that file, so that all jobs agree.",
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
