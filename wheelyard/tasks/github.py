"""The tasks that GitHub's workflows call."""

# pylint: disable=redefined-builtin  # Invoke names each flag after its parameter.

from collections.abc import Sequence

from invoke.context import Context

from wheelyard.tasks.declare import task


@task("rollback")
def rollback(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    _context: Context,
    range: str | None = None,
    since: str | None = None,
    repo: str | None = None,
    label: str = "rollback",
    pattern: Sequence[str] | None = None,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """File one issue for each pull request that a push, or a range of commits, rolls back."""
    from wheelyard.ci.rollback import flow, results
    from wheelyard.tasks import report

    found = flow.run(flow.Options(range, since, repo, label, pattern or (), dry_run))
    report.rollbacks(found, format)
    results.require_no_failure(found)


TASKS = (rollback,)
