"""Has pylint set itself up exactly as its own command does."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import pylint
from astroid import modutils
from pylint.lint import PyLinter, Run
from pylint.reporters import CollectingReporter

from wheelyard.ci.lint.protocol import Configure, Finding

_CRASHES = ("astroid-error", "fatal")
_NO_FILE = "<the files come later>"


class _ReadyToCheck(BaseException):
    """Leaves pylint's `Run` once it has read the config."""


class Linter(PyLinter):
    """Collects findings, where pylint would print them."""

    reporter: CollectingReporter
    words: Sequence[str]
    rcfile: Path | None
    crashed = False

    def check(self, files_or_modules: Sequence[str]) -> None:
        raise _ReadyToCheck

    def _load_reporters(self, reporter_names: str) -> None:
        """The config's `output-format` may name a file, which each worker would empty."""

    def add_message(self, msgid: str, *args: Any, **kwargs: Any) -> None:
        # Noted here, because a config can disable the message.
        self.crashed |= msgid in _CRASHES
        if msgid == "config-parse-error":
            sys.exit(f"{self.current_file}: {kwargs.get('args')}")
        super().add_message(msgid, *args, **kwargs)

    def take_findings(self) -> tuple[Finding, ...]:
        messages, self.reporter.messages = self.reporter.messages, []
        return tuple(
            Finding(
                category=message.category,
                module=message.module,
                obj=message.obj,
                line=message.line,
                column=message.column,
                end_line=message.end_line,
                end_column=message.end_column,
                path=message.path,
                symbol=message.symbol,
                message=message.msg or "",
                message_id=message.msg_id,
            )
            for message in messages
        )


class _Run(Run):
    LinterClass = Linter


def _load_pylint_module(filepath: str) -> ModuleType:
    """pylint names its own checkers by searching `sys.path`, where a lent pylint does not lie."""
    parts = Path(filepath).relative_to(Path(pylint.__file__).parents[1]).with_suffix("").parts
    return modutils.load_module_from_modpath(parts)


def configure(request: Configure) -> Linter:
    modutils.load_module_from_file = _load_pylint_module
    run = _Run.__new__(_Run)
    with suppress(_ReadyToCheck):
        Run.__init__(run, [*request.words, "--jobs=1", "--", _NO_FILE], CollectingReporter())
    linter = run.linter
    assert isinstance(linter, Linter)
    if stray := [word for word in linter.config.files if word != _NO_FILE]:
        sys.exit(f"{stray[0]} is no option, and no file that ends in .py or .pyi.")
    rcfile = run._rcfile  # pylint: disable=protected-access
    linter.rcfile = Path(os.path.expandvars(rcfile)).expanduser().absolute() if rcfile else None
    linter.words = request.words
    if request.mirror:
        _move_into(linter, *map(Path, request.mirror))
    linter.initialize()
    return linter


def editable_mappings() -> Iterator[dict[str, str]]:
    """The tables of setuptools' editable finders, which are the ones that astroid follows."""
    for finder in sys.meta_path:
        if getattr(finder, "__name__", "") == "_EditableFinder":
            yield sys.modules[finder.__module__].MAPPING


def _move_into(linter: Linter, repository: Path, mirror: Path) -> None:
    """Make every import that would reach the repository reach its mirror."""
    environment = Path(sys.prefix).resolve()

    def moved(entry: str) -> str:
        path = Path(entry).resolve()
        installed = environment.is_relative_to(repository) and path.is_relative_to(environment)
        if path.is_relative_to(repository) and not installed:
            return str(mirror / path.relative_to(repository))
        return entry

    sys.path[:] = map(moved, sys.path)
    linter.config.source_roots = [moved(root) for root in linter.config.source_roots]
    for mapping in editable_mappings():
        mapping.update({name: moved(path) for name, path in mapping.items()})
    os.chdir(moved("."))
    linter.reporter.path_strip_prefix = f"{Path.cwd()}{os.sep}"
