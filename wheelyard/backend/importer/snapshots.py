"""Keep snapshots of the built package, and make a new one when a source has changed.

A snapshot is laid out as the installed wheel would be. Built files are copies, which never change,
so a running process keeps its libraries. Source files are symlinks, so an edit shows at once.

Every import runs this file. json, pathlib, re and typing would double its time, so it uses none.
"""

from __future__ import annotations

import fcntl
import marshal
import os
from contextlib import suppress

from . import config, watch
from .names import CURRENT, IN_USE, LIBRARIES, LOCK, REBUILDING, RECIPE, RECORD, SITE_PACKAGES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .recipe import Recipe

VARIABLE = "WHEELYARD_REBUILD"


class Snapshot:
    """The current snapshot. It stays on disk until this process and its forks have ended."""

    def __init__(self, state: str, recipe: Recipe) -> None:
        self.site, self._recipe = os.path.realpath(f"{state}/{CURRENT}"), recipe
        self.lock = os.open(f"{self.site}/{IN_USE}", os.O_RDONLY)
        fcntl.flock(self.lock, fcntl.LOCK_SH)

    def link_sources(self) -> None:
        """Add a link for each new source file, and remove those of deleted ones."""
        for place, source in self._recipe["sources"].items():
            target = os.path.normpath(f"{self.site}/{place}")
            if os.path.isdir(target) or os.path.isdir(source):
                _link_folder(source, target)
            else:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                with suppress(FileExistsError):
                    os.symlink(source, target)


def open_current(state: str) -> Snapshot:
    """Rebuild if need be. Other processes wait, and then find nothing left to do."""
    if not os.path.isdir(f"{state}/{CURRENT}"):
        raise ImportError(f"the editable install's files in {state} are gone. Install it again.")
    recipe: Recipe = load(f"{state}/{RECIPE}")
    if _may_rebuild(recipe) and (path := config.changed(recipe)):
        problem = f"{path} has changed. Install {recipe['name']} again, or set {VARIABLE}=0."
        raise ImportError(problem, name=recipe["name"])
    if REBUILDING in os.environ or "/execroot/" in os.getcwd():
        return _open_inside_bazel(state, recipe)
    with open(f"{state}/{LOCK}", "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_stale(state, recipe):
            from . import rebuild  # pylint: disable=cyclic-import

            rebuild.run(state, recipe)
        snapshot = Snapshot(state, recipe)
        snapshot.link_sources()
        site_packages = os.path.dirname(os.path.dirname(__file__))
        point(f"{snapshot.site}/{LIBRARIES}/{SITE_PACKAGES}", site_packages)
        return snapshot


def load(path: str) -> Any:
    with open(path, "rb") as file:
        return marshal.loads(file.read())


def point(link: str, target: str) -> None:
    if not os.path.islink(link) or os.readlink(link) != target:
        partial = f"{os.path.dirname(link)}/.{os.path.basename(link)}.partial"
        with suppress(FileNotFoundError):
            os.unlink(partial)
        os.symlink(target, partial)
        os.replace(partial, link)


def _open_inside_bazel(state: str, recipe: Recipe) -> Snapshot:
    """Bazel is waiting for this process, which therefore can wait for no rebuild."""
    with open(f"{state}/{LOCK}", "rb") as lock, suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        if _is_stale(state, recipe):
            problem = (
                "is out of date, and cannot be rebuilt from inside Bazel. Import it outside first"
            )
            raise ImportError(f"{recipe['name']} {problem}.", name=recipe["name"])
    return Snapshot(state, recipe)


def _is_stale(state: str, recipe: Recipe) -> bool:
    record = f"{state}/{CURRENT}/{RECORD}"
    return _may_rebuild(recipe) and watch.has_changed(load(record)["watched"])


def _may_rebuild(recipe: Recipe) -> bool:
    chosen = os.environ.get(VARIABLE, "").lower()
    if chosen not in ("", "0", "1", "false", "true"):
        raise ImportError(f"{VARIABLE} cannot be {chosen!r}. Set it to 0 or 1.")
    return chosen in ("1", "true") if chosen else recipe["rebuild"]


def _link_folder(source: str, target: str) -> None:
    os.makedirs(target, exist_ok=True)
    present = {entry.name: entry for entry in os.scandir(target)}
    wanted = {entry.name: entry for entry in os.scandir(source)} if os.path.isdir(source) else {}
    for name, entry in list(present.items()):
        is_folder = entry.is_dir(follow_symlinks=False)
        if name not in wanted or wanted[name].is_dir() != is_folder:
            _remove_links(f"{source}/{name}", entry)
            if not os.path.lexists(entry.path):
                del present[name]
    for name, entry in wanted.items():
        if entry.is_dir():
            is_of_bazel = name.startswith("bazel-") and entry.is_symlink()
            if not (
                is_of_bazel or watch.is_litter(name) or os.path.exists(f"{entry.path}/pyvenv.cfg")
            ):
                _link_folder(entry.path, f"{target}/{name}")
        elif name not in present and not _is_stale_extension(name, present):
            with suppress(FileExistsError):
                os.symlink(entry.path, f"{target}/{name}")


def _remove_links(source: str, entry: os.DirEntry[str]) -> None:
    """Undo `_link_folder` for a source that is gone. What Bazel built stays."""
    if entry.is_symlink():
        with suppress(FileNotFoundError):
            if os.readlink(entry.path) == source:
                os.unlink(entry.path)
    elif entry.is_dir() and entry.name not in ("__pycache__", ".data", LIBRARIES):
        _link_folder(source, entry.path)
        # The folder of a deleted package would still import, as a namespace package.
        if {one.name for one in os.scandir(entry.path)} <= {"__pycache__"}:
            import shutil

            shutil.rmtree(entry.path, ignore_errors=True)


def _is_stale_extension(name: str, present: dict[str, Any]) -> bool:
    """Python would prefer a leftover `core.cpython-312-….so` to the `core.so` from Bazel."""
    module = name.partition(".")[0]
    return name.endswith(".so") and any(
        other.endswith(".so") and other.partition(".")[0] == module for other in present
    )
