"""The task that runs pylint."""

# pylint: disable=redefined-builtin  # Invoke names each flag after its parameter.

from invoke.context import Context

from wheelyard.tasks.declare import number_of, remainder_of, task


@task("lint", takes_remainder=True, formats=("text", "json", "github", "sarif"))
def lint(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    base: str | None = None,
    all: bool = False,
    dependents: bool = False,
    new_only: bool = False,
    rcfile: str | None = None,
    python: str | None = None,
    jobs: str | None = None,
    no_cache: bool = False,
    format: str = "text",
) -> None:
    """Run pylint on the changed files. Words after -- are files, or go to pylint."""
    workers = number_of("jobs", jobs) or 0

    from wheelyard.ci.lint import formats, invocation, main

    pylint = invocation.resolve(rcfile, python, remainder_of(context))
    options = main.Options(base, all, dependents, new_only, workers, not no_cache)
    report = main.run(pylint, options)
    formats.show(report, format)
    report.require_pass()


TASKS = (lint,)
