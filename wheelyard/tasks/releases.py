"""The `releases.*` tasks, which maintain a destination."""

# pylint: disable=redefined-builtin  # Invoke names the --format flag after the parameter.

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from wheelyard.core.errors import ConfigError, PublishError, UsageError
from wheelyard.tasks.declare import number_of, project_of, required, start_of, task

if TYPE_CHECKING:
    from wheelyard.release.publish.storage import Storage
    from wheelyard.release.publish.symbols_destination import SymbolsDestination


@task("list")
def list_(context: Context, at: str | None = None, format: str = "text") -> None:
    """List a destination's versions."""
    from wheelyard.release.publish import lookup
    from wheelyard.tasks import releases_report

    releases_report.print_versions(lookup.require_catalog(_open_storage(context, at)), format)


@task("verify")
def verify(
    context: Context, at: str | None = None, version: str | None = None, format: str = "text"
) -> None:
    """Read every file, pointer and page, and compare them with the catalog."""
    from wheelyard.release.publish.verify import verify as verify_destination
    from wheelyard.tasks import releases_report

    storage = _open_storage(context, at)
    result = verify_destination(storage, version)
    if symbols := _open_symbols(context, storage):
        result = result.plus(symbols.verify(version), symbols.storage.location)
    releases_report.print_verification(result, format)
    if result.problems:
        advice = "Run `wheelyard releases.repair`, unless a publish is under way."
        raise PublishError(f"{storage.location} does not match its catalog", advice)


@task("yank")
def yank(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    version: str,
    at: str | None = None,
    reason: str | None = None,
    undo: bool = False,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """Keep a version from being installed unless it is pinned, or undo that."""
    if undo and reason:
        raise UsageError("--reason does not go with --undo")

    from wheelyard.release.publish import lookup
    from wheelyard.release.publish.yank import yank as set_yanked
    from wheelyard.tasks import releases_report

    storage = _open_storage(context, at)
    catalog = set_yanked(storage, version, None if undo else reason or "", dry_run=dry_run)
    release = lookup.require_release(storage, catalog, version)
    releases_report.print_yank(catalog, release, dry_run, format)


@task("prune")
def prune(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    at: str | None = None,
    keep: str | None = None,
    older_than: str | None = None,
    yes: bool = False,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """Plan to delete old nightlies and abandoned uploads. With --yes, do it."""
    from wheelyard.release.publish import prune as pruning
    from wheelyard.tasks import releases_report

    days = older_than and re.sub(r"(?i)\s*d(ays?)?$", "", older_than)
    retention = pruning.Retention(number_of("keep", keep), number_of("older-than", days))
    storage = _open_storage(context, at)
    plan, deleted = pruning.make_plan(storage, retention), None
    if symbols := _open_symbols(context, storage):
        plan = replace(plan, symbols=symbols.plan_prune(plan.versions))
    releases_report.print_prune_plan(plan, format)
    if not dry_run and not plan.is_empty and (yes or _confirm_deletion()):
        deleted = pruning.execute(storage, plan)
        if symbols and plan.symbols:
            symbols.execute_prune(plan.symbols)
    releases_report.print_prune_result(plan, deleted, format)


@task("repair")
def repair(
    context: Context,
    at: str | None = None,
    format: str = "text",
    dry_run: bool = False,
    abandon: str | None = None,
) -> None:
    """Finish open claims, and rebuild whatever is derived from the manifests and the catalog."""
    from wheelyard.release.publish.repair import repair as repair_destination
    from wheelyard.tasks import releases_report

    storage = _open_storage(context, at)
    result = repair_destination(storage, abandon, dry_run=dry_run)
    if (symbols := _open_symbols(context, storage)) and not symbols.is_unused:
        repaired = repair_destination(symbols.storage, dry_run=dry_run)
        result = result.plus(repaired, symbols.storage.location)
    releases_report.print_repairs(result, format)
    if result.problems:
        advice = "To put a file back, `wheelyard publish` it again. Without it, yank its version."
        raise PublishError(f"{storage.location} has damage that repair cannot undo", advice)


@task("promote")
def promote(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    version: str,
    at: str | None = None,
    to: str | None = None,
    index: str | None = None,
    dry_run: bool = False,
    format: str = "text",
    allow_dirty: bool = False,
) -> None:
    """Copy a version, byte for byte, from a staging destination to another."""
    from wheelyard.release import publishing
    from wheelyard.release.target import Target
    from wheelyard.tasks import report

    target = Target(required("to", to), dry_run, index, allow_dirty=allow_dirty)
    source = _open_storage(context, at)
    report.published(publishing.promote(source, version, target, start_of(context)), format)


@task("upload")
def upload(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    context: Context,
    version: str,
    at: str | None = None,
    index: str | None = None,
    dry_run: bool = False,
    format: str = "text",
    allow_dirty: bool = False,
) -> None:
    """Upload a version's stored files to PyPI, or another index, through twine."""
    from wheelyard.release import publishing
    from wheelyard.release.target import Target
    from wheelyard.tasks import report

    target = Target(None, dry_run, required("index", index), allow_dirty=allow_dirty)
    storage = _open_storage(context, at)
    report.uploaded(publishing.upload(storage, version, target, start_of(context)), dry_run, format)


def _open_storage(context: Context, at: str | None) -> "Storage":
    from wheelyard.release.publish.destination import open_destination

    if at:
        return open_destination(at, Path.cwd())
    try:
        project = project_of(context)
    except ConfigError as error:
        raise UsageError(str(error), "Add --at FOLDER, or --at gs://BUCKET/PREFIX.") from error
    return open_destination(project.config.publish.to, project.root)


def _open_symbols(context: Context, wheels: "Storage") -> "SymbolsDestination | None":
    from wheelyard.release.publish import symbols_destination

    return symbols_destination.SymbolsDestination.find(wheels, start_of(context))


def _confirm_deletion() -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print("Delete them permanently? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


TASKS = (list_, verify, yank, prune, repair, promote, upload)
