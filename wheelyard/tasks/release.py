"""The tasks that build, check and publish wheels."""

# pylint: disable=redefined-builtin  # Invoke names the --format flag after the parameter.

from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from wheelyard.core.errors import UsageError
from wheelyard.tasks.declare import (
    number_of,
    project_of,
    project_with_wheel,
    remainder_of,
    start_of,
    task,
)


@task("release", takes_remainder=True)
def release(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    to: str | None = None,
    dry_run: bool = False,
    format: str = "text",
    nightly: bool = False,
    include: Sequence[str] | None = None,
    index: str | None = None,
    built: str | None = None,
    allow_dirty: bool = False,
) -> None:
    """Test, build and publish every wheel."""
    if built and context.remainder:
        raise UsageError("--built runs no Bazel, so it takes no arguments after --")
    project = project_with_wheel(context)

    from wheelyard.ci.actions import summary
    from wheelyard.core.files import expand_user
    from wheelyard.release import pipeline, publishing
    from wheelyard.release.run import Request
    from wheelyard.release.target import Target
    from wheelyard.tasks import report

    included = [expand_user(folder).resolve() for folder in include or ()]
    request = Request(project, (), remainder_of(context), nightly, included)
    target = Target(to, dry_run, index, allow_dirty=allow_dirty)
    if built:
        result = publishing.release_built(request, target, expand_user(built).resolve())
    else:
        result = pipeline.release(request, target)
    report.published(result, format)
    summary.add(result)


@task("preflight")
def preflight(
    context: Context,
    to: str | None = None,
    nightly: bool = False,
    format: str = "text",
    allow_dirty: bool = False,
) -> None:
    """Run the checks that precede a release, and print its version."""
    project = project_with_wheel(context)

    from wheelyard.ci.actions import outputs
    from wheelyard.release import pipeline
    from wheelyard.release.preflight import Preflight
    from wheelyard.release.run import Request
    from wheelyard.release.target import Target
    from wheelyard.tasks.printing import print_result

    request = Request(project, nightly=nightly)
    checked = Preflight.open(request, Target(to, allow_dirty=allow_dirty), for_later_jobs=True)
    version = checked.choose_version(lambda one: pipeline.pack_only(request, one))
    where = checked.destination.storage.location
    result = {"version": str(version) if version else None, "destination": where}
    outputs.write(**result, symbols=checked.symbols_location)
    print_result(result, [f"{version or 'The version of the wheels'} will go to {where}."], format)


@task("build", takes_remainder=True)
def build(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    only: Sequence[str] | None = None,
    out: str | None = None,
    format: str = "text",
    nightly: bool = False,
    test: bool = False,
    as_version: str | None = None,
) -> None:
    """Build, repair, audit and test wheels."""
    project = project_with_wheel(context)

    from wheelyard.core.files import expand_user
    from wheelyard.release import pipeline, version
    from wheelyard.release.run import Request
    from wheelyard.tasks import report

    folder = expand_user(out).absolute() if out else None
    request = Request(project, only or (), remainder_of(context), nightly, out_option=folder)
    chosen = version.choose(project, nightly=nightly, as_version=as_version)
    report.wheels(pipeline.build(request, chosen, with_tests=test), format)


@task("test", takes_remainder=True)
def run_tests(context: Context, only: Sequence[str] | None = None, format: str = "text") -> None:
    """Run the Bazel tests on each platform."""
    project = project_of(context)

    from wheelyard.release import pipeline, version
    from wheelyard.release.run import Request
    from wheelyard.tasks import report

    request = Request(project, only or (), remainder_of(context))
    report.tests(pipeline.test(request, version.choose(project)), format)


@task("clean")
def clean(context: Context) -> None:
    """Stop the Bazel server, and delete its outputs."""
    project = project_of(context)

    from wheelyard.release.build import builder

    builder.clean(project)


@task("audit")
def audit(_context: Context, path: str, format: str = "text", max_size: str | None = None) -> None:
    """Check a wheel, or a folder of wheels, from any source."""
    from wheelyard.core.config import bytes_in
    from wheelyard.release import record
    from wheelyard.release.audit import stage
    from wheelyard.tasks import report

    max_bytes = None if max_size is None else bytes_in(max_size)
    if max_size is not None and max_bytes is None:
        raise UsageError(f"--max-size cannot be {max_size!r}", "Give a size such as 100MB.")
    wheels = stage.audit_path(Path(path), max_bytes)
    report.wheels(wheels, format)
    record.require_no_failure(wheels)


@task("try")
def try_(context: Context, path: str, format: str = "text") -> None:
    """Test built wheels again here, such as on a GPU runner."""
    project = project_with_wheel(context)

    from wheelyard.release import record
    from wheelyard.release.testing import stage
    from wheelyard.tasks import report

    wheels = stage.retest(project, Path(path))
    report.wheels(wheels, format)
    record.require_no_failure(wheels, f"The logs are in {project.artifacts}")


@task("publish")
def publish(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    path: str,
    to: str | None = None,
    partial: bool = False,
    dry_run: bool = False,
    format: str = "text",
    index: str | None = None,
    connections: str | None = None,
    include: Sequence[str] | None = None,
    allow_dirty: bool = False,
) -> None:
    """Audit a folder of wheels and sdists, and publish it."""
    if to is None:
        raise UsageError(
            "publish needs a destination", "Add --to FOLDER, or --to gs://BUCKET/PREFIX."
        )

    from wheelyard.ci.actions import summary
    from wheelyard.core.files import expand_user
    from wheelyard.release import publishing
    from wheelyard.release.publish.storage import CONNECTIONS
    from wheelyard.release.target import Target
    from wheelyard.tasks import report

    at_once = number_of("connections", connections, least=1) or CONNECTIONS
    target, more = (
        Target(to, dry_run, index, at_once, allow_dirty),
        list(map(expand_user, include or ())),
    )
    result = publishing.publish(
        Path(path), target, partial=partial, start=start_of(context), more=more
    )
    report.published(result, format)
    summary.add(result)


@task("matrix")
def matrix(
    context: Context, only: Sequence[str] | None = None, format: str = "text", grouped: bool = False
) -> None:
    """List the builds: each Python on each platform."""
    config = project_of(context).config

    from wheelyard.ci.actions import groups, outputs
    from wheelyard.core.platforms import select
    from wheelyard.tasks.printing import print_result

    if grouped:
        found = groups.group_builds(config, only or ())
        outputs.write(groups=found)
        print_result(found, (f"{one.name}: {' '.join(one.builds)}" for one in found), format)
    else:
        names = [str(one) for one in select(config.matrix, only or ())]
        print_result(names, names, format)


@task("schema")
def schema(_context: Context) -> None:
    """Print the JSON schema of [tool.wheelyard]."""
    from wheelyard.core.schema import json_schema
    from wheelyard.tasks.printing import print_json

    print_json(json_schema())


TASKS = (release, preflight, build, run_tests, clean, audit, try_, publish, matrix, schema)
