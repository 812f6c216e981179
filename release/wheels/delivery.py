"""Moves proven wheels, with their records, into the output folder."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import files, interrupts
from wheelyard.core.errors import UsageError, WheelyardError
from wheelyard.release.record import SUFFIX, Wheel, record_path


def require_folder(folder: Path) -> None:
    """Find out before the build that its wheels could not be kept."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UsageError(f"wheels cannot go to {folder}: {existing} is not a writable folder")


def deliver(wheels: Sequence[Wheel], folder: Path) -> list[Wheel]:
    files.make_output_folder(folder)
    delivered = [Wheel(folder / wheel.path.name, wheel.record) for wheel in wheels]
    with interrupts.postponed():
        for wheel, target in zip(wheels, delivered, strict=True):
            partial = target.path.with_suffix(".partial")
            shutil.move(wheel.path, partial)
            # The record goes first. A kill then leaves a mismatch, not a wheel without one.
            target.save_record()
            partial.replace(target.path)
        _remove_outdated(delivered[0], folder)
    return delivered


def _remove_outdated(current: Wheel, folder: Path) -> None:
    """Remove our own wheels of another version or matrix, so that the folder can be published."""
    for record in folder.glob(f"*.whl{SUFFIX}"):
        try:
            other = Wheel.load(record.with_name(record.name.removesuffix(SUFFIX)))
        except (WheelyardError, FileNotFoundError):
            continue
        ours = other.project == current.project and other.record.build is not None
        if ours and (
            other.version != current.version or other.record.build not in current.record.matrix
        ):
            other.path.unlink()
            record_path(other.path).unlink()
