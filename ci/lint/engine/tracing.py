"""Watches astroid's imports, to learn what each file's findings rest on."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any

from astroid import InferenceError, modutils, nodes
from astroid.builder import AstroidBuilder
from astroid.manager import AstroidManager

from wheelyard.ci.lint.protocol import Inputs

_ANYONE = ""
"""The importer where astroid or a plugin asks by itself. Every file rests on those modules."""


def imported_files() -> set[str]:
    """The code that this process runs."""
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return {file for file in files if isinstance(file, str)}


class Tracer:
    """Keeps lookups by the module that made them, not by the file being linted.

    So a file that is answered from astroid's caches still reaches all that filled them.
    """

    def __init__(self, before_lookup: Callable[[str], None]) -> None:
        self._lookups: defaultdict[str, set[str]] = defaultdict(set)
        self._assigners: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        """By attribute: a module that assigns it, and the other module whose object gets it."""
        self._importer = _ANYONE
        self._linted = _ANYONE
        self._set_up = imported_files()
        self._before_lookup = before_lookup
        # The interceptors' frames must not make a chain of imports too deep that pylint can follow.
        sys.setrecursionlimit(2 * sys.getrecursionlimit())
        _intercept(nodes.Module, "import_module", self._import_module)
        _intercept(AstroidManager, "ast_from_module_name", self._ast_from_module_name)
        _intercept(AstroidBuilder, "delayed_assattr", self._delayed_assattr)
        _intercept(modutils, "file_from_modpath", self._file_from_modpath)

    def begin(self, module: str) -> None:
        self._linted = module

    def inputs(self, tree: nodes.Module | None) -> Inputs:
        """Of the module that was begun last."""
        modules = self._reached({self._linted, _ANYONE})
        used = tree.nodes_of_class((nodes.Attribute, nodes.AssignAttr)) if tree else ()
        assigners = {
            assigner
            for attribute in {node.attrname for node in used}
            for assigner, target in self._assigners.get(attribute, ())
            if target in modules
        }
        modules = self._reached(modules | assigners) - {_ANYONE}
        # Plugins may import lazily, and astroid runs the extension modules that it is allowed to.
        return Inputs(tuple(sorted(modules)), tuple(sorted(imported_files() - self._set_up)))

    def _reached(self, start: set[str]) -> set[str]:
        reached, waiting = set(start), list(start)
        while waiting:
            further = self._lookups.get(waiting.pop(), set()) - reached
            reached |= further
            waiting += further
        return reached

    @contextmanager
    def _importing(self, importer: str) -> Iterator[None]:
        earlier, self._importer = self._importer, importer
        try:
            yield
        finally:
            self._importer = earlier

    def _import_module(
        self, original: Any, module: nodes.Module, name: str, *args: Any, **kwargs: Any
    ) -> Any:
        if kwargs.get("level") and not module.name.count("."):
            # Outside a package, astroid looks for a relative import's folder beside the file.
            self._lookups[module.name].add(name)
        with self._importing(module.name):
            return original(module, name, *args, **kwargs)

    def _ast_from_module_name(
        self, original: Any, manager: AstroidManager, modname: str | None, *args: Any, **kwargs: Any
    ) -> Any:
        self._lookups[self._importer].add(modname or _ANYONE)
        with self._importing(_ANYONE):
            self._before_lookup(modname or "")
            return original(manager, modname, *args, **kwargs)

    def _file_from_modpath(
        self, original: Any, modpath: list[str], *args: Any, **kwargs: Any
    ) -> Any:
        """pylint asks this way whether an imported name is a submodule."""
        self._lookups[self._linted].add(".".join(modpath))
        return original(modpath, *args, **kwargs)

    def _delayed_assattr(
        self, original: Any, builder: AstroidBuilder, node: nodes.AssignAttr
    ) -> None:
        original(builder, node)
        if isinstance(node.expr, nodes.Name) and node.expr.name == "self":
            return
        with suppress(InferenceError):
            for target in node.expr.infer():
                if isinstance(owner := target.root(), nodes.Module) and owner is not node.root():
                    self._assigners[node.attrname].add((node.root().name, owner.name))


def _intercept(holder: object, name: str, interceptor: Callable[..., Any]) -> None:
    original = getattr(holder, name)

    @wraps(original)
    def intercepted(*args: Any, **kwargs: Any) -> Any:
        return interceptor(original, *args, **kwargs)

    setattr(holder, name, intercepted)
