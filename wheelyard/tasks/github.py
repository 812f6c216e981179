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

    outcomes = main.run(main.Options(range, since, repo, label, pattern or (), dry_run))
    print_result(outcomes, [*map(str, outcomes)] or ["No rollback was found."], format)
    results.require_no_failure(outcomes)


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
    from wheelyard.ci.bots.triage import run
    from wheelyard.tasks.printing import print_result

    parsed_number = number_of("number", number and number.removeprefix("#"), least=1)
    result = run(start_of(context), parsed_number, repo, at, dry_run)
    print_result(result, [str(result)], format)
    results.require_no_failure([result])


@task("remind")
def remind(
    context: Context, repo: str | None = None, dry_run: bool = False, format: str = "text"
) -> None:
    """Remind the author or the reviewers of each pull request that has waited too long."""
    from wheelyard.ci.bots import results
    from wheelyard.ci.bots.remind import run
    from wheelyard.tasks.printing import print_result

    outcomes = run(start_of(context), repo, dry_run)
    print_result(outcomes, [*map(str, outcomes)] or ["No pull request is open."], format)
    results.require_no_failure(outcomes)


TASKS = (rollback, triage, remind)
