"""Decides whether a set of wheels may be published as one release."""

from collections.abc import Sequence

from wheelyard.core.errors import CheckError
from wheelyard.release.record import Wheel, require_no_failure


def require_releasable(wheels: Sequence[Wheel], *, partial: bool) -> None:
    require_no_failure(wheels, "Nothing was published.")
    built = [wheel.record for wheel in wheels if wheel.record.build]
    for what, values in (
        ("versions", {str(wheel.version) for wheel in wheels}),
        ("commits", {record.commit for record in built if record.commit}),
    ):
        if len(values) > 1:
            raise CheckError(
                f"the wheels are of several {what}: {', '.join(sorted(values))}",
                "Publish a folder that holds one release.",
            )
    present = {(wheel.project, wheel.record.build) for wheel in wheels}
    expected = {(wheel.project, build) for wheel in wheels for build in wheel.record.matrix}
    if (missing := expected - present) and not partial:
        raise CheckError(
            "no wheel with a build record is here for "
            + ", ".join(f"{project} {build}" for project, build in sorted(missing)),
            "Add them, or pass --partial. A published version cannot be added to later.",
        )
