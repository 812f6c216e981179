"""Make a new snapshot, and delete those that no process uses."""

import fcntl
import json
import marshal
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from . import bazel, contents, inputs, snapshots, watch
from .names import CURRENT, IN_USE, LOCK, RECIPE, RECORD
from .recipe import Recipe


def install(state: Path, recipe: Recipe) -> Path:
    """Make the first snapshot, for the build backend."""
    with (state / LOCK).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(state, recipe)
        plain = json.loads(json.dumps(recipe))  # marshal takes no subclass of str.
        (partial := state / ".recipe").write_bytes(marshal.dumps(plain))
        partial.replace(state / RECIPE)
        snapshot = snapshots.Snapshot(str(state), recipe)
        snapshot.link_sources()
        os.close(snapshot.lock)
        return Path(snapshot.site)


def run(state: str | Path, recipe: Recipe) -> None:
    state = Path(state)
    (state / "snapshots").mkdir(exist_ok=True)
    before = _next_tick(state / ".started")
    bazel.run_before_build(recipe)
    started = _next_tick(state / ".started")
    manifest = bazel.build(recipe) if recipe["command"] else bazel.Manifest()
    site = Path(tempfile.mkdtemp(prefix="", dir=state / "snapshots"))
    (site / IN_USE).touch()
    last = state / CURRENT / RECORD
    earlier = snapshots.load(str(last)) if last.exists() else {}
    copies = contents.fill(site, recipe, manifest, earlier.get("copies", {}))
    watched = watch.describe(*inputs.find(recipe, manifest), started)
    written = {path for path, status in watched["files"].items() if status and status[0] >= before}
    # What `before-build` did not also write the last time may be a person's edit.
    watched["files"] |= {path: [] for path in written - earlier.get("written", written)}
    record = {"copies": copies, "watched": watched, "written": written}
    (site / RECORD).write_bytes(marshal.dumps(record))
    snapshots.point(str(state / CURRENT), str(site))
    for other in set(site.parent.iterdir()) - {site}:
        with (other / IN_USE).open("ab") as lock, suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(other)


def _next_tick(stamp: Path) -> int:
    """A time by the sources' own clock, later than that of any file that has been written."""
    stamp.touch()
    first = stamp.stat().st_mtime_ns
    while stamp.stat().st_mtime_ns == first:
        time.sleep(0.001)
        stamp.touch()
    return stamp.stat().st_mtime_ns
