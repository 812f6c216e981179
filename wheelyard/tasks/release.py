"""The tasks that build, check and publish wheels."""

# Invoke makes a flag of each parameter.
# pylint: disable=redefined-builtin,too-many-arguments,too-many-positional-arguments

from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from wheelyard.core import timeline
from wheelyard.core.errors import UsageError
from wheelyard.tasks.declare import (
    number_of,
    project_of,
    project_with_wheel,
    remainder_of,
    start_of,
    task,
)
from wheelyard.tasks.printing import print_json, print_lines, print_result

_TRACE = "trace.json"


@task("release", remainder="Bazel")
def release(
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
    """Test, build and publish every wheel.

    Example: wheelyard release --to gs://my-wheels/tiny --dry-run
    """
    if built and context.remainder:
        raise UsageError("--built runs no Bazel, so it takes no arguments after --")
    project = project_with_wheel(context).for_nightly(nightly)

    from wheelyard.ci.actions import outputs, summary
    from wheelyard.core.files import expand_user
    from wheelyard.release import pipeline
    from wheelyard.release.gate.target import Target
    from wheelyard.release.run import Request
    from wheelyard.tasks import report

    request = Request(project, (), remainder_of(context), nightly, _paths(include))
    target = Target(to, dry_run, index, allow_dirty=allow_dirty)
    with timeline.traced(project.artifacts / _TRACE):
        if built:
            result = pipeline.release_built(request, target, expand_user(built).resolve())
        else:
            result = pipeline.release(request, target)
    report.published(result, format, timeline.summary())
    summary.add(result)
    outputs.describe(result)


@task("preflight")
def preflight(
    context: Context,
    to: str | None = None,
    nightly: bool = False,
    format: str = "text",
    allow_dirty: bool = False,
) -> None:
    """Run the checks that precede a release, and print its version.

    Example: wheelyard preflight --nightly --format json
    """
    project = project_with_wheel(context).for_nightly(nightly)

    from wheelyard.ci.actions import outputs
    from wheelyard.release import pipeline
    from wheelyard.release.gate.target import Target
    from wheelyard.release.preflight import Preflight
    from wheelyard.release.run import Request

    request = Request(project, nightly=nightly)
    checked = Preflight.open(request, Target(to, allow_dirty=allow_dirty), for_later_jobs=True)
    version = pipeline.choose_version(checked)
    where = checked.destination.storage.location
    result = {"version": str(version) if version else None, "destination": where}
    outputs.write(**result, symbols=checked.symbols_location, previous=checked.previous_commit)
    print_result(result, [f"{version or 'The version of the wheels'} will go to {where}."], format)


@task("build", remainder="Bazel")
def build(
    context: Context,
    only: Sequence[str] | None = None,
    out: str | None = None,
    format: str = "text",
    nightly: bool = False,
    test: bool = False,
    as_version: str | None = None,
    list: bool = False,
    sanitize: str | None = None,
    coverage: bool = False,
) -> None:
    """Build, repair, audit and test wheels.

    Example: wheelyard build --only 'cp312-*x86_64' --test
    """
    project = project_with_wheel(context)

    from wheelyard.core import nightlies, version
    from wheelyard.core.files import expand_user
    from wheelyard.release import pipeline
    from wheelyard.release.run import Request
    from wheelyard.tasks import report

    chosen = version.choose(project, nightly=nightly, as_version=as_version)
    request = Request(
        project.for_nightly(
            nightly or bool(as_version and chosen and nightlies.is_nightly(chosen))
        ),
        only or (),
        remainder_of(context),
        nightly,
        (),
        expand_user(out).absolute() if out else None,
        _instrument(sanitize, coverage),
    )
    if list:
        report.files(pipeline.list_files(request, chosen), format)
    elif request.instrument:
        tested = pipeline.build_instrumented(request, chosen, with_tests=test or coverage)
        report.tests(tested, format)
    else:
        with timeline.traced(project.artifacts / _TRACE):
            report.wheels(pipeline.build(request, chosen, with_tests=test), format)


@task("test", remainder="Bazel")
def run_tests(
    context: Context,
    only: Sequence[str] | None = None,
    format: str = "text",
    sanitize: str | None = None,
    coverage: bool = False,
) -> None:
    """Run the Bazel tests on each platform. Target patterns after -- replace the config's.

    Example: wheelyard test --only '*x86_64' -- --test_output=errors
    """
    project = project_of(context)

    from wheelyard.bazel import flags
    from wheelyard.core import version
    from wheelyard.release import pipeline
    from wheelyard.release.run import Request
    from wheelyard.tasks import report

    arguments, targets = flags.split_targets(remainder_of(context))
    request = Request(project, only or (), arguments, instrument=_instrument(sanitize, coverage))
    patterns = flags.absolute_patterns(targets, project.workspace)
    report.tests(pipeline.test(request, version.choose(project), patterns), format)


def _instrument(sanitize: str | None, coverage: bool) -> str:
    from wheelyard.core import instruments

    if sanitize is not None and coverage:
        raise UsageError("--sanitize and --coverage cannot go together", "Run one after the other.")
    if sanitize is not None and sanitize.lower() not in instruments.SANITIZERS:
        advice = f"Choose from: {', '.join(instruments.SANITIZERS)}. `try` has cuda."
        raise UsageError(f"--sanitize cannot be {sanitize!r}", advice)
    return instruments.COVERAGE if coverage else (sanitize or "").lower()


@task("compile-commands", remainder="Bazel")
def compile_commands(context: Context, only: Sequence[str] | None = None) -> None:
    """Write compile_commands.json, for clangd and clang-tidy. Words after -- go to Bazel.

    Example: wheelyard compile-commands --only 'cp313-*'
    """
    project = project_of(context)

    from wheelyard.bazel import flags
    from wheelyard.release.editors import compile_commands as database
    from wheelyard.release.run import Request

    arguments, targets = flags.split_targets(remainder_of(context))
    path, count = database.write(
        Request(project, only or (), arguments), flags.absolute_patterns(targets, project.workspace)
    )
    print_lines([f"Wrote the commands of {count} files to {path}"])


@task("clean")
def clean(context: Context) -> None:
    """Stop the Bazel server, and delete its outputs.

    Example: wheelyard clean
    """
    project = project_of(context)

    from wheelyard.ci import own_checkout
    from wheelyard.release import run

    run.clean(project)
    own_checkout.remove_all(project)


@task("audit")
def audit(
    _context: Context,
    path: str,
    format: str = "text",
    max_size: str | None = None,
    external_libraries: Sequence[str] | None = None,
) -> None:
    """Check a wheel, or a folder of wheels, from any source.

    Example: wheelyard audit dist --max-size 100MB
    """
    from wheelyard.core.config import bytes_in
    from wheelyard.release.audit import stage
    from wheelyard.release.dist.files import find, require_no_failure
    from wheelyard.tasks import report

    max_bytes = None if max_size is None else bytes_in(max_size)
    if max_size is not None and max_bytes is None:
        raise UsageError(f"--max-size cannot be {max_size!r}", "Give a size such as 100MB.")
    found = find(Path(path), wheels_only=True)
    wheels = [stage.run_alone(one, max_bytes, external_libraries or ()) for one in found]
    report.wheels(wheels, format)
    require_no_failure(wheels)


@task("try")
def try_(context: Context, path: str, format: str = "text", sanitize: str | None = None) -> None:
    """Test built wheels again here, such as on a GPU runner.

    Example: wheelyard try dist
    """
    if sanitize is not None and sanitize.lower() != "cuda":
        advice = "`try` has only cuda. The others need a new build: use `build --sanitize`."
        raise UsageError(f"--sanitize cannot be {sanitize!r}", advice)
    project = project_with_wheel(context)

    from wheelyard.release.dist.files import require_no_failure
    from wheelyard.release.testing import stage
    from wheelyard.tasks import report

    wheels = stage.retest(project, Path(path), sanitizes_cuda=bool(sanitize))
    report.wheels(wheels, format)
    require_no_failure(wheels, f"The logs are in {project.artifacts}")


@task("publish")
def publish(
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
    external_libraries: Sequence[str] | None = None,
) -> None:
    """Audit a folder of wheels and sdists, and publish it.

    Example: wheelyard publish dist --to gs://my-wheels/tiny
    """
    if to is None:
        raise UsageError(
            "publish needs a destination", "Add --to FOLDER, or --to gs://BUCKET/PREFIX."
        )

    from wheelyard.ci.actions import summary
    from wheelyard.core.files import expand_user
    from wheelyard.release import pipeline
    from wheelyard.release.gate.target import Target
    from wheelyard.release.publish.storage.interface import CONNECTIONS
    from wheelyard.tasks import report

    at_once = number_of("connections", connections, least=1) or CONNECTIONS
    more = list(map(expand_user, include or ()))
    result = pipeline.publish(
        Path(path),
        Target(to, dry_run, index, at_once, allow_dirty),
        start_of(context),
        partial=partial,
        more=more,
        external=external_libraries or (),
    )
    report.published(result, format)
    summary.add(result)


@task("matrix")
def matrix(
    context: Context, only: Sequence[str] | None = None, format: str = "text", grouped: bool = False
) -> None:
    """List the builds: each Python on each platform.

    Example: wheelyard matrix --only 'cp313-*'
    """
    config = project_of(context).config

    from wheelyard.ci.actions import groups, outputs
    from wheelyard.core.matrix import select

    if grouped:
        found = groups.group_builds(config, only or ())
        outputs.write(groups=found)
        print_result(found, (f"{one.name}: {' '.join(one.builds)}" for one in found), format)
    else:
        names = [str(one) for one in select(config.matrix, only or ())]
        print_result(names, names, format)


@task("schema")
def schema(_context: Context) -> None:
    """Print the JSON schema of [tool.wheelyard].

    Example: wheelyard schema > wheelyard.schema.json
    """
    from wheelyard.core.schema import json_schema

    print_json(json_schema())


def _paths(typed: Sequence[str] | None) -> list[Path]:
    from wheelyard.core.files import expand_user

    return [expand_user(one).resolve() for one in typed or ()]
