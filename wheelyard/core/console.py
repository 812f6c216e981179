"""Progress on stderr: live on a terminal, folded steps in a CI log."""

import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Literal

from wheelyard.core import timeline
from wheelyard.core.secrets import redact

_CONTROL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_WORKFLOW_COMMANDS = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)
_section_numbers = itertools.count()
_this_thread = threading.local()

Verbosity = Literal["quiet", "normal", "verbose"]
_settings: dict[str, Verbosity] = {"verbosity": "normal"}


def set_verbosity(level: Verbosity) -> None:
    _settings["verbosity"] = level


def printable(text: str) -> str:
    """Remove terminal control codes, and replace what is not valid Unicode."""
    return _CONTROL_CODES.sub("", text).encode(errors="replace").decode()


def sanitize(text: str) -> str:
    """Remove credentials, terminal control codes and CI workflow commands."""
    return _WORKFLOW_COMMANDS.sub(r"\1\2 ", redact(printable(text)))


def sanitize_json(text: str) -> str:
    """Escape "##[", which a CI runner obeys anywhere in a line. The JSON's value is unchanged."""
    return text.replace("##[", r"#\u0023[")


def size(count: int) -> str:
    """Such as "1.5 MB"."""
    from rich import filesize  # The build backend does not have it.

    return filesize.decimal(count)


def say(text: str) -> None:
    if held := getattr(_this_thread, "held", None):
        held.put("say", text)
        return
    # One write, so that lines from several threads do not mix.
    print(sanitize(text) + "\n", end="", file=sys.stderr, flush=True)


def note(text: str) -> None:
    if _settings["verbosity"] != "quiet":
        say(f"note    {text}")


def warn(text: str) -> None:
    say(f"warning: {text}")


@contextmanager
def ignoring_closed_pipe() -> Iterator[None]:
    """Drop the rest of stdout when its reader, such as `head`, has gone."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@dataclass
class Step:
    """A running step's progress display and result."""

    show: Callable[[str], None]
    advance: Callable[[int, int], None] = lambda done, total: None
    """Takes the bytes done, and the bytes in all."""
    is_live: bool = False
    """Whether to show every line as it comes: on a terminal, or with `--verbose`."""
    outcome: str = ""
    failed: bool = False


class HeldOutput:
    """What a thread would print, kept for the main thread to show in its turn."""

    def __init__(self) -> None:
        self._events = SimpleQueue[tuple[Literal["say", "start", "line", "end"], str] | None]()
        self._is_shown = False

    def put(self, kind: Literal["say", "start", "line", "end"], text: str = "") -> None:
        self._events.put((kind, text))

    def close(self) -> None:
        self._events.put(None)

    @contextmanager
    def holding(self) -> Iterator[None]:
        _this_thread.held = self
        try:
            yield
        finally:
            _this_thread.held = None

    @contextmanager
    def display(self, title: str) -> Iterator[Step]:
        self.put("start", title)
        try:
            yield Step(lambda line: self.put("line", line))
        finally:
            self.put("end")

    def show(self) -> None:
        """Return once it is closed. After an interrupt, another call shows the rest."""
        with ExitStack() as displays:
            nested: list[tuple[ExitStack, Step]] = []
            while not self._is_shown and (event := self._events.get()):
                match event:
                    case "say", text:
                        say(text)
                    case "start", title:
                        own = displays.enter_context(ExitStack())
                        nested.append((own, own.enter_context(_display(title))))
                    case "line", line if nested:
                        nested[-1][1].show(line)
                    case "end", _ if nested:
                        nested.pop()[0].close()
            self._is_shown = True


@contextmanager
def step(title: str, kind: str = "") -> Iterator[Step]:
    """The summary adds up the time of each `kind`, which defaults to the first word."""
    started = time.monotonic()
    verdict, outcome = "FAILED", ""
    try:
        with _display(sanitize(title)) as running:
            yield running
        verdict = "FAILED" if running.failed else "ok"
        outcome = f": {running.outcome}" if running.outcome else ""
    except KeyboardInterrupt:
        verdict = "stopped"
        raise
    finally:
        timeline.add(sanitize(title), kind or title.partition(" ")[0], verdict, started)
        if verdict != "ok" or _settings["verbosity"] != "quiet":
            say(f"{verdict:<7} {title}{outcome} ({time.monotonic() - started:.1f} s)")


def _display(title: str) -> AbstractContextManager[Step]:
    if isinstance(held := getattr(_this_thread, "held", None), HeldOutput):
        return held.display(title)
    if _settings["verbosity"] == "quiet":
        return nullcontext(Step(show=lambda line: None))
    is_terminal = (
        sys.stderr.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
    )
    return _live(title) if is_terminal and _settings["verbosity"] == "normal" else _folded(title)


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
        yield Step(lambda line: say(f"        {line}"), is_live=_settings["verbosity"] == "verbose")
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
