"""The `init` and `check` tasks."""

# pylint: disable=redefined-builtin  # Invoke names the --format flag after the parameter.

from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from wheelyard.tasks.declare import project_of, remainder_of, task


@task("init")
def init(_context: Context, workflows_from: str | None = None, no_bazel: bool = False) -> None:
    """Write a config, tasks.py and workflows for the project in this folder."""
    from wheelyard.ci.init import main
    from wheelyard.tasks.printing import print_lines

    print_lines(main.run(Path.cwd(), workflows_from, use_bazel=not no_bazel))


@task("check", takes_remainder=True)
def check(context: Context, only: Sequence[str] | None = None, format: str = "text") -> None:
    """Check the repository and its Bazel targets, without building. Words after -- go to Bazel."""
    project = project_of(context)

    from wheelyard.ci.checks import main
    from wheelyard.tasks import report

    results = main.run(project, only or (), remainder_of(context))
    report.checks_of_repository(results, format)
    results.require_pass()


TASKS = (init, check)
