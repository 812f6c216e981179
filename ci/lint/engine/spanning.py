"""Carries what the checks that span files need from many workers to one."""

# pylint: disable=protected-access  # The import checker's own map and reduce lose edges.

import pickle
from collections import defaultdict
from collections.abc import Sequence

from pylint.checkers import BaseChecker
from pylint.checkers.imports import ImportsChecker
from pylint.lint import PyLinter

_Graph = defaultdict[str, set[str]]


def can_merge(checker: BaseChecker) -> bool:
    return type(checker).get_map_data is not BaseChecker.get_map_data


class SpanningChecks:
    """The enabled checkers that have pylint's map and reduce."""

    def __init__(self, linter: PyLinter) -> None:
        self._linter = linter
        self._checkers = [checker for checker in linter.prepare_checkers() if can_merge(checker)]

    def take(self) -> bytes:
        """What they gathered since the last call."""
        gathered = pickle.dumps([checker.get_map_data() for checker in self._checkers])
        for checker in self._checkers:
            checker.open()
            if isinstance(checker, ImportsChecker):
                checker._excluded_edges.clear()
        return gathered

    def conclude(self, shared: Sequence[bytes]) -> None:
        """`shared` is in the order of the files, which decides the cycles that are reported."""
        by_checker = zip(*map(pickle.loads, shared), strict=True)
        for checker, parts in reversed(list(zip(self._checkers, by_checker, strict=True))):
            data = [part for part in parts if part is not None]
            if isinstance(checker, ImportsChecker):
                data = [tuple(map(_united, zip(*data, strict=True)))]
            if data:
                checker.reduce_map_data(self._linter, data)


def _united(graphs: Sequence[_Graph]) -> _Graph:
    """Files may share a module name, and then their edges add up."""
    united: _Graph = defaultdict(set)
    for graph in graphs:
        for module, imported in graph.items():
            united[module] |= imported
    return united
