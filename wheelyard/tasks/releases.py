"""The `releases.*` tasks, which maintain a destination."""

# Invoke makes a flag of each parameter.
# pylint: disable=redefined-builtin,too-many-arguments,too-many-positional-arguments

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from wheelyard.core import console
from wheelyard.core.errors import ConfigError, PublishError, UsageError
from wheelyard.tasks.declare import number_of, project_of, remainder_of, required, start_of, task
from wheelyard.tasks.printing import print_json, print_lines, print_result, print_table

if TYPE_CHECKING:
    from wheelyard.release.publish.catalog.model import Release
    from wheelyard.release.publish.maintain.prune import Plan
    from wheelyard.release.publish.storage.interface import Storage
    from wheelyard.release.publish.symbols.symbols_destination import SymbolsDestination


@task("releases.list")
def list_(context: Context, at: str | None = None, format: str = "text") -> None:
    """List a destination's versions.

    Example: wheelyard releases.list --at gs://my-wheels/tiny
    """
    from wheelyard.release.publish.catalog import lookup
    from wheelyard.release.publish.catalog.model import State

    catalog = lookup.require_catalog(_open_storage(context, at))
    if format == "json":
        releases = [_as_json(release) for release in catalog.newest_first]
        print_json({"latest": catalog.latest_version, "releases": releases})
        return
    latest = catalog.latest
    rows = [
        (
            release.version,
            "latest" if release == latest else release.state,
            f"{release.published:%Y-%m-%d %H:%M}" if release.published else "",
            str(len(release.dist_files)),
            console.size(sum(file.size for file in release.dist_files.values())),
            (release.commit or "")[:12] + (release.commit or "")[40:],  # Keeps "-dirty".
            release.yank_reason,
        )
        for release in catalog.newest_first
        if release.state != State.PRUNED
    ]
    print_table(("version", "state", "published (UTC)", "files", "size", "commit", "note"), rows)


@task("releases.verify")
def verify(
    context: Context, at: str | None = None, version: str | None = None, format: str = "text"
) -> None:
    """Read every file, pointer and page, and compare them with the catalog.

    Example: wheelyard releases.verify --version 1.2.0
    """
    from wheelyard.release.publish.maintain.verify import verify as verify_destination

    storage = _open_storage(context, at)
    result = verify_destination(storage, version)
    if symbols := _open_symbols(context, storage):
        result = result.plus(symbols.verify(version), symbols.storage.location)
    for warning in result.warnings:
        console.warn(warning)
    success = f"All {result.checked} files, pointers and pages are correct."
    print_result(result, result.problems or [success], format)
    if result.problems:
        advice = "Run `wheelyard releases.repair`, unless a publish is under way."
        raise PublishError(f"{storage.location} does not match its catalog", advice)


@task("releases.yank")
def yank(
    context: Context,
    version: str,
    at: str | None = None,
    reason: str | None = None,
    undo: bool = False,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """Keep a version from being installed unless it is pinned, or undo that.

    Example: wheelyard releases.yank 1.2.0 --reason 'Wrong results on sm_90'
    """
    if undo and reason:
        raise UsageError("--reason does not go with --undo")

    from wheelyard.release.publish.catalog import lookup
    from wheelyard.release.publish.maintain.yank import yank as set_yanked

    storage = _open_storage(context, at)
    catalog = set_yanked(storage, version, None if undo else reason or "", dry_run=dry_run)
    release = lookup.require_release(storage, catalog, version)
    latest, verb = catalog.latest_version, "would be" if dry_run else "is"
    line = f"{release.version} {verb} {release.state}. Latest {verb} {latest or 'none'}."
    print_result(_as_json(release) | {"latest": latest, "dry_run": dry_run}, [line], format)


@task("releases.prune")
def prune(
    context: Context,
    at: str | None = None,
    keep: str | None = None,
    older_than: str | None = None,
    yes: bool = False,
    dry_run: bool = False,
    format: str = "text",
) -> None:
    """Plan to delete old nightlies and abandoned uploads. With --yes, do it.

    Example: wheelyard releases.prune --at releases/nightly --keep 30 --yes
    """
    from wheelyard.release.publish.maintain import prune as pruning

    days = older_than and re.sub(r"(?i)\s*d(ays?)?$", "", older_than)
    retention = pruning.Retention(number_of("keep", keep), number_of("older-than", days))
    storage = _open_storage(context, at)
    plan, deleted = pruning.make_plan(storage, retention), None
    if symbols := _open_symbols(context, storage):
        plan = replace(plan, symbols=symbols.plan_prune(plan.versions))
    _print_prune_plan(plan, format)
    if not dry_run and not plan.is_empty and (yes or _confirm_deletion()):
        deleted = pruning.execute(storage, plan)
        if symbols and plan.symbols:
            symbols.execute_prune(plan.symbols)
    if format == "json":
        print_json({"plan": plan, "deleted": deleted})
    elif deleted is not None:
        rest = "the symbols" if plan.symbols and plan.symbols.versions else "the uploads"
        print_lines([f"Deleted {', '.join(deleted) or rest}."])
    elif not plan.is_empty:
        print_lines(["Nothing was deleted. To delete, pass --yes without --dry-run."])


@task("releases.repair")
def repair(
    context: Context,
    at: str | None = None,
    format: str = "text",
    dry_run: bool = False,
    abandon: str | None = None,
) -> None:
    """Finish open claims, and rebuild whatever is derived from the manifests and the catalog.

    Example: wheelyard releases.repair --dry-run
    """
    from wheelyard.release.publish.maintain.repair import repair as repair_destination

    storage = _open_storage(context, at)
    result = repair_destination(storage, abandon, dry_run=dry_run)
    if (symbols := _open_symbols(context, storage)) and not symbols.is_unused:
        repaired = repair_destination(symbols.storage, dry_run=dry_run)
        result = result.plus(repaired, symbols.storage.location)
    for warning in result.warnings:
        console.warn(warning)
    lines = result.done + [f"not repaired: {problem}" for problem in result.problems]
    if lines and result.dry_run:
        lines.insert(0, "This is a dry run, so nothing has changed. A repair would report:")
    print_result(result, lines or ["Nothing needed repair."], format)
    if result.problems:
        advice = "To put a file back, `wheelyard publish` it again. Without it, yank its version."
        raise PublishError(f"{storage.location} has damage that repair cannot undo", advice)


@task("releases.promote")
def promote(
    context: Context,
    version: str,
    at: str | None = None,
    to: str | None = None,
    index: str | None = None,
    dry_run: bool = False,
    format: str = "text",
    allow_dirty: bool = False,
) -> None:
    """Copy a version, byte for byte, from a staging destination to another.

    Example: wheelyard releases.promote 1.2.0 --at gs://my-wheels/staging --to gs://my-wheels/tiny
    """
    from wheelyard.release import pipeline
    from wheelyard.release.gate.target import Target
    from wheelyard.tasks import report

    target = Target(required("to", to), dry_run, index, allow_dirty=allow_dirty)
    source = _open_storage(context, at)
    report.published(pipeline.promote(source, version, target, start_of(context)), format)


@task("releases.upload")
def upload(
    context: Context,
    version: str,
    at: str | None = None,
    index: str | None = None,
    dry_run: bool = False,
    format: str = "text",
    allow_dirty: bool = False,
) -> None:
    """Upload a version's stored files to PyPI, or another index, through twine.

    Example: wheelyard releases.upload 1.2.0 --index pypi
    """
    from wheelyard.release import pipeline
    from wheelyard.release.gate.target import Target
    from wheelyard.tasks import report

    target = Target(None, dry_run, required("index", index), allow_dirty=allow_dirty)
    storage = _open_storage(context, at)
    report.uploaded(pipeline.upload(storage, version, target, start_of(context)), dry_run, format)


@task("releases.notes")
def notes(context: Context, version: str, at: str | None = None, repo: str | None = None) -> None:
    """Print a version's release notes as Markdown.

    Example: wheelyard releases.notes 1.2.0
    """
    from wheelyard.ci.github import actions
    from wheelyard.ci.notes import render
    from wheelyard.ci.notes.subject import Subject

    subject, name = Subject(start_of(context), version, at), actions.repository_name(repo)
    print_lines([render.notes(subject, name, actions.connect(name) if name else None)])


@task("releases.reproduce", remainder="Bazel")
def reproduce(
    context: Context,
    version: str,
    at: str | None = None,
    only: Sequence[str] | None = None,
    format: str = "text",
) -> None:
    """Build a published version again from its commit, and compare the hashes.

    Example: wheelyard releases.reproduce 1.2.0 --only 'cp312-*'
    """
    from wheelyard.ci.reproduce import main

    project, storage = project_of(context), _open_storage(context, at)
    result = main.run(project, storage, version, only or (), remainder_of(context))
    print_result(result, result.lines(), format)
    result.require_pass()


def _open_storage(context: Context, at: str | None) -> "Storage":
    from wheelyard.release.publish.storage.destination import open_destination

    if at:
        return open_destination(at, Path.cwd())
    try:
        project = project_of(context)
    except ConfigError as error:
        raise UsageError(str(error), "Add --at FOLDER, or --at gs://BUCKET/PREFIX.") from error
    return open_destination(project.config.publish.to, project.root)


def _open_symbols(context: Context, wheels: "Storage") -> "SymbolsDestination | None":
    from wheelyard.release.publish.symbols import symbols_destination

    return symbols_destination.SymbolsDestination.find(wheels, start_of(context))


def _as_json(release: "Release") -> dict[str, object]:
    return {
        "version": release.version,
        "state": release.state,
        "published": release.published,
        "commit": release.commit,
        "yank_reason": release.yank_reason,
        "files": list(release.dist_files.values()),
        "symbols": release.symbols,
    }


def _print_prune_plan(plan: "Plan", form: str) -> None:
    lines = [f"delete {version}" for version in plan.versions]
    lines += [f"delete the abandoned upload {attempt}" for attempt in plan.abandoned_uploads]
    if symbols := plan.symbols:
        lines += [f"delete the symbols {version}" for version in symbols.versions]
        lines += [f"delete the abandoned upload {attempt}" for attempt in symbols.abandoned_uploads]
    size = console.size(plan.size + (symbols.size if symbols else 0))
    lines.append(f"That frees {size}." if lines else "Nothing to prune.")
    if form == "json":
        console.say("\n".join(lines))
    else:
        print_lines(lines)


def _confirm_deletion() -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print("Delete them permanently? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
