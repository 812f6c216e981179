"""Start pylint as its command does, and expose the steps of `PyLinter.check` one by one.

pylint has no public way to do this. Every use of its private names is in this module.
"""

# pylint: disable=protected-access

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from operator import itemgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import pylint
from astroid import modutils, nodes
from pylint.checkers import BaseChecker
from pylint.checkers.imports import ImportsChecker
from pylint.lint import PyLinter, Run
from pylint.lint.expand_modules import _is_ignored_file
from pylint.reporters import CollectingReporter, JSONReporter
from pylint.reporters.progress_reporters import ProgressReporter
from pylint.typing import FileItem

from wheelyard.ci.lint.protocol import JSON_KEYS, Finding, Source

_CRASH_SYMBOLS = ("astroid-error", "fatal")
_PLACEHOLDER_FILE = "<the files come later>"
_QUIET = ProgressReporter(is_verbose=False)


class _ConfigLoaded(BaseException):
    """Breaks out of pylint's `Run` once it has read the config."""


class Linter(PyLinter):
    """Collects findings instead of printing them."""

    reporter: CollectingReporter
    rcfile: Path | None
    crashed = False
    _check_module: Callable[[nodes.Module], bool | None]

    def check(self, files_or_modules: Sequence[str]) -> None:
        raise _ConfigLoaded

    def _load_reporters(self, reporter_names: str) -> None:
        """Ignore `output-format`: it may name a file, which each worker would truncate."""

    def add_message(self, msgid: str, *args: Any, **kwargs: Any) -> None:
        self.crashed |= msgid in _CRASH_SYMBOLS  # Noted here: the config can disable the message.
        if msgid == "config-parse-error":
            sys.exit(f"{self.current_file}: {kwargs.get('args')}")
        super().add_message(msgid, *args, **kwargs)

    def plugin_names(self) -> tuple[str, ...]:
        return tuple(sorted(self._dynamic_plugins))

    def is_ignored(self, path: Path) -> bool:
        lists = self.config.ignore, self.config.ignore_patterns, self.config.ignore_paths
        return _is_ignored_file(str(path), *lists)

    def list_sources(self, files: Sequence[str], roots: Sequence[str]) -> tuple[Source, ...]:
        items = self._iterate_file_descrs(files, extra_packages_paths=roots)
        return tuple(Source(item.filepath, item.name) for item in items)

    def open_checkers(self, closer: ExitStack) -> None:
        self._check_module = closer.enter_context(self._astroid_module_checker())

    def parse_source(self, source: Source) -> nodes.Module | None:
        item = FileItem(source.name, source.path, source.name)
        return self._get_asts(iter([item]), None, _QUIET).get(item)

    def lint_source(self, source: Source, tree: nodes.Module | None) -> None:
        item = FileItem(source.name, source.path, source.name)
        self._lint_files({item: tree}, self._check_module, _QUIET)

    def take_findings(self) -> tuple[Finding, ...]:
        messages, self.reporter.messages = self.reporter.messages, []
        serialized = map(JSONReporter.serialize, messages)
        return tuple(Finding(*itemgetter(*JSON_KEYS)(one)) for one in serialized)


class _Run(Run):
    LinterClass = Linter


def load(args: Sequence[str]) -> Linter:
    """Return a linter that has read its config, its plugins and the command line `args`."""
    modutils.load_module_from_file = _load_builtin_checker
    run = _Run.__new__(_Run)
    with suppress(_ConfigLoaded):
        Run.__init__(run, [*args, "--jobs=1", "--", _PLACEHOLDER_FILE], CollectingReporter())
    linter, rcfile = run.linter, run._rcfile
    assert isinstance(linter, Linter)
    if stray := [arg for arg in linter.config.files if arg != _PLACEHOLDER_FILE]:
        sys.exit(f"{stray[0]} is neither an option nor a .py or .pyi file.")
    linter.rcfile = Path(os.path.expandvars(rcfile)).expanduser().absolute() if rcfile else None
    return linter


def reset_checker(checker: BaseChecker) -> None:
    checker.open()
    if isinstance(checker, ImportsChecker):
        checker._excluded_edges.clear()  # `open` leaves these.


def _load_builtin_checker(filepath: str) -> ModuleType:
    """Replace astroid's loader, which needs pylint on `sys.path`. An import hook supplies it."""
    parts = Path(filepath).relative_to(Path(pylint.__file__).parents[1]).with_suffix("").parts
    return modutils.load_module_from_modpath(parts)
