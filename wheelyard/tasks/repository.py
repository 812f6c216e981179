"""The `init`, `check`, `bisect` and `lint` tasks."""

# Invoke makes a flag of each parameter.
# pylint: disable=redefined-builtin,too-many-arguments,too-many-positional-arguments

import re
from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from wheelyard.core.errors import CheckError, UsageError
from wheelyard.tasks.declare import number_of, project_of, remainder_of, task
from wheelyard.tasks.printing import print_lines, print_result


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


@task("bisect", remainder="wheelyard")
def bisect(
    context: Context,
    good: str | None = None,
    bad: str = "HEAD",
    at: str | None = None,
    time_limit: str = "2h",
    format: str = "text",
) -> None:
    """Find the commit at which the task after -- began to fail: test, build or check.

    Example: wheelyard bisect --good v1.2.0 -- test --only '*x86_64'
    """
    if not (limit := re.fullmatch(r"(?i)(\d{1,6}) ?([smh])[a-z]*", time_limit.strip())):
        raise UsageError(f"--time-limit cannot be {time_limit!r}", "Write it like 90s, 30m or 2h.")
    seconds, project = int(limit[1]) * 60 ** "smh".index(limit[2].lower()), project_of(context)

    from wheelyard.ci.bisect import main

    result = main.run(project, main.BisectOptions(good, bad, at, seconds), remainder_of(context))
    print_result(result, main.describe(result, project.root), format)
    if result.culprit is None:
        raise CheckError(f"no single culprit was found: {result.outcome}")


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
