"""Progress on stderr: live on a terminal, folded steps in a CI log."""

import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_SECRETS = re.compile(
    r"(?<=://)[^/\s@]+(?=@)"  # A URL's user and password.
    r"|(?<=_header=)(?:[^\s']+(?: [^\s'-][^\s']*)?)"  # Bazel's --remote_header and its kin.
    r"|(?<=/t/)[\w-]{8,}(?=/)"  # A conda token.
)
_CONTROL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_WORKFLOW_COMMANDS = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)
_section_numbers = itertools.count()


def redact(text: str) -> str:
    return _SECRETS.sub("***", text)


def sanitize(text: str) -> str:
    """Text that holds no credential, and that neither a terminal nor a CI runner will obey."""
    printable = _CONTROL_CODES.sub("", text).encode(errors="replace").decode()
    return _WORKFLOW_COMMANDS.sub(r"\1\2 ", redact(printable))


def sanitize_json(text: str) -> str:
    """The same value. A runner would obey "##[" anywhere in a line, so that is escaped."""
    return text.replace("##[", r"#\u0023[")


def say(text: str) -> None:
    # One write, so that lines from several threads do not mix.
    print(sanitize(text) + "\n", end="", file=sys.stderr, flush=True)


@dataclass
class Step:
    """What a running step reports through."""

    show: Callable[[str], None]
    advance: Callable[[int, int], None]
    """Takes the bytes done, and the bytes in all."""
    is_live: bool = False
    """Whether each line that is shown takes the place of the last."""
    outcome: str = ""
    failed: bool = False


@contextmanager
def step(title: str) -> Iterator[Step]:
    started = time.monotonic()
    live = sys.stderr.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
    verdict, outcome = "FAILED", ""
    try:
        with (_live if live else _folded)(sanitize(title)) as running:
            yield running
        verdict = "FAILED" if running.failed else "ok"
        outcome = f": {running.outcome}" if running.outcome else ""
    except KeyboardInterrupt:
        verdict = "stopped"
        raise
    finally:
        say(f"{verdict:<7} {title}{outcome} ({time.monotonic() - started:.1f} s)")


@contextmanager
def _folded(title: str) -> Iterator[Step]:
    def mark(github: str, gitlab: str, plain: str) -> None:
        if os.environ.get("GITHUB_ACTIONS"):
            print(github, file=sys.stderr, flush=True)
        elif os.environ.get("GITLAB_CI"):
            print(f"\x1b[0K{gitlab}", file=sys.stderr, flush=True)
        elif plain:
            print(plain, file=sys.stderr, flush=True)

    title = title.replace("\n", " ")
    section = f"wheelyard_{next(_section_numbers)}"
    mark(
        f"::group::{title.replace('%', '%25')}",
        f"section_start:{int(time.time())}:{section}[collapsed=true]\r\x1b[0K{title}",
        f"start   {title}",
    )
    try:
        yield Step(show=lambda line: say(f"        {line}"), advance=lambda done, total: None)
    finally:
        mark("::endgroup::", f"section_end:{int(time.time())}:{section}\r\x1b[0K", "")


@contextmanager
def _live(title: str) -> Iterator[Step]:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    spinner = progress.SpinnerColumn()
    heading = progress.TextColumn("{task.description}", markup=False)
    clock = progress.TimeElapsedColumn()
    rest_of_line = Column(no_wrap=True, ratio=1)
    last_line = progress.TextColumn(
        "{task.fields[line]}", style="dim", markup=False, table_column=rest_of_line
    )
    with progress.Progress(
        spinner,
        heading,
        clock,
        last_line,
        console=Console(stderr=True),
        transient=True,
        expand=True,
    ) as display:
        task = display.add_task(title, total=None, line="")

        def show(line: str) -> None:
            if line.strip():
                display.update(task, line=sanitize(line).strip())

        def advance(done: int, total: int) -> None:
            meter = (progress.BarColumn(), progress.DownloadColumn())
            display.columns = (spinner, heading, clock, *meter, last_line)
            display.update(task, completed=done, total=total)

        yield Step(show, advance, is_live=True)
