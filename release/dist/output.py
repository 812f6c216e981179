"""Move tested files, their records and symbols into the output folder, and remove stale ones."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from wheelyard.core import files, interrupts
from wheelyard.core.errors import UsageError, WheelyardError
from wheelyard.release.dist import record, symbols_folder
from wheelyard.release.dist.files import DistFile


def require_writable(folder: Path) -> None:
    """Call this before the build, whose wheels would otherwise be lost."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"wheels cannot go to {folder}: {existing} is not a writable folder")


def move(made: Sequence[DistFile], folder: Path) -> list[DistFile]:
    files.make_output_folder(folder)
    moved = [DistFile(folder / one.path.name, one.record) for one in made]
    with interrupts.postponed():
        for source, target in zip(made, moved, strict=True):
            symbols_folder.copy(source, folder)
            partial = Path(shutil.move(source.path, target.path.with_suffix(".partial")))
            # The record goes first. A kill then leaves a mismatch, not a file without one.
            target.save_record()
            partial.replace(target.path)
        remove_earlier(folder, lambda earlier: _is_stale(earlier, moved))
    return moved


def remove_earlier(folder: Path, is_stale: Callable[[DistFile], bool]) -> None:
    """Only files that wheelyard built are removed."""
    kept = []
    for stored in sorted(folder.glob(f"*{record.SUFFIX}")):
        try:
            earlier = DistFile.load(stored.with_name(stored.name.removesuffix(record.SUFFIX)))
        except (WheelyardError, FileNotFoundError):
            continue
        if earlier.record.is_built_by_us and is_stale(earlier):
            earlier.path.unlink()
            stored.unlink()
        else:
            kept.append(earlier)
    symbols_folder.remove_unlisted(folder, kept)


def _is_stale(earlier: DistFile, current: Sequence[DistFile]) -> bool:
    """Whether it would keep the folder from being published as one release."""
    first = current[0]
    matrices = {first.project: first.record.matrix, **first.record.siblings}
    if earlier.project not in matrices or any(earlier.path == one.path for one in current):
        return False
    if earlier.release != first.release:
        return True
    own = [one.record.build for one in current if one.project == earlier.project]
    if not earlier.is_wheel:
        return bool(own)
    # A change of `abi` gives one build another file name.
    return earlier.record.build in own or earlier.record.build not in matrices[earlier.project]


def keep_failed(scratch: Path, folder: Path) -> bool:
    """Move a failed run's wheels to `folder`, for debugging. Return whether there were any."""
    wheels = [DistFile.load(path) for path in sorted(scratch.glob("*.whl"))]
    for wheel in wheels:
        # Its inputs were never compared with the commit, so a later `try` must not clear it.
        dirty = f"{wheel.path.name} is from a run that failed. Build it again"
        folder.mkdir(exist_ok=True)
        kept = DistFile(folder / wheel.path.name, wheel.record).with_record(dirty=(dirty,))
        kept.save_record()
        wheel.path.replace(kept.path)
    return bool(wheels)
