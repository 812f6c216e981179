"""The `wheelyard` command: the same tasks, without a `tasks.py`."""

import atexit
import gc
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from invoke.exceptions import Exit, ParseError
from invoke.parser.argument import Argument
from invoke.program import Program

from wheelyard.core.console import ignoring_closed_pipe
from wheelyard.core.errors import UsageError
from wheelyard.tasks import namespace
from wheelyard.tasks.declare import HELP_FLAGS, HELP_PAGES
from wheelyard.tasks.help_texts import VERBOSITY_FLAGS

_SUMMARY = """\
wheelyard builds, tests and publishes manylinux wheels from a Bazel workspace.

Usage: wheelyard TASK [FLAGS] [-- ARGUMENTS FOR BAZEL OR PYLINT]
"""
# Each entry is a task, or a namespace of tasks.
_GROUPS = {
    "Set up a project": ("init", "toolchains", "matrix", "schema", "compile-commands"),
    "Build and release": (
        "release",
        "preflight",
        "test",
        "build",
        "audit",
        "compare",
        "try",
        "publish",
        "clean",
    ),
    "Maintain published releases": ("releases",),
    "Check the repository": ("check", "lint", "bisect"),
    "Automate GitHub": ("github",),
}
_FLAGS = {
    "TASK --help": "Show a task's arguments, its flags and an example.",
    **{f"--{flag}": text for flag, text in VERBOSITY_FLAGS.items()},
    "--print-completion-script SHELL": "For bash, zsh or fish.",
    "--version": "Show wheelyard's version.",
}


class _Program(Program):
    """Invoke's command line, with our own help, and exit status 2 for wrong usage."""

    def core_args(self) -> list[Argument]:
        own = (Argument(flag, kind=bool, default=False) for flag in VERBOSITY_FLAGS)
        return [*super().core_args(), *own]

    def execute(self) -> None:
        for task, flag in itertools.product(self.tasks, VERBOSITY_FLAGS):
            if self.args[flag].value:  # It was given before the task's name.
                task.args[flag].value = True
        super().execute()

    def print_help(self) -> None:
        print(_SUMMARY)
        for heading, entries in _GROUPS.items():
            names = []
            for entry in entries:
                names += [name for name in namespace.task_names if name.partition(".")[0] == entry]
            print(f"{heading}:")
            self.print_columns([(name.ljust(20), _summary_of(name)) for name in names])
        print("Flags:")
        self.print_columns([(flag.ljust(20), text) for flag, text in _FLAGS.items()])

    def parse_core_args(self) -> None:
        own = list(itertools.takewhile(lambda word: word != "--", self.argv[1:]))
        if (named := [word for word in own if word in HELP_PAGES]) and set(own) & set(HELP_FLAGS):
            print(HELP_PAGES[named[0]]())  # Invoke would first ask for the task's arguments.
            raise Exit
        with _as_usage_error():
            super().parse_core_args()

    def parse_tasks(self) -> None:
        with _as_usage_error():
            super().parse_tasks()

    def parse_cleanup(self) -> None:
        with _as_usage_error():
            super().parse_cleanup()

    def print_version(self) -> None:
        print(f"wheelyard {metadata.version('wheelyard')}")


def _summary_of(name: str) -> str:
    return (namespace[name].__doc__ or "").partition("\n")[0]


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except ParseError as error:
        message = f"error: {error}\nSee `wheelyard --help`, or `wheelyard TASK --help`."
        raise Exit(message, UsageError.exit_status) from error


def main() -> None:
    atexit.register(gc.freeze)  # Collecting the libraries' objects would take 0.2 s of each run.
    with ignoring_closed_pipe():
        _Program(name="wheelyard", binary="wheelyard", namespace=namespace).run()
