"""Run the steps of pylint's serial run, one file for each request."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from astroid import MANAGER, nodes

from wheelyard.ci.lint.engine.linter import Linter
from wheelyard.ci.lint.engine.map_reduce import CrossFileCheckers
from wheelyard.ci.lint.engine.tracing import Tracer
from wheelyard.ci.lint.protocol import Inputs, LintResult, Plan, Source

_MAX_BLOCKS = 4_000_000  # About 300 MB.
_MAX_GROWTH = 1.5  # Since the first file, whose imports alone may exceed `_MAX_BLOCKS`.


class Session:
    """A worker's linter, with its checkers open. A `serial` one traces and maps nothing."""

    def __init__(self, linter: Linter, plan: Plan, serial: bool) -> None:
        sys.path[:0] = plan.search.roots
        self._linter = linter
        self._closer = ExitStack()
        linter.open_checkers(self._closer)
        self._initial_file_state = linter.file_state
        self._cross_file = CrossFileCheckers(linter)
        self._not_preloaded = plan.sources_by_module
        self._parsed: dict[Source, tuple[nodes.Module | None, LintResult]] = {}
        self._tracer = None if serial else Tracer(self._preload)
        self._block_limit = 0.0
        linter.take_findings()  # The plan already has the findings about the config.

    def parse(self, source: Source) -> None:
        self._linter.file_state = self._initial_file_state  # Drop the last file's pragmas.
        tree = self._linter.parse_source(source)
        self._parsed[source] = tree, self._take_result(parsed=tree is not None)

    def lint(self, source: Source) -> LintResult:
        if self._tracer:
            self._tracer.current_module = source.module
            self._parse_or_reuse(source)
        tree, parsing = self._parsed.pop(source)
        self._linter.lint_source(source, tree)
        linting = self._take_result()
        inputs = self._tracer.inputs(tree) if self._tracer else Inputs()
        loaded = filter(None, map(MANAGER.astroid_cache.get, inputs.modules))
        return LintResult(
            findings=parsing.findings + linting.findings,
            crashed=parsing.crashed or linting.crashed,
            parsed=parsing.parsed,
            statements=self._linter.stats.by_module[source.name]["statement"] if tree else 0,
            map_data=self._cross_file.take_map_data() if self._tracer else b"",
            inputs=inputs,
            parsed_files=tuple(str(module.file) for module in loaded if _is_from_a_file(module)),
        )

    def is_over_memory_limit(self) -> bool:
        """astroid's caches only grow, and only a new process is sure to empty them."""
        blocks = sys.getallocatedblocks()
        self._block_limit = self._block_limit or max(_MAX_BLOCKS, _MAX_GROWTH * blocks)
        return blocks > self._block_limit

    def cross_check(self, map_data: Sequence[bytes], last: Source) -> LintResult:
        if self._tracer:
            self._linter.set_current_module(last.name, str(Path(last.path).absolute()))
            self._cross_file.reduce(map_data)
        else:
            self._closer.close()
        return self._take_result()

    def _take_result(self, parsed: bool = True) -> LintResult:
        crashed, self._linter.crashed = self._linter.crashed, False
        return LintResult(self._linter.take_findings(), crashed, parsed)

    def _parse_or_reuse(self, source: Source) -> None:
        """Lint the same tree that imports get, as a run that parses all its files first does."""
        self._preload(source.module)
        loaded = MANAGER.astroid_cache.get(source.module)
        if loaded and loaded.file == str(Path(source.path).absolute()):
            self._parsed[source] = loaded, self._take_result()
        else:
            self.parse(source)

    def _preload(self, module: str) -> None:
        """If a linted file has this module name, load it before astroid can find another."""
        source = self._not_preloaded.pop(module, None)
        if source and module not in MANAGER.astroid_cache:
            with suppress(Exception):  # The error is reported when that file is linted.
                MANAGER.ast_from_file(source.path, source.name, source=True)


def _is_from_a_file(module: nodes.Module) -> bool:
    return bool(module.file) and module.file_bytes is None and module.pure_python
