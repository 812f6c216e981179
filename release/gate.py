"""The gate: refuse wheels and sdists that do not form one complete, passing release."""

from collections import Counter
from collections.abc import Sequence

from packaging.version import Version

from wheelyard.core.config import Publish
from wheelyard.core.errors import BuildError, CheckError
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
                f"the files have several {what}: {', '.join(sorted(values))}",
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
    if untested := [one.path.name for one in wheels if _awaits_gpu(one.record, settings)]:
        raise CheckError(
            f"the project sets publish.require-gpu, and no GPU has tested {', '.join(untested)}",
            "Run `wheelyard try` on the wheels and their records where there is a GPU. "
            "Then run `wheelyard publish`.",
        )


def require_includable(others: Sequence[DistFile], version: Version, project: Project) -> None:
    """Check the files of `--include` early, so that a wrong one does not waste a build."""
    require_no_failure((one for one in others if isinstance(one, Wheel)), "Nothing was built.")
    for other in others:
        checked_metadata(other)
        if other.version != version:
            problem = f"{other.path} has the version {other.version}, and this release is {version}"
            raise CheckError(problem, "Include only files of this version.")
        tags = set(map(str, other.tags)) if isinstance(other, Wheel) else set()
        own = (one for one in project.distributions if one.name == other.project)
        for plan in (plan for distribution in own for plan in distribution.config.plans):
            if tags & set(plan.tags):
                problem = f"{other.path} is a wheel for {plan.build}, which this release builds"
                raise CheckError(problem, "Leave it out of the included folder.")


def require_same_release(first: Wheel, last: Wheel, project: Project) -> None:
    """If the config gives no name or version, the adopted wheels must agree on them."""
    if first.version != last.version or (first.project != last.project and not project.names):
        raise BuildError(
            f"{first.path.name} and {last.path.name} cannot be in the same release",
            "Give the build a version that does not depend on the time or the platform.",
        )


def _awaits_gpu(record: Record, settings: Publish | None) -> bool:
    statuses = {check.name: check.status for check in record.checks}
    by_config = settings is not None and "cuda" in statuses and settings.needs_gpu(record.build)
    return (record.needs_gpu or by_config) and statuses.get("gpu") != Status.PASSED
