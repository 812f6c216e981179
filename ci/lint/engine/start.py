"""Start a worker. The arguments are the folders that wheelyard's own imports come from.

The project's Python needs neither wheelyard nor pylint installed. Import hooks supply them, and
astroid does not consult those hooks, so the linted code sees only the project's packages.
"""

from __future__ import annotations  # Lets an older Python reach the version check.

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import Distribution, DistributionFinder

_MIN_PYTHON = (3, 11)
_ALWAYS_FROM_WHEELYARD = ("astroid", "dill", "isort", "mccabe", "pylint", "wheelyard")


class _FolderFinder:
    """An import hook that finds top-level modules in `folders`: only `names`, unless None."""

    def __init__(self, folders: list[str], names: Sequence[str] | None) -> None:
        self._folders = folders
        self._names = names

    def find_spec(self, name: str, path: object, _target: object = None) -> ModuleSpec | None:
        if path is None and (self._names is None or name in self._names):
            return PathFinder.find_spec(name, self._folders)
        return None

    def find_distributions(self, context: DistributionFinder.Context) -> Iterable[Distribution]:
        if self._names and context.name in self._names:
            restricted = DistributionFinder.Context(name=context.name, path=self._folders)
            return PathFinder.find_distributions(restricted)
        return ()


def main() -> None:
    # astroid keeps nearly all that it allocates, so collecting wastes a third of the run time.
    gc.disable()
    if sys.version_info < _MIN_PYTHON:
        sys.exit(f"pylint needs Python 3.11 or later. {sys.executable} is older.")
    if not sys.flags.safe_path:
        del sys.path[0]
    sys.meta_path.insert(0, _FolderFinder(sys.argv[1:], _ALWAYS_FROM_WHEELYARD))
    sys.meta_path.append(_FolderFinder(sys.argv[1:], None))

    # Plugins and init hooks may read and print, so move the pipes off stdin and stdout.
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        from wheelyard.ci.lint.engine.service import serve

        serve(requests, replies)


if __name__ == "__main__":
    main()
