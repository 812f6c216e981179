"""The tasks that GitHub's workflows call."""

# Invoke makes a flag of each parameter.
# pylint: disable=redefined-builtin,too-many-arguments,too-many-positional-arguments

from collections.abc import Sequence
from pathlib import Path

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


@task("github.failure")
def failure(
    _context: Context,
    passed: bool = False,
    reports: str | None = None,
    name: str | None = None,
    repo: str | None = None,
    label: str = "failing run",
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """Keep one issue for this workflow's failing runs, or close it with --passed.

    Example: wheelyard github.failure --reports "$RUNNER_TEMP/failures"
    """
    from wheelyard.ci.failure.main import Reporter, Run
    from wheelyard.ci.failure.reports import Reports
    from wheelyard.ci.github import actions, issues

    issues.require_label(label)
    client = actions.require_client(repo)
    reporter = Reporter(client, Run.from_environment(client.repo, name), label, dry_run)
    result = (
        reporter.passed()
        if passed
        else reporter.failed(Reports.read(Path(reports) if reports else None))
    )
    print_result(result, [str(result)], format)


@task("github.release")
def release(
    context: Context,
    version: str,
    at: str | None = None,
    repo: str | None = None,
    files: bool = False,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """Make or update the GitHub Release of a published version.

    Example: wheelyard github.release 1.2.0 --files
    """
    from wheelyard.ci.github import actions
    from wheelyard.ci.notes.github_release import Announcer
    from wheelyard.ci.notes.subject import Subject

    announcer = Announcer(actions.require_client(repo), Subject(start_of(context), version, at))
    result = announcer.run(with_files=files, dry_run=dry_run)
    print_result(result, [str(result)], format)
