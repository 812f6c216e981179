"""The `@task` decorator: shared flags, usage checks, and errors without a traceback."""

import functools
import gc
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from invoke.context import Context
from invoke.exceptions import Exit
from invoke.tasks import Task

from wheelyard.core import console
from wheelyard.core.errors import UsageError, WheelyardError, suggest
from wheelyard.tasks import help_texts
from wheelyard.tasks.help_texts import OPTIONS, VERBOSITY_FLAGS

if TYPE_CHECKING:
    from wheelyard.core.project import Project

Body = Callable[..., None]

_INTERRUPTED = 130
_ALLOCATIONS_PER_COLLECTION = 50_000  # Python's default spends a tenth of a task on collecting.
_REPEATABLE = ("allow", "exclude", "external_libraries", "include", "only", "pattern")
HELP_FLAGS = ("--help", "-h")
HELP_PAGES: dict[str, Callable[[], str]] = {}
"""By each task's whole name."""


def task(
    name: str, *, remainder: str = "", formats: Sequence[str] = ("text", "json")
) -> Callable[[Body], "Task[Body]"]:
    """Declare a task. `remainder` names the program that gets the arguments after `--`."""

    def declare(body: Body) -> "Task[Body]":
        signature = inspect.signature(body)

        @functools.wraps(body)
        def run(
            context: Context, *args: Any, verbose: bool = False, quiet: bool = False, **kwargs: Any
        ) -> None:
            given = signature.bind(context, *args, **kwargs)
            if any(value in HELP_FLAGS for value in given.arguments.values()):
                print(HELP_PAGES[name]())  # Invoke took the flag for a value.
                return
            gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
            with _reporting_failures():
                _check_usage(name, context, given, bool(remainder))
                _set_verbosity(verbose=verbose, quiet=quiet)
                if (chosen := given.arguments.get("format", "text")) not in formats:
                    raise UsageError(f"--format cannot be {chosen!r}", suggest(chosen, formats))
                if context.config.run.dry:
                    given.arguments["dry_run"] = True
                body(*given.args, **given.kwargs)

        # Invoke derives a task's flags from its signature.
        flags = (Parameter(flag, Parameter.KEYWORD_ONLY, default=False) for flag in VERBOSITY_FLAGS)
        vars(run)["__signature__"] = signature.replace(
            parameters=[*signature.parameters.values(), *flags]
        )
        texts = OPTIONS | {"format": f"{', '.join(formats[:-1])} or {formats[-1]}."}
        HELP_PAGES[name] = lambda: help_texts.page(name, run, texts, remainder)
        options = list(inspect.signature(run).parameters)[1:]
        return Task(
            run,
            name=name.rpartition(".")[2],
            help={option: texts[option] for option in options},
            iterable=[option for option in options if option in _REPEATABLE],
            auto_shortflags=False,  # They would shift as options are added.
        )

    return declare


def project_of(context: Context) -> "Project":
    from wheelyard.core import project

    return project.find(start_of(context))


def project_with_wheel(context: Context) -> "Project":
    project = project_of(context)
    project.require_wheel()
    return project


def start_of(context: Context) -> Path:
    """Where the search for the project begins."""
    return Path(context.config.get("wheelyard", {}).get("project", "."))


def required(option: str, value: str | None) -> str:
    if value is None:
        raise UsageError(f"--{option} is needed", OPTIONS[option])
    return value


def number_of(option: str, typed: str | None, least: int = 0) -> int | None:
    if typed is None:
        return None
    if not re.fullmatch(r"[0-9]{1,9}", str(typed)) or int(typed) < least:
        raise UsageError(
            f"--{option} cannot be {typed!r}", f"Give a whole number, from {least} up."
        )
    return int(typed)


def remainder_of(context: Context) -> list[str]:
    """The arguments after `--`. `context.remainder` would lose their quoting."""
    return sys.argv[sys.argv.index("--") + 1 :] if context.remainder and "--" in sys.argv else []


def _check_usage(
    name: str, context: Context, given: inspect.BoundArguments, takes_remainder: bool
) -> None:
    if context.config.run.dry and "dry_run" not in given.signature.parameters:
        raise UsageError(f"{name} has no dry run", "Leave out --dry or -R.")
    if context.remainder and not takes_remainder:
        raise UsageError(f"{name} takes no arguments after --")
    for option, value in given.arguments.items():
        # `--to "$UNSET"` must not fall back to another destination, nor `--to --dry-run` publish.
        if isinstance(value, str) and (not value or value.startswith("--")):
            raise UsageError(f"--{option} needs a value, and got {value!r}")


def _set_verbosity(*, verbose: bool, quiet: bool) -> None:
    if verbose and quiet:
        raise UsageError("--verbose does not go with --quiet", "Leave one of them out.")
    console.set_verbosity("verbose" if verbose else "quiet" if quiet else "normal")


@contextmanager
def _reporting_failures() -> Iterator[None]:
    from wheelyard.core import git, interrupts, secrets

    try:
        secrets.hide_environment()
        git.leave_hook_environment()
        with interrupts.as_keyboard_interrupt():
            yield
    except (WheelyardError, OSError) as error:
        expected = error if isinstance(error, WheelyardError) else WheelyardError(str(error))
        console.say(f"error: {expected}\n{expected.advice}".rstrip())
        _save(expected)
        raise Exit(code=expected.exit_status) from error
    except KeyboardInterrupt as interrupt:
        console.say("Interrupted.")
        raise Exit(code=_INTERRUPTED) from interrupt


def _save(error: WheelyardError) -> None:
    from wheelyard.core.symptoms import Failure, Symptom

    symptoms = error.symptoms or [Symptom.of(type(error).__name__, str(error))]
    Failure(str(error), symptoms, error.build, error.packages).save()
