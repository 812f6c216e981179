"""The tasks that compare the API of two releases."""

# pylint: disable=redefined-builtin  # Invoke names the --format flag after the parameter.

from collections.abc import Sequence

from invoke.context import Context

from wheelyard.core import console
from wheelyard.core.errors import BuildError, CheckError
from wheelyard.tasks.declare import project_of, remainder_of, task


@task("compare")
def compare(
    _context: Context,
    old: str,
    new: str,
    allow: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    format: str = "text",
) -> None:
    """List the API changes between two releases, and the files and metadata that were lost.

    Example: wheelyard compare releases/1.0 dist --allow python-removed:3.10
    """
    from wheelyard.core.config_tables import Api
    from wheelyard.core.files import expand_user
    from wheelyard.release.compare import stage
    from wheelyard.release.dist.record import Status
    from wheelyard.tasks import report

    settings = Api(allow=tuple(allow or ()), exclude=tuple(exclude or ()))
    result = stage.compare_paths(expand_user(old), expand_user(new), settings)
    for entry in result.stale:
        console.warn(f'--allow "{entry}" matches no break')
    report.comparison(result, format)
    if result.status == Status.FAILED:
        raise CheckError(result.detail, "To accept a break, pass its name to --allow.")


@task("releases.compare", remainder="Bazel")
def compare_with_release(
    context: Context,
    at: str | None = None,
    only: Sequence[str] | None = None,
    anonymous: bool = False,
    format: str = "text",
) -> None:
    """Build the checkout, and list its API changes since the last release.

    Example: wheelyard releases.compare --at gs://my-wheels/tiny --anonymous
    """
    project = project_of(context)

    from wheelyard.ci.actions import summary
    from wheelyard.ci.checks import api_preview
    from wheelyard.release.compare.changes import Comparison
    from wheelyard.release.dist.record import Status
    from wheelyard.release.gate import api_check
    from wheelyard.release.run import Request
    from wheelyard.tasks import report

    request = Request(project, only or (), remainder_of(context))
    try:
        result = api_preview.run(request, at, anonymous=anonymous)
    except (BuildError, CheckError):
        summary.add_comparison(Comparison.skipped("a wheel failed to build, or failed a check"))
        raise
    api_check.warn_of_stale(result)
    report.comparison(result, format)
    summary.add_comparison(result)
    if result.status == Status.FAILED and project.config.api.on_break == "refuse":
        raise api_check.refusal(result)
