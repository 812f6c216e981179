"""The `@task` decorator: shared flags, usage checks, and errors without a traceback."""

import functools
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

from wheelyard.core.errors import UsageError, WheelyardError, suggest

if TYPE_CHECKING:
    from wheelyard.core.project import Project

Body = Callable[..., None]

_INTERRUPTED = 130
_REPEATABLE = ("allow", "exclude", "include", "only", "pattern")
VERBOSITY_FLAGS = {
    "verbose": "Show all output of Bazel and other programs, as it comes.",
    "quiet": "Show only warnings, errors and the result.",
}
_HELP = VERBOSITY_FLAGS | {
    "abandon": "Free this version, if it is claimed and its files are lost.",
    "all": "Every tracked file, changed or not.",
    "allow": "A break to accept, as KIND:SUBJECT or a glob. May repeat.",
    "allow_dirty": "Send it to a bucket or an index, although no commit has all of its inputs.",
    "anonymous": "Read the destination without credentials.",
    "as_version": "The wheels' version, such as the one that `preflight` gives.",
    "at": "A folder, or gs://bucket/prefix. Default: the project's publish.to.",
    "base": "The commit or branch that the change started from. Default: the default branch.",
    "built": "Publish the wheels that `build` left in this folder and its subfolders.",
    "clear_unused": "Delete the toolchains and downloads that no project uses.",
    "connections": "How many transfers at once. Default: 16.",
    "dependents": "Also the files that import a changed or deleted module.",
    "dry_run": "Do everything but write to the destination, or to GitHub.",
    "exclude": "A module, path or glob to leave out. May repeat.",
    "grouped": "Group the builds, one group for each CI runner.",
    "include": "A folder of further wheels and sdists of this version. May repeat.",
    "index": "A package index to upload to with twine: its upload URL, or a name such as pypi.",
    "jobs": "How many workers. Default: one for each core that may be used.",
    "keep": "Keep this many of the newest nightlies.",
    "label": "The label of the issues. Default: rollback.",
    "max_size": "Fail a wheel that is larger than this, such as 100MB or 1.5GiB.",
    "new": "The later wheel, or a folder of wheels.",
    "new_only": "Only the findings that the base did not have.",
    "nightly": "Make the version a .dev one, from the commit's time.",
    "no_bazel": "Only read the BUILD files. This needs no download, but misses what macros define.",
    "no_cache": "Neither reuse results nor keep them.",
    "number": "An issue or a pull request. Default: the one that started the workflow.",
    "old": "The earlier wheel, or a folder of wheels.",
    "older_than": "Keep the nightlies that were published within this many days.",
    "only": "Only the builds that match this glob, such as 'cp312-*'. May repeat.",
    "out": "The folder for the wheels. Default: dist/ in the project.",
    "partial": "Publish although builds of the matrix are missing.",
    "path": "A wheel, or a folder of wheels.",
    "pattern": "Another regular expression for rollbacks, with a group pr or commit. May repeat.",
    "python": "The Python whose packages imports find. Default: the active one, or .venv.",
    "range": "The commits A..B, in place of those of a push.",
    "rcfile": "A pylint config, in place of the project's own.",
    "reason": "The reason, which pip shows to anyone who installs the version.",
    "repo": "OWNER/NAME. Default: GITHUB_REPOSITORY, or else the remote origin.",
    "since": "The commits since a date, or an age such as '3 days', in place of those of a push.",
    "test": "Run the Bazel tests first, and put their result into the records.",
    "to": "A folder, or gs://bucket/prefix.",
    "undo": "Make a yanked version live again.",
    "upgrade": "Choose the newest packages again, also for what is locked.",
    "version": "A published version.",
    "workflows_from": "wheelyard on GitHub, as OWNER/REPO@REF. Default: the installed one.",
    "yes": "Delete what the plan lists, without asking.",
}


def task(
    name: str, *, takes_remainder: bool = False, formats: Sequence[str] = ("text", "json")
) -> Callable[[Body], "Task[Body]"]:
    """Declare a task. With `takes_remainder` it accepts arguments after `--`."""

    def declare(body: Body) -> "Task[Body]":
        signature = inspect.signature(body)

        @functools.wraps(body)
        def run(
            context: Context, *args: Any, verbose: bool = False, quiet: bool = False, **kwargs: Any
        ) -> None:
            given = signature.bind(context, *args, **kwargs)
            if any(value in ("--help", "-h") for value in given.arguments.values()):
                _show_help(name, run, formats)  # Invoke took the flag for a value.
            with _reporting_failures():
                _check_usage(name, context, given, takes_remainder)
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
        return _as_task(name, run, formats)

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
        raise UsageError(f"--{option} is needed", _HELP[option])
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
    from wheelyard.core import console

    if verbose and quiet:
        raise UsageError("--verbose does not go with --quiet", "Leave one of them out.")
    console.set_verbosity("verbose" if verbose else "quiet" if quiet else "normal")


def _as_task(name: str, run: Body, formats: Sequence[str]) -> "Task[Body]":
    options = list(inspect.signature(run).parameters)[1:]
    texts = _HELP | {"format": f"{', '.join(formats[:-1])} or {formats[-1]}."}
    return Task(
        run,
        name=name,
        help={option: texts[option] for option in options},
        iterable=[option for option in options if option in _REPEATABLE],
        auto_shortflags=False,  # They would shift as options are added.
    )


def _show_help(name: str, run: Body, formats: Sequence[str]) -> None:
    from invoke.collection import Collection
    from invoke.program import Program

    # A new Task, because Invoke's parser empties a task's help texts.
    program = Program(namespace=Collection(_as_task(name, run, formats)))
    program.run([sys.argv[0], "--help", name])


@contextmanager
def _reporting_failures() -> Iterator[None]:
    from wheelyard.core import console, git, interrupts, secrets

    try:
        secrets.hide_environment()
        git.leave_hook_environment()
        with interrupts.as_keyboard_interrupt():
            yield
    except (WheelyardError, OSError) as error:
        expected = error if isinstance(error, WheelyardError) else WheelyardError(str(error))
        console.say(f"error: {expected}\n{expected.advice}".rstrip())
        raise Exit(code=expected.exit_status) from error
    except KeyboardInterrupt as interrupt:
        console.say("Interrupted.")
        raise Exit(code=_INTERRUPTED) from interrupt
