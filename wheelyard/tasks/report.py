"""Results, on stdout."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from wheelyard.core import console, tables
from wheelyard.core.platforms import Platform
from wheelyard.release.record import Check, Status, Wheel

if TYPE_CHECKING:
    from wheelyard.ci.rollback.results import Result
    from wheelyard.release.publish.publisher import Outcome

_WIDE_ENOUGH_FOR_A_LOG = 400


def names(found: Iterable[str], form: str) -> None:
    if form == "json":
        _print_json(list(found))
    else:
        print("\n".join(found))


def tests(results: Mapping[Platform, Check], form: str) -> None:
    if form == "json":
        _print_json({str(platform): check for platform, check in results.items()})
    else:
        rows = [(str(platform), check.status, check.detail) for platform, check in results.items()]
        _print_table(("platform", "tests", "cases"), rows)


def wheels(found: Sequence[Wheel], form: str, outcome: "Outcome | None" = None) -> None:
    if form == "json":
        _print_json({"wheels": [wheel.record for wheel in found], "release": outcome})
        return
    from rich import filesize

    rows = [
        (
            record.wheel,
            filesize.decimal(record.size),
            record.glibc or "none",
            _summarise(record.checks),
            f"{record.seconds:.0f} s",
        )
        for record in (wheel.record for wheel in found)
    ]
    _print_table(("wheel", "size", "glibc needed", "checks", "time"), rows)
    if outcome:
        print(console.inert(_describe(outcome, found)))


def rollbacks(results: Sequence["Result"], form: str) -> None:
    if form == "json":
        _print_json(results)
    else:
        print(console.inert("\n".join(map(str, results)) or "No rollback was found."))


def _summarise(checks: Sequence[Check]) -> str:
    lines = []
    for status in (Status.FAILED, Status.PASSED, Status.NOT_RUN):
        if described := [_with_notes(check) for check in checks if check.status == status]:
            lines.append(f"{status}: {', '.join(described)}")
    return "\n".join(lines)


def _with_notes(check: Check) -> str:
    notes = [f"{check.cases_not_run} not run"] if check.cases_not_run else []
    notes += ["cached"] if check.cached and check.status == Status.PASSED else []
    return f"{check.name} ({', '.join(notes)})" if notes else check.name


def _describe(outcome: "Outcome", found: Sequence[Wheel]) -> str:
    what = f"{outcome.version} to {outcome.destination}"
    if outcome.install is None:
        return f"Dry run: did not publish {what}. Latest would be {outcome.latest}."
    pythons = sorted({tag.interpreter for wheel in found for tag in wheel.tags})
    return (
        f"{outcome.result.capitalize()} {what}. Latest is {outcome.latest}.\n"
        f"To install it, with a Python that fits {' or '.join(pythons)}:\n{outcome.install}"
    )


def _print_json(value: object) -> None:
    print(tables.encode_stored(value).decode(), end="")


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD if sys.stdout.isatty() else box.ASCII2)
    for row in rows:
        table.add_row(*(Text(console.inert(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _WIDE_ENOUGH_FOR_A_LOG).print(table)
