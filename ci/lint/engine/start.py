"""A worker's script. Its arguments are the folders that wheelyard's own imports come from.

The project's Python need have neither wheelyard nor pylint. They are lent to it by import hooks,
which astroid does not consult, so the linted code sees the project's packages alone.
"""

from __future__ import annotations  # So that an older Python gets as far as being refused.

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import Distribution, DistributionFinder

_OLDEST_PYTHON = (3, 11)
_ALWAYS_OURS = ("astroid", "dill", "isort", "mccabe", "pylint", "wheelyard")


class _Lender:
    """Finds the top-level modules `names`, or any, in `folders`."""

    def __init__(self, folders: list[str], names: Sequence[str] | None) -> None:
        self._folders = folders
        self._names = names

    def find_spec(self, name: str, path: object, _target: object = None) -> ModuleSpec | None:
        if path is None and (self._names is None or name in self._names):
            return PathFinder.find_spec(name, self._folders)
        return None

    def find_distributions(self, context: DistributionFinder.Context) -> Iterable[Distribution]:
        if self._names and context.name in self._names:
            ours = DistributionFinder.Context(name=context.name, path=self._folders)
            return PathFinder.find_distributions(ours)
        return ()


def main() -> None:
    # astroid keeps nearly all that it makes, so collecting only costs time: about a third of it.
    gc.disable()
    if sys.version_info < _OLDEST_PYTHON:
        sys.exit(f"pylint needs Python 3.11 or later. Choose another than {sys.executable}.")
    if not sys.flags.safe_path:
        del sys.path[0]
    sys.meta_path.insert(0, _Lender(sys.argv[1:], _ALWAYS_OURS))
    sys.meta_path.append(_Lender(sys.argv[1:], None))

    # Plugins and init hooks may read and print, so the pipes move out of their way.
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        from wheelyard.ci.lint.engine.service import serve

        serve(requests, replies)


if __name__ == "__main__":
    main()
