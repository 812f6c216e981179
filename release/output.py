"""Move tested wheels, their records and symbols into the output folder, and remove stale ones."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import files, interrupts
from wheelyard.core.errors import UsageError, WheelyardError
from wheelyard.release.job import WheelJob
from wheelyard.release.record import SUFFIX, Wheel, record_path
from wheelyard.release.symbols import folder as symbols


def require_writable(folder: Path) -> None:
    """Call this before the build, whose wheels would otherwise be lost."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"wheels cannot go to {folder}: {existing} is not a writable folder")


def move(wheels: Sequence[Wheel], folder: Path) -> list[Wheel]:
    files.make_output_folder(folder)
    moved = [Wheel(folder / wheel.path.name, wheel.record) for wheel in wheels]
    with interrupts.postponed():
        for wheel, target in zip(wheels, moved, strict=True):
            symbols.copy(wheel, folder)
            partial = target.path.with_suffix(".partial")
            shutil.move(wheel.path, partial)
            # The record goes first. A kill then leaves a mismatch, not a wheel without one.
            target.save_record()
            partial.replace(target.path)
        # Wheels of another version or matrix would keep the folder from being published.
        current = moved[0]
        matrices = {current.project: current.record.matrix, **current.record.siblings}
        for other in _built_earlier(folder):
            if other.project in matrices and (
                other.version != current.version
                or other.record.build not in matrices[other.project]
                or _is_replaced(other, moved)
            ):
                _remove(other)
        _remove_stale_symbols(folder)
    return moved


def remove_earlier(jobs: Sequence[WheelJob], folder: Path) -> None:
    """After a failed run, keep an earlier run's wheels from being published in its place."""
    for wheel in _built_earlier(folder):
        own = (job for job in jobs if job.distribution.may_be(wheel.project))
        if any(wheel.record.build == str(job.plan.build) for job in own):
            _remove(wheel)
    _remove_stale_symbols(folder)


def _remove_stale_symbols(folder: Path) -> None:
    if (folder / symbols.NAME).is_dir():
        symbols.remove_unlisted(folder, _built_earlier(folder))


def _is_replaced(earlier: Wheel, wheels: Sequence[Wheel]) -> bool:
    """A change of `abi` gives one build another file name."""
    key = earlier.project, earlier.record.build
    return any(
        (one.project, one.record.build) == key and one.path != earlier.path for one in wheels
    )


def _built_earlier(folder: Path) -> list[Wheel]:
    found = []
    for record in folder.glob(f"*.whl{SUFFIX}"):
        try:
            other = Wheel.load(record.with_name(record.name.removesuffix(SUFFIX)))
        except (WheelyardError, FileNotFoundError):
            continue
        if other.record.build is not None:
            found.append(other)
    return found


def _remove(wheel: Wheel) -> None:
    wheel.path.unlink()
    record_path(wheel.path).unlink()
