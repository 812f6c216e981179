"""The `init`, `check` and `lint` tasks."""

# Invoke makes a flag of each parameter.
# pylint: disable=redefined-builtin,too-many-arguments,too-many-positional-arguments

from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from wheelyard.tasks.declare import number_of, project_of, remainder_of, task
from wheelyard.tasks.printing import print_lines


@task("init")
def init(_context: Context, workflows_from: str | None = None, no_bazel: bool = False) -> None:
    """Write a config, tasks.py and workflows for the project in this folder.

    Example: wheelyard init --no-bazel
    """
    from wheelyard.ci.init import main

    print_lines(main.run(Path.cwd(), workflows_from, use_bazel=not no_bazel))


@task("check", remainder="Bazel")
def check(context: Context, only: Sequence[str] | None = None, format: str = "text") -> None:
    """Check the repository and its Bazel targets, without building. Words after -- go to Bazel.

    Example: wheelyard check --only '*x86_64'
    """
    project = project_of(context)

    from wheelyard.ci.checks import main
    from wheelyard.tasks import report

    results = main.run(project, only or (), remainder_of(context))
    report.checks_of_repository(results, format)
    results.require_pass()


@task("lint", remainder="pylint", formats=("text", "json", "github", "sarif"))
def lint(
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
    """Run pylint on the changed files. Words after -- are files, or go to pylint.

    Example: wheelyard lint --base main --new-only -- --disable=fixme
    """
    workers = number_of("jobs", jobs) or 0

    from wheelyard.ci.lint import formats, invocation, main

    pylint = invocation.resolve(rcfile, python, remainder_of(context))
    options = main.LintOptions(base, all, dependents, new_only, workers, not no_cache)
    report = main.run(pylint, options)
    formats.show(report, format)
    report.require_pass()
