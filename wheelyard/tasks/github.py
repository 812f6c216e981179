"""The tasks that GitHub's workflows call."""

# Invoke makes a flag of each parameter.
# pylint: disable=redefined-builtin,too-many-arguments,too-many-positional-arguments

from collections.abc import Sequence

from invoke.context import Context

from wheelyard.tasks.declare import number_of, start_of, task
from wheelyard.tasks.printing import print_result


@task("github.rollback")
def rollback(
    _context: Context,
    range: str | None = None,
    since: str | None = None,
    repo: str | None = None,
    label: str = "rollback",
    pattern: Sequence[str] | None = None,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """File one issue for each pull request that a push, or a range of commits, rolls back.

    Example: wheelyard github.rollback --since '3 days' --dry-run
    """
    from wheelyard.ci.rollback import main, results

    outcomes = main.run(main.RollbackOptions(range, since, repo, label, pattern or (), dry_run))
    print_result(outcomes, [*map(str, outcomes)] or ["No rollback was found."], format)
    results.require_no_failure(outcomes)


@task("github.triage")
def triage(
    context: Context,
    number: str | None = None,
    repo: str | None = None,
    at: str | None = None,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """Give a partner's pull request its labels and reviewers, or answer a new issue.

    Example: wheelyard github.triage --number 42 --dry-run
    """
    from wheelyard.ci.bots import results
    from wheelyard.ci.bots.triage import run

    parsed_number = number_of("number", number and number.removeprefix("#"), least=1)
    result = run(start_of(context), parsed_number, repo, at, dry_run)
    print_result(result, [str(result)], format)
    results.require_no_failure([result])


@task("github.remind")
def remind(
    context: Context, repo: str | None = None, dry_run: bool = False, format: str = "text"
) -> None:
    """Remind the author or the reviewers of each pull request that has waited too long.

    Example: wheelyard github.remind --repo acme/tiny --dry-run
    """
    from wheelyard.ci.bots import results
    from wheelyard.ci.bots.remind import run

    outcomes = run(start_of(context), repo, dry_run)
    print_result(outcomes, [*map(str, outcomes)] or ["No pull request is open."], format)
    results.require_no_failure(outcomes)
