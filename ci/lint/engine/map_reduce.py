"""Carry the cross-file checkers' data from many workers to one, by pylint's map and reduce."""

import pickle
from collections import defaultdict
from collections.abc import Sequence

from pylint.checkers import BaseChecker
from pylint.checkers.imports import ImportsChecker

from wheelyard.ci.lint.engine.linter import Linter, reset_checker

_Graph = defaultdict[str, set[str]]


def serial_checkers(linter: Linter) -> tuple[str, ...]:
    closing = (one for one in linter.prepare_checkers() if type(one).close is not BaseChecker.close)
    return tuple(checker.name for checker in closing if not _has_map_data(checker))


class CrossFileCheckers:
    """The enabled checkers that support map and reduce."""

    def __init__(self, linter: Linter) -> None:
        self._linter = linter
        self._checkers = list(filter(_has_map_data, linter.prepare_checkers()))

    def take_map_data(self) -> bytes:
        """Return what the checkers collected since the last call, pickled."""
        map_data = pickle.dumps([checker.get_map_data() for checker in self._checkers])
        for checker in self._checkers:
            reset_checker(checker)
        return map_data

    def reduce(self, map_data: Sequence[bytes]) -> None:
        """`map_data` must be in file order, which decides the cycles that are reported."""
        by_checker = zip(*map(pickle.loads, map_data), strict=True)
        for checker, parts in reversed(list(zip(self._checkers, by_checker, strict=True))):
            data = [part for part in parts if part is not None]
            if isinstance(checker, ImportsChecker):
                data = [tuple(map(_merge_graphs, zip(*data, strict=True)))]
            if data:
                checker.reduce_map_data(self._linter, data)


def _has_map_data(checker: BaseChecker) -> bool:
    return type(checker).get_map_data is not BaseChecker.get_map_data


def _merge_graphs(graphs: Sequence[_Graph]) -> _Graph:
    """Add up the edges of files that share a module name. pylint's own reduce loses some."""
    merged: _Graph = defaultdict(set)
    for graph in graphs:
        for module, imported in graph.items():
            merged[module] |= imported
    return merged
