"""Copy an unpacked sdist to one fixed folder, so that each build finds Bazel's server warm.

Installers unpack into a new folder each time, and Bazel would start a server for each.
"""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from packaging.utils import canonicalize_name

from wheelyard.core import files, project, sdist_marker
from wheelyard.core.project import Project
from wheelyard.release.sdist import sources


@contextmanager
def copy_of(
    unpacked: Path, marker: sdist_marker.Marker, *, move: bool = False
) -> Iterator[Project]:
    """Yield the copy's project. Other builds of this distribution wait.

    With `move`, `unpacked` may be gone afterwards.
    """
    copy = folder_for(marker.distribution)
    copy.mkdir(parents=True, exist_ok=True)
    with FileLock(copy.with_name(f".{copy.name}.lock")):
        if move and not any(copy.iterdir()):
            copy.rmdir()
            shutil.move(unpacked, copy)
        else:
            _mirror(unpacked, copy)
        yield project.find(copy / marker.project).with_artifacts_in_cache()


def folder_for(distribution: str) -> Path:
    return files.cache_folder() / "sdists" / canonicalize_name(distribution, validate=True)


def _mirror(source: Path, copy: Path) -> None:
    """Files that have not changed stay as they are, so that Bazel need not read them again."""
    names = {path.relative_to(source) for path in sources.walk(source)}
    for parent, folders, others in os.walk(copy, topdown=False):
        for path in (Path(parent, name) for name in (*folders, *others)):
            name = path.relative_to(copy)
            if path.is_dir() and not path.is_symlink():
                if not any(path.iterdir()):
                    path.rmdir()
            elif name not in names or not _is_same(source / name, path):
                path.unlink()
    for name in names:
        if not os.path.lexists(copy / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, copy / name, follow_symlinks=False)


def _is_same(first: Path, second: Path) -> bool:
    if first.lstat().st_mode != second.lstat().st_mode:
        return False
    if first.is_symlink():
        return first.readlink() == second.readlink()
    filecmp.clear_cache()  # It goes by size and time, and every file of an sdist has one time.
    return filecmp.cmp(first, second, shallow=False)
