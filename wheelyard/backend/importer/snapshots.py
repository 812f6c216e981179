"""Keep snapshots of the built package, and make a new one when a source has changed.

A snapshot is laid out as the installed wheel would be. Built files are copies, which never change,
so a running process keeps its libraries. Source files are symlinks, so an edit shows at once.
"""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import config, watch
from .recipe import LIBRARIES, REBUILDING, SITE_PACKAGES, Recipe

CURRENT = "current"
VARIABLE = "WHEELYARD_REBUILD"
_LOCK = ".importer.lock"
_RECIPE, _RECORD, _IN_USE = "recipe.json", ".wheelyard-record.json", ".wheelyard-in-use"


class Snapshot:
    """A snapshot that stays on disk until this process and its forks have ended."""

    def __init__(self, site: Path, recipe: Recipe) -> None:
        self.site, self._recipe = site, recipe
        self.lock = os.open(site / _IN_USE, os.O_RDONLY)
        fcntl.flock(self.lock, fcntl.LOCK_SH)

    def link_sources(self) -> None:
        """Add a link for each new source file, and remove those of deleted ones."""
        for place, source in self._recipe["sources"].items():
            if (target := self.site / place).is_dir() or Path(source).is_dir():
                _link_folder(source, str(target))
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    target.symlink_to(source)


def open_current(state_folder: str) -> Snapshot:
    """Rebuild if need be. Other processes wait, and then find nothing left to do."""
    state = Path(state_folder)
    if not (state / CURRENT).is_dir():
        raise ImportError(f"the editable install's files in {state} are gone. Install it again.")
    recipe: Recipe = json.loads((state / _RECIPE).read_bytes())
    if _may_rebuild(recipe) and (path := config.changed(recipe)):
        problem = f"{path} has changed. Install {recipe['name']} again, or set {VARIABLE}=0."
        raise ImportError(problem, name=recipe["name"])
    if REBUILDING in os.environ or "/execroot/" in os.getcwd():  # noqa: PTH109
        return _open_inside_bazel(state, recipe)
    with (state / _LOCK).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_stale(state, recipe):
            _rebuild(state, recipe)
        snapshot = Snapshot((state / CURRENT).resolve(), recipe)
        snapshot.link_sources()
        _point(snapshot.site / LIBRARIES / SITE_PACKAGES, Path(__file__).parents[1])
        return snapshot


def _open_inside_bazel(state: Path, recipe: Recipe) -> Snapshot:
    """Bazel is waiting for this process, which therefore can wait for no rebuild."""
    with (state / _LOCK).open("rb") as lock, suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        if _is_stale(state, recipe):
            problem = (
                "is out of date, and cannot be rebuilt from inside Bazel. Import it outside first"
            )
            raise ImportError(f"{recipe['name']} {problem}.", name=recipe["name"])
    return Snapshot((state / CURRENT).resolve(), recipe)


def _is_stale(state: Path, recipe: Recipe) -> bool:
    return _may_rebuild(recipe) and watch.has_changed(_record(state / CURRENT)["watched"])


def install(state: Path, recipe: Recipe) -> Path:
    """Make the first snapshot, for the build backend."""
    with (state / _LOCK).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _rebuild(state, recipe)
        (partial := state / ".recipe").write_text(json.dumps(recipe), encoding="utf-8")
        partial.replace(state / _RECIPE)
        snapshot = Snapshot((state / CURRENT).resolve(), recipe)
        snapshot.link_sources()
        os.close(snapshot.lock)
        return snapshot.site


def _may_rebuild(recipe: Recipe) -> bool:
    chosen = os.environ.get(VARIABLE, "").lower()
    if chosen not in ("", "0", "1", "false", "true"):
        raise ImportError(f"{VARIABLE} cannot be {chosen!r}. Set it to 0 or 1.")
    return chosen in ("1", "true") if chosen else recipe["rebuild"]


def _record(site: Path) -> dict[str, Any]:
    found: dict[str, Any] = json.loads((site / _RECORD).read_bytes())
    return found


def _rebuild(state: Path, recipe: Recipe) -> None:
    import shutil
    import tempfile

    from . import bazel, contents, inputs

    (state / "snapshots").mkdir(exist_ok=True)
    bazel.run_before_build(recipe)
    (state / ".started").touch()  # Its time is from the same clock as the sources'.
    manifest = bazel.build(recipe) if recipe["command"] else bazel.Manifest()
    site = Path(tempfile.mkdtemp(prefix="", dir=state / "snapshots"))
    (site / _IN_USE).touch()
    earlier = _record(state / CURRENT)["copies"] if (state / CURRENT).is_dir() else {}
    started = (state / ".started").stat().st_mtime_ns
    record = {
        "copies": contents.fill(site, recipe, manifest, earlier),
        "watched": watch.describe(*inputs.find(recipe, manifest), started),
    }
    (site / _RECORD).write_text(json.dumps(record), encoding="utf-8")
    _point(state / CURRENT, site)
    for other in set(site.parent.iterdir()) - {site}:
        with (other / _IN_USE).open("ab") as lock, suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(other)


def _point(link: Path, target: Path) -> None:
    if not link.is_symlink() or link.readlink() != target:
        partial = link.with_name(f".{link.name}.partial")
        partial.unlink(missing_ok=True)
        partial.symlink_to(target)
        partial.replace(link)


def _link_folder(source: str, target: str) -> None:
    # Every import pays for this walk, and pathlib would take several times as long.
    # ruff: noqa: PTH103, PTH108, PTH110, PTH115, PTH211
    os.makedirs(target, exist_ok=True)
    present = {entry.name: entry for entry in os.scandir(target)}
    wanted = {entry.name: entry for entry in os.scandir(source)} if Path(source).is_dir() else {}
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
