"""The import hook of an editable install, which rebuilds with Bazel if a source has changed.

This package is copied into each editable wheel, because an isolated build leaves no wheelyard
behind. So it uses only the standard library. Every start of Python runs this file.
"""

import os
import sys

TYPE_CHECKING = False  # `typing` takes milliseconds to import.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

    from .snapshots import Snapshot


class _Finder:
    """Serves a project's packages from one snapshot, for as long as the process lives."""

    def __init__(self, state: str, names: tuple[str, ...]) -> None:
        self.state, self._names = state, names
        self._prefixes = tuple(f"{name}." for name in names)
        self._snapshot: Snapshot | None = None

    def find_spec(
        self, name: str, path: list[str] | None = None, _target: object = None
    ) -> "ModuleSpec | None":
        if name not in self._names and not name.startswith(self._prefixes):
            return None
        from importlib.machinery import PathFinder

        from . import snapshots

        self._snapshot = self._snapshot or snapshots.open_current(self.state)
        if name in self._names:
            folder = "/".join([self._snapshot.site, *name.split(".")[:-1]])
            return PathFinder.find_spec(name, [folder])
        if PathFinder.find_spec(name, path) is None:  # Its file may be newer than this process.
            self._snapshot.link_sources()
            PathFinder.invalidate_caches()
        return None


def install(state: str, names: tuple[str, ...]) -> None:
    """The .pth file calls this. Python may read that file twice."""
    if not any(isinstance(one, _Finder) and one.state == state for one in sys.meta_path):
        sys.meta_path.insert(0, _Finder(state, names))  # type: ignore[arg-type]
    if not (view := f"{state}/view").isascii() and view not in sys.path:
        sys.path.append(view)  # The .pth file cannot name it.


def run(state: str, path: str) -> None:
    """Start a compiled program of the wheel's scripts."""
    from . import snapshots

    try:
        snapshot = snapshots.open_current(state)
    except ImportError as error:
        sys.exit(str(error))
    os.set_inheritable(snapshot.lock, True)
    os.execv(f"{snapshot.site}/{path}", sys.argv)
