"""Moves proven wheels, with their records, into the output folder."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wheelyard.core import files, interrupts
from wheelyard.core.errors import BuildError, CheckError, UsageError, WheelyardError
from wheelyard.core.platforms import Build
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
        # What is of another version or matrix would keep the folder from being published.
        current = delivered[0]
        for other in _built_earlier(current.project, folder):
            if other.version != current.version or other.record.build not in current.record.matrix:
                _remove(other)
    return delivered


@contextmanager
def withdrawing_on_failure(project: str, builds: Sequence[Build], folder: Path) -> Iterator[None]:
    """An earlier run's wheels must not be published for a run that failed."""
    try:
        yield
    except (BuildError, CheckError):
        for wheel in _built_earlier(project, folder):
            if wheel.record.build in [str(build) for build in builds]:
                _remove(wheel)
        raise


def _built_earlier(project: str, folder: Path) -> list[Wheel]:
    found = []
    for record in folder.glob(f"*.whl{SUFFIX}"):
        try:
            other = Wheel.load(record.with_name(record.name.removesuffix(SUFFIX)))
        except (WheelyardError, FileNotFoundError):
            continue
        if other.project == project and other.record.build is not None:
            found.append(other)
    return found


def _remove(wheel: Wheel) -> None:
    wheel.path.unlink()
    record_path(wheel.path).unlink()
