"""The tasks that GitHub's workflows call."""

# pylint: disable=redefined-builtin  # Invoke names each flag after its parameter.

from collections.abc import Sequence

from invoke.context import Context

from wheelyard.tasks.declare import number_of, start_of, task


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
    from wheelyard.ci.rollback import main, results
    from wheelyard.tasks.printing import print_result

    found = main.run(main.Options(range, since, repo, label, pattern or (), dry_run))
    print_result(found, [*map(str, found)] or ["No rollback was found."], format)
    results.require_no_failure(found)


@task("triage")
def triage(
    context: Context,
    number: str | None = None,
    repo: str | None = None,
    at: str | None = None,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """Give a partner's pull request its labels and reviewers, or answer a new issue."""
    from wheelyard.ci.bots import results
    from wheelyard.ci.bots import triage as triaging
    from wheelyard.tasks.printing import print_result

    chosen = number_of("number", number and number.removeprefix("#"), least=1)
    found = triaging.run(start_of(context), triaging.Options(chosen, repo, at, dry_run))
    print_result(found, [str(found)], format)
    results.require_no_failure([found])


@task("remind")
def remind(
    context: Context, repo: str | None = None, dry_run: bool = False, format: str = "text"
) -> None:
    """Remind the author or the reviewers of each pull request that has waited too long."""
    from wheelyard.ci.bots import remind as reminding
    from wheelyard.ci.bots import results
    from wheelyard.tasks.printing import print_result

    found = reminding.run(start_of(context), repo, dry_run)
    print_result(found, [*map(str, found)] or ["No pull request is open."], format)
    results.require_no_failure(found)


TASKS = (rollback, triage, remind)
