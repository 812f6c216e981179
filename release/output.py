"""Moves proven wheels, with their records, into the output folder."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wheelyard.core import files, interrupts
from wheelyard.core.errors import BuildError, CheckError, UsageError, WheelyardError
from wheelyard.core.plans import needed_for
from wheelyard.core.platforms import Build
from wheelyard.core.project import Project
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
        matrices = {current.project: current.record.matrix, **current.record.siblings}
        for other in _built_earlier(folder):
            if other.project in matrices and (
                other.version != current.version
                or other.record.build not in matrices[other.project]
                or _is_replaced(other, delivered)
            ):
                _remove(other)
    return delivered


@contextmanager
def withdrawing_on_failure(
    project: Project, builds: Sequence[Build], folder: Path
) -> Iterator[None]:
    """An earlier run's wheels must not be published for a run that failed."""
    try:
        yield
    except (BuildError, CheckError):
        for distribution in project.distributions:
            failed = [str(plan.build) for plan in needed_for(distribution.config.plans, builds)]
            for wheel in _built_earlier(folder):
                if distribution.may_be(wheel.project) and wheel.record.build in failed:
                    _remove(wheel)
        raise


def _is_replaced(earlier: Wheel, wheels: Sequence[Wheel]) -> bool:
    """A change of `abi` gives one build another file name."""
    cell = earlier.project, earlier.record.build
    return any(
        (one.project, one.record.build) == cell and one.path != earlier.path for one in wheels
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
