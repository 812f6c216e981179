"""pylint's serial run, taken apart so that each file is one request."""

# pylint: disable=protected-access  # These are the steps of `PyLinter.check`.

import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from astroid import MANAGER, nodes
from pylint.reporters.progress_reporters import ProgressReporter
from pylint.typing import FileItem

from wheelyard.ci.lint.engine.configuration import Linter
from wheelyard.ci.lint.engine.spanning import SpanningChecks
from wheelyard.ci.lint.engine.tracing import Tracer
from wheelyard.ci.lint.protocol import Inputs, Outcome, Plan, Source

_QUIET = ProgressReporter(is_verbose=False)
_BLOCKS_ALLOWED = 4_000_000  # About 300 MB.
_GROWTH_ALLOWED = 1.5  # Over the first file, whose imports alone may be larger than that.


class Checking:
    """A worker's linter, with its checkers open."""

    def __init__(self, linter: Linter, plan: Plan, serial: bool) -> None:
        sys.path[:0] = plan.search.roots
        self._linter = linter
        self._closing = ExitStack()
        self._check = self._closing.enter_context(linter._astroid_module_checker())
        self._no_pragmas = linter.file_state
        self._spanning = SpanningChecks(linter)
        self._unloaded_owners = plan.owners
        self._parsed: dict[Source, tuple[nodes.Module | None, Outcome]] = {}
        self._tracer = None if serial else Tracer(self._load_owner)
        self._blocks_allowed = 0.0
        linter.take_findings()  # The plan has those about the config.

    def parse(self, source: Source) -> None:
        self._linter.file_state = self._no_pragmas
        item = _item_of(source)
        tree = self._linter._get_asts(iter([item]), None, _QUIET).get(item)
        self._parsed[source] = tree, self._outcome(parsed=tree is not None)

    def lint(self, source: Source) -> Outcome:
        if self._tracer:
            self._tracer.begin(source.module)
            self._parse_late(source)
        tree, parsing = self._parsed.pop(source)
        self._linter._lint_files({_item_of(source): tree}, self._check, _QUIET)
        linting = self._outcome()
        inputs = self._tracer.inputs(tree) if self._tracer else Inputs()
        loaded = filter(None, map(MANAGER.astroid_cache.get, inputs.modules))
        return Outcome(
            findings=parsing.findings + linting.findings,
            crashed=parsing.crashed or linting.crashed,
            parsed=parsing.parsed,
            statements=self._linter.stats.by_module[source.name]["statement"] if tree else 0,
            shared=self._spanning.take() if self._tracer else b"",
            inputs=inputs,
            parsed_files=tuple(str(module.file) for module in loaded if _is_from_a_file(module)),
        )

    def is_spent(self) -> bool:
        """astroid's caches only grow, and a new process is the one sure way to empty them."""
        blocks = sys.getallocatedblocks()
        self._blocks_allowed = self._blocks_allowed or max(
            _BLOCKS_ALLOWED, _GROWTH_ALLOWED * blocks
        )
        return blocks > self._blocks_allowed

    def conclude(self, shared: Sequence[bytes], last: Source) -> Outcome:
        if self._tracer:
            self._linter.set_current_module(last.name, str(Path(last.path).absolute()))
            self._spanning.conclude(shared)
        else:
            self._closing.close()
        return self._outcome()

    def _outcome(self, parsed: bool = True) -> Outcome:
        crashed, self._linter.crashed = self._linter.crashed, False
        return Outcome(self._linter.take_findings(), crashed, parsed)

    def _parse_late(self, source: Source) -> None:
        """Use the tree that imports get, as a run that parses all its files first does."""
        self._load_owner(source.module)
        loaded = MANAGER.astroid_cache.get(source.module)
        if loaded and loaded.file == str(Path(source.path).absolute()):
            self._parsed[source] = loaded, self._outcome()
        else:
            self.parse(source)

    def _load_owner(self, module: str) -> None:
        owner = self._unloaded_owners.pop(module, None)
        if owner and module not in MANAGER.astroid_cache:
            with suppress(Exception):  # Parsing the file in its own turn reports that.
                MANAGER.ast_from_file(owner.path, owner.name, source=True)


def _is_from_a_file(module: nodes.Module) -> bool:
    return bool(module.file) and module.file_bytes is None and module.pure_python


def _item_of(source: Source) -> FileItem:
    return FileItem(source.name, source.path, source.name)
