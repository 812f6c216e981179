"""Print results on stdout as JSON, lines or tables, sanitized for terminals and CI logs."""

import sys
from collections.abc import Iterable, Sequence

from wheelyard.core import console

LOG_WIDTH = 100


def print_lines(lines: Iterable[str]) -> None:
    with console.ignoring_closed_pipe():
        print(console.sanitize("\n".join(lines)))


def print_json(value: object) -> None:
    from wheelyard.core import tables

    with console.ignoring_closed_pipe():
        print(console.sanitize_json(tables.encode_stored(value).decode()), end="")


def print_result(value: object, lines: Iterable[str], form: str) -> None:
    if form == "json":
        print_json(value)
    else:
        print_lines(lines)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD if sys.stdout.isatty() else box.ASCII2)
    for row in rows:
        table.add_row(*(Text(console.sanitize(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else LOG_WIDTH).print(table)
