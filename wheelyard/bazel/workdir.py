"""Lock a project for one task, and clean up before and after it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from wheelyard.bazel import disk_cache
from wheelyard.core import files
from wheelyard.core.errors import UsageError
from wheelyard.core.project import Project


@contextmanager
def locked(project: Project, *, wait: bool = False) -> Iterator[None]:
    """The second lock guards Bazel's outputs, which the tasks and the build backend share."""
    files.make_output_folder(project.artifacts)
    with ExitStack() as locks:
        for path in (project.artifacts / ".lock", external_scratch(project).with_suffix(".lock")):
            try:
                locks.enter_context(FileLock(path).acquire(blocking=wait))
            except Timeout as error:
                problem = f"wheelyard is already at work in {project.root}"
                raise UsageError(problem, "Wait for it.") from error
        _clear(project)
        try:
            yield
        finally:
            _clear(project)
            disk_cache.trim_in_ci()


def scratch(project: Project) -> Path:
    """For wheels, until they have passed their checks."""
    return project.artifacts / ".scratch"


def external_scratch(project: Project) -> Path:
    """For Python environments. In the workspace, `//...` would find their packages' BUILD files.

    The path never changes, so that Bazel keeps what it derived from it.
    """
    return files.cache_folder() / "work" / files.digest(os.fsencode(project.root))[:20]


def _clear(project: Project) -> None:
    for folder in (scratch(project), external_scratch(project)):
        shutil.rmtree(folder, ignore_errors=True)
