"""The tasks that make, check and publish wheels."""

# pylint: disable=redefined-builtin  # Invoke names the --format flag after the parameter.

from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from wheelyard.core.errors import UsageError
from wheelyard.tasks.declare import (
    number_of,
    project_of,
    project_with_wheel,
    task,
    words_after_dashes,
)


@task("release", passes_words_on=True)
def release(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    to: str | None = None,
    dry_run: bool = False,
    format: str = "text",
    nightly: bool = False,
    include: Sequence[str] | None = None,
    index: str | None = None,
    built: str | None = None,
) -> None:
    """Test, build and publish every wheel. Words after -- go to Bazel."""
    if built and context.remainder:
        raise UsageError("--built runs no Bazel, so it takes no words after --")
    project = project_with_wheel(context)

    from wheelyard.ci.actions import summary
    from wheelyard.core.files import expand_user
    from wheelyard.release import publishing
    from wheelyard.tasks import report

    target, words = publishing.Target(to, dry_run, index), words_after_dashes(context)
    included = [expand_user(folder).resolve() for folder in include or ()]
    if built:
        folder = expand_user(built).resolve()
        shipped = publishing.release_built(project, target, included, folder, nightly=nightly)
    else:
        shipped = publishing.release(project, target, included, words, nightly=nightly)
    report.shipped(shipped, format)
    summary.add(shipped)


@task("preflight")
def preflight(
    context: Context, to: str | None = None, nightly: bool = False, format: str = "text"
) -> None:
    """Make the checks that `release` makes before it builds, and give the version to build."""
    project = project_with_wheel(context)

    from wheelyard.ci.actions import outputs
    from wheelyard.release import preflight
    from wheelyard.tasks.printing import print_result

    cleared = preflight.clear(project, to, nightly=nightly)
    outputs.write(version=cleared.version, destination=cleared.destination)
    version = cleared.version or "The wheels' own version"
    print_result(cleared, [f"{version} is to go to {cleared.destination}."], format)


@task("build", passes_words_on=True)
def build(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    only: Sequence[str] | None = None,
    out: str | None = None,
    format: str = "text",
    nightly: bool = False,
    test: bool = False,
    as_version: str | None = None,
) -> None:
    """Build, pack, audit and try wheels. Words after -- go to Bazel."""
    project = project_with_wheel(context)

    from wheelyard.core.files import expand_user
    from wheelyard.release import pipeline
    from wheelyard.tasks import report

    folder = expand_user(out).absolute() if out else project.root / "dist"
    words = words_after_dashes(context)
    version = pipeline.version_to_build(project, as_version, nightly=nightly)
    wheels = pipeline.build_wheels(project, only or (), folder, words, version=version, test=test)
    report.wheels(wheels, format)


@task("test", passes_words_on=True)
def run_tests(context: Context, only: Sequence[str] | None = None, format: str = "text") -> None:
    """Run the Bazel tests on each platform. Words after -- go to Bazel."""
    project = project_of(context)

    from wheelyard.release import pipeline
    from wheelyard.tasks import report

    report.tests(pipeline.run_tests(project, only or (), words_after_dashes(context)), format)


@task("clean")
def clean(context: Context) -> None:
    """Stop the project's Bazel server, and delete its outputs. Wheels and logs stay."""
    project = project_of(context)

    from wheelyard.release import pipeline

    pipeline.clean(project)


@task("audit")
def audit(_context: Context, path: str, format: str = "text", max_size: str | None = None) -> None:
    """Check a wheel, or a folder of wheels, from any source."""
    from wheelyard.core.config import bytes_in
    from wheelyard.release import pipeline, record
    from wheelyard.tasks import report

    max_bytes = None if max_size is None else bytes_in(max_size)
    if max_size is not None and max_bytes is None:
        raise UsageError(f"--max-size cannot be {max_size!r}", "Give a size such as 100MB.")
    wheels = pipeline.audit(Path(path), max_bytes)
    report.wheels(wheels, format)
    record.require_no_failure(wheels)


@task("try")
def try_(context: Context, path: str, format: str = "text") -> None:
    """Try wheels again on this machine, and add the results to their records."""
    project = project_with_wheel(context)

    from wheelyard.release import pipeline, record
    from wheelyard.tasks import report

    wheels = pipeline.try_wheels(project, Path(path))
    report.wheels(wheels, format)
    record.require_no_failure(wheels, f"The logs are in {project.artifacts}")


@task("publish")
def publish(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    _context: Context,
    path: str,
    to: str | None = None,
    partial: bool = False,
    dry_run: bool = False,
    format: str = "text",
    index: str | None = None,
    connections: str | None = None,
) -> None:
    """Audit a folder of wheels and sdists, and publish it as one release."""
    if to is None:
        raise UsageError(
            "publish needs a destination", "Add --to FOLDER, or --to gs://BUCKET/PREFIX."
        )

    from wheelyard.ci.actions import summary
    from wheelyard.release import publishing
    from wheelyard.release.publish.storage import CONNECTIONS
    from wheelyard.tasks import report

    at_once = number_of("connections", connections, least=1) or CONNECTIONS
    target = publishing.Target(to, dry_run, index, at_once)
    shipped = publishing.publish(Path(path), target, partial=partial)
    report.shipped(shipped, format)
    summary.add(shipped)


@task("matrix")
def matrix(
    context: Context, only: Sequence[str] | None = None, format: str = "text", grouped: bool = False
) -> None:
    """List the builds."""
    config = project_of(context).config

    from wheelyard.ci.actions import groups, outputs
    from wheelyard.core.platforms import select
    from wheelyard.tasks.printing import print_result

    if grouped:
        found = groups.groups_of(config, only or ())
        outputs.write(groups=found)
        print_result(found, (f"{one.name}: {' '.join(one.builds)}" for one in found), format)
    else:
        names = [str(one) for one in select(config.matrix, only or ())]
        print_result(names, names, format)


TASKS = (release, preflight, build, run_tests, clean, audit, try_, publish, matrix)
