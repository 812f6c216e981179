"""Print the results of the `releases.*` tasks."""

from wheelyard.core import console
from wheelyard.release.publish.catalog.model import Catalog, Release, State
from wheelyard.release.publish.maintain.prune import Plan
from wheelyard.release.publish.maintain.repair import RepairResult
from wheelyard.release.publish.maintain.verify import VerifyResult
from wheelyard.tasks.printing import print_json, print_lines, print_result, print_table


def print_versions(catalog: Catalog, form: str) -> None:
    if form == "json":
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


def print_verification(result: VerifyResult, form: str) -> None:
    success = f"All {result.checked} files, pointers and pages are correct."
    _print_with_warnings(result, result.problems or [success], form)


def print_yank(catalog: Catalog, release: Release, dry_run: bool, form: str) -> None:
    latest, verb = catalog.latest_version, "would be" if dry_run else "is"
    line = f"{release.version} {verb} {release.state}. Latest {verb} {latest or 'none'}."
    print_result(_as_json(release) | {"latest": latest, "dry_run": dry_run}, [line], form)


def print_prune_plan(plan: Plan, form: str) -> None:
    lines = [f"delete {version}" for version in plan.versions]
    lines += [f"delete the abandoned upload {attempt}" for attempt in plan.abandoned_uploads]
    symbols = plan.symbols or Plan([], [], 0)
    lines += [f"delete the symbols {version}" for version in symbols.versions]
    lines += [f"delete the abandoned upload {attempt}" for attempt in symbols.abandoned_uploads]
    size = console.size(plan.size + symbols.size)
    lines.append(f"That frees {size}." if lines else "Nothing to prune.")
    if form == "json":
        console.say("\n".join(lines))
    else:
        print_lines(lines)


def print_prune_result(plan: Plan, deleted: list[str] | None, form: str) -> None:
    if form == "json":
        print_json({"plan": plan, "deleted": deleted})
    elif deleted is not None:
        rest = "the symbols" if plan.symbols and plan.symbols.versions else "the uploads"
        print_lines([f"Deleted {', '.join(deleted) or rest}."])
    elif not plan.is_empty:
        print_lines(["Nothing was deleted. To delete, pass --yes without --dry-run."])


def print_repairs(result: RepairResult, form: str) -> None:
    lines = result.done + [f"not repaired: {problem}" for problem in result.problems]
    if lines and result.dry_run:
        lines.insert(0, "This is a dry run, so nothing has changed. A repair would report:")
    _print_with_warnings(result, lines or ["Nothing needed repair."], form)


def _as_json(release: Release) -> dict[str, object]:
    return {
        "version": release.version,
        "state": release.state,
        "published": release.published,
        "commit": release.commit,
        "yank_reason": release.yank_reason,
        "files": list(release.dist_files.values()),
        "symbols": release.symbols,
    }


def _print_with_warnings(result: VerifyResult | RepairResult, lines: list[str], form: str) -> None:
    for warning in result.warnings:
        console.warn(warning)
    print_result(result, lines, form)
