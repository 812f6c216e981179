"""Decides whether a set of wheels and sdists may be published as one release."""

from collections import Counter
from collections.abc import Sequence

from packaging.version import Version

from wheelyard.core.config import Publish
from wheelyard.core.errors import CheckError
from wheelyard.core.project import Project
from wheelyard.release.dist_files import DistFile, checked_metadata
from wheelyard.release.record import Record, Status, Wheel, require_no_failure


def require_releasable(
    dist_files: Sequence[DistFile], *, partial: bool, settings: Publish | None = None
) -> None:
    wheels = [one for one in dist_files if isinstance(one, Wheel)]
    require_no_failure(wheels, "Nothing was published.")
    built = [wheel.record for wheel in wheels if wheel.record.build]
    for what, values in (
        ("versions", {str(one.version) for one in dist_files}),
        ("commits", {record.commit for record in built if record.commit}),
    ):
        if len(values) > 1:
            raise CheckError(
                f"the files are of several {what}: {', '.join(sorted(values))}",
                "Publish a folder that holds one release.",
            )
    for name, count in Counter(one.path.name.lower() for one in dist_files).items():
        if count > 1:
            raise CheckError(f"{count} of the files are named {name}", "Leave all but one out.")
    if not (wheels or partial):
        advice = "Put the wheels beside it, or pass --partial. A version cannot be added to later."
        raise CheckError(f"there is no wheel, only {dist_files[0].path.name}", advice)
    present = {(wheel.project, wheel.record.build) for wheel in wheels}
    expected = {(wheel.project, build) for wheel in wheels for build in wheel.record.matrix}
    siblings = (pair for record in built for pair in record.siblings.items())
    expected |= {(name, build) for name, matrix in siblings for build in matrix}
    if (missing := expected - present) and not partial:
        raise CheckError(
            "no wheel with a build record is here for "
            + ", ".join(f"{project} {build}" for project, build in sorted(missing)),
            "Add them, or pass --partial. A published version cannot be added to later.",
        )
    if untried := [one.path.name for one in wheels if _awaits_gpu(one.record, settings)]:
        raise CheckError(
            f"the project sets publish.require-gpu, and no GPU has tried {', '.join(untried)}",
            "Run `wheelyard try` on the wheels and their records where there is a GPU. "
            "Then run `wheelyard publish`.",
        )


def require_includable(others: Sequence[DistFile], version: Version, project: Project) -> None:
    """Finds before the build what would stop the release after it."""
    require_no_failure((one for one in others if isinstance(one, Wheel)), "Nothing was built.")
    for other in others:
        checked_metadata(other)
        if other.version != version:
            problem = f"{other.path} is of {other.version}, and this release is {version}"
            raise CheckError(problem, "Include only files of this version.")
        tags = set(map(str, other.tags)) if isinstance(other, Wheel) else set()
        distributions = (
            distribution
            for distribution in project.distributions
            if distribution.name == other.project
        )
        for plan in (plan for distribution in distributions for plan in distribution.config.plans):
            if tags & set(plan.tags):
                problem = f"{other.path} is a wheel for {plan.build}, which this release builds"
                raise CheckError(problem, "Leave it out of the included folder.")


def _awaits_gpu(record: Record, settings: Publish | None) -> bool:
    statuses = {check.name: check.status for check in record.checks}
    by_config = settings is not None and "cuda" in statuses and settings.needs_gpu(record.build)
    return (record.needs_gpu or by_config) and statuses.get("gpu") != Status.PASSED
