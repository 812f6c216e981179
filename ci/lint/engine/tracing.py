"""Patch astroid to record its imports, and so the modules that a file's findings depend on."""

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

_GLOBAL = ""
"""Stands for astroid or a plugin as the importer. Every file depends on what they look up."""


def imported_files() -> set[str]:
    """List the files of the modules that this process itself has imported."""
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    return {file for file in files if isinstance(file, str)}


class Tracer:
    """Records each lookup under the module that made it, not under the file being linted.

    So a file that hits astroid's caches still depends on the modules that filled them.
    """

    def __init__(self, before_lookup: Callable[[str], None]) -> None:
        self._lookups: defaultdict[str, set[str]] = defaultdict(set)
        self._assigners: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        """By attribute: a module that assigns it, and the other module whose object gets it."""
        self._importer = _GLOBAL
        self.current_module = _GLOBAL
        self._files_at_start = imported_files()
        self._before_lookup = before_lookup
        # The interceptors add frames, which must not overflow an import chain that pylint handles.
        sys.setrecursionlimit(2 * sys.getrecursionlimit())
        _intercept(nodes.Module, "import_module", self._import_module)
        _intercept(AstroidManager, "ast_from_module_name", self._ast_from_module_name)
        _intercept(AstroidBuilder, "delayed_assattr", self._delayed_assattr)
        _intercept(modutils, "file_from_modpath", self._file_from_modpath)

    def inputs(self, tree: nodes.Module | None) -> Inputs:
        """Return the inputs of `current_module`, whose AST is `tree`."""
        modules = self._reachable_from({self.current_module, _GLOBAL})
        used = tree.nodes_of_class((nodes.Attribute, nodes.AssignAttr)) if tree else ()
        assigners = {
            assigner
            for attribute in {node.attrname for node in used}
            for assigner, target in self._assigners.get(attribute, ())
            if target in modules
        }
        modules = self._reachable_from(modules | assigners) - {_GLOBAL}
        # Plugins may import lazily, and astroid runs the extension modules that it is allowed to.
        files = imported_files() - self._files_at_start
        return Inputs(tuple(sorted(modules)), tuple(sorted(files)))

    def _reachable_from(self, start: set[str]) -> set[str]:
        reached, pending = set(start), list(start)
        while pending:
            further = self._lookups.get(pending.pop(), set()) - reached
            reached |= further
            pending += further
        return reached

    @contextmanager
    def _importing(self, importer: str) -> Iterator[None]:
        previous, self._importer = self._importer, importer
        try:
            yield
        finally:
            self._importer = previous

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
        self._lookups[self._importer].add(modname or _GLOBAL)
        with self._importing(_GLOBAL):
            self._before_lookup(modname or "")
            return original(manager, modname, *args, **kwargs)

    def _file_from_modpath(
        self, original: Any, modpath: list[str], *args: Any, **kwargs: Any
    ) -> Any:
        """pylint calls this to ask whether an imported name is a submodule."""
        self._lookups[self.current_module].add(".".join(modpath))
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


def _intercept(owner: object, name: str, interceptor: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def intercepted(*args: Any, **kwargs: Any) -> Any:
        return interceptor(original, *args, **kwargs)

    setattr(owner, name, intercepted)
