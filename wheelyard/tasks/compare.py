"""The tasks that compare the API of two releases."""

# pylint: disable=redefined-builtin  # Invoke names the --format flag after the parameter.

from collections.abc import Sequence

from invoke.context import Context

from wheelyard.core.errors import CheckError
from wheelyard.tasks.declare import task


@task("compare")
def compare(
    _context: Context,
    old: str,
    new: str,
    allow: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    format: str = "text",
) -> None:
    """List the API changes between two wheels, or two folders of wheels."""
    from wheelyard.core.config import Api
    from wheelyard.core.files import expand_user
    from wheelyard.release.compare import stage
    from wheelyard.release.record import Status
    from wheelyard.tasks import report

    settings = Api(allow=tuple(allow or ()), exclude=tuple(exclude or ()))
    result = stage.compare_paths(expand_user(old), expand_user(new), settings)
    report.comparison(result, format)
    if result.status == Status.FAILED:
        raise CheckError(result.detail, "To accept a break, pass its name to --allow.")


TASKS = (compare,)
