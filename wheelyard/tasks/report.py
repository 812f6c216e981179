"""Print the results of the tasks that check, build and publish."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from wheelyard.ci.actions import summary
from wheelyard.core import console
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Record, Status
from wheelyard.tasks.printing import LOG_WIDTH, print_json, print_lines, print_result, print_table

if TYPE_CHECKING:
    from wheelyard.ci.checks.main import Results
    from wheelyard.release.compare.changes import Comparison
    from wheelyard.release.pipeline import Published, Tested
    from wheelyard.release.publish.publisher import Outcome
    from wheelyard.release.publish.pypi.index import Uploaded

_GROUPS = {"unreadable": "Not readable", "removed": "Removed", "lost": "Lost", "added": "Added"}
_NO_BREAK = "Changed, but not counted as a break"
_NOT_RUN_SHOWN = 10


def tests(result: "Tested", form: str) -> None:
    """`build` has wheels, and `test` has none."""
    if result.covered:
        summary.add_coverage(result.covered)
    if form == "json":
        records = {"wheels": [one.record for one in result.wheels], "release": None}
        print_json(records if result.wheels else result.tests)
        return
    if result.wheels:
        wheels(result.wheels, form)
        print_lines(
            [f"These wheels cannot be published. They are in {result.wheels[0].path.parent}"]
        )
    else:
        rows = [(subject, check.status, check.detail) for subject, check in result.tests.items()]
        print_table(("platform", "Bazel tests", "cases"), rows)
    if covered := result.covered:
        print_table(("file", "lines reached", "share"), (one.cells for one in covered.files))
        print_lines([f"Wrote {covered.lcov} and {covered.html}"])


def wheels(found: Sequence[DistFile], form: str) -> None:
    if form == "json":
        print_json({"wheels": [wheel.record for wheel in found], "release": None})
        return
    print_lines(line for wheel in found for line in _describe_wheel(wheel.record))
    for wheel in found:
        wheel.show_warnings()


def files(by_wheel: Mapping[str, Sequence[str]], form: str) -> None:
    lines = (
        line
        for wheel, names in by_wheel.items()
        for line in (wheel, *(f"  {one}" for one in names))
    )
    print_result(by_wheel, lines, form)


def published(result: "Published", form: str, *about_time: str) -> None:
    assert result.outcome
    if form == "json":
        records = [one.record for one in result.dist_files]
        published_to = {"release": result.outcome, "index": result.uploaded}
        print_json({"wheels": records, **published_to, "api": result.api})
        return
    if result.dist_files:
        wheels(result.dist_files, form)
    if api := result.api:
        not_run = (f"  not run  {line}" for line in api.describe_not_run(_NOT_RUN_SHOWN))
        print_lines([f"API {api.status}: {api.detail}", *not_run])
    if result.uploaded:
        uploaded(result.uploaded, result.outcome.is_dry_run, form)
    print_lines([*about_time, *_describe_outcome(result.outcome, result.dist_files)])


def comparison(result: "Comparison", form: str) -> None:
    headings = ("Not readable", "Removed", "Changed", _NO_BREAK, "Lost", "Added")
    groups: dict[str, list[str]] = {heading: [] for heading in headings}
    for change, line in zip(result.changes, result.describe(result.changes), strict=True):
        heading = _GROUPS.get(change.kind.rpartition("-")[2], "Changed")
        groups[heading if change.breaks or heading in ("Lost", "Added") else _NO_BREAK].append(line)
    groups["Not run"] = result.describe_not_run(_NOT_RUN_SHOWN)
    lines = []
    for heading, items in groups.items():
        if items:
            lines += [f"{heading}:", *(f"  {item}" for item in items)]
    print_result(result, [*lines, f"API {result.status}: {result.detail}"], form)


def uploaded(result: "Uploaded", dry_run: bool, form: str) -> None:
    verb = "would upload" if dry_run else "uploaded"
    lines = [f"{result.index} already has {name}" for name in result.already_there]
    lines += [f"{verb} {name} to {result.index}" for name in result.uploaded]
    print_result(result, lines, form)


def checks_of_repository(results: "Results", form: str) -> None:
    for warning in results.warnings:
        console.warn(warning)
    if form == "json":
        print_json(results)
    else:
        rows = [
            (subject, one.name, one.status, one.detail.partition("\n")[0].rstrip(":"))
            for subject, checks in results.checks.items()
            for one in checks
        ]
        print_table(("subject", "check", "result", "detail"), rows)


def _describe_wheel(record: Record) -> Iterator[str]:
    """The file name has a line of its own, since a column for it would leave no room."""
    size, glibc = console.size(record.size), record.glibc or "none"
    rows = [("size", f"{size}, glibc needed: {glibc}, time: {record.seconds:.0f} s")]
    if record.dirty:
        more = f" (and {len(record.dirty) - 1} more)" if record.dirty[1:] else ""
        rows.append(("dirty", record.dirty[0].partition(". ")[0] + more))
    for status in (Status.FAILED, Status.PASSED):
        if names := [_with_notes(check) for check in record.checks if check.status == status]:
            rows.append((status, ", ".join(names)))
    for check in record.checks:
        if check.status == Status.NOT_RUN:
            rows.append((check.status, f"{_with_notes(check)}: {check.detail}"))
    yield record.wheel
    for label, text in rows:
        first, others = f"  {label:<9}", " " * 11
        yield from textwrap.wrap(
            text, LOG_WIDTH, initial_indent=first, subsequent_indent=others, break_on_hyphens=False
        )


def _with_notes(check: Check) -> str:
    name, notes = "Bazel tests" if check.name == "tests" else check.name, []
    if check.cases_not_run:
        notes.append(f"{check.cases_not_run} not run")
    if check.warnings:
        notes.append("warned")
    if check.cached and check.status == Status.PASSED:
        notes.append("cached")
    return f"{name} ({', '.join(notes)})" if notes else name


def _describe_outcome(outcome: "Outcome", found: Sequence[DistFile]) -> list[str]:
    what = f"{outcome.version} to {outcome.destination}"
    if outcome.install is None:
        plan = [
            f"would write {outcome.version}/{file.name} ({console.size(file.size)})"
            for file in outcome.uploads
        ] or ["would write no file, as these are published"]
        return [*plan, f"Dry run: did not publish {what}. Latest would be {outcome.latest}."]
    tags = (tag for one in found if one.is_wheel for tag in one.tags)
    fitting = {
        f"{tag.interpreter} and later" if tag.abi == "abi3" else tag.interpreter for tag in tags
    }
    pythons = " or ".join(sorted(fitting - {"py2", "py3"}))
    return [
        f"{outcome.result.capitalize()} {what}. Latest is {outcome.latest}.",
        f"To install it, with a Python that fits {pythons}:" if pythons else "To install it:",
        *outcome.install_each.values(),
    ]
