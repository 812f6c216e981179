"""Follow the paths that a build read to the symlinks and the files behind them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.project import Project

_MAX_LINKS = 40  # As in Linux.


class Resolver:
    """Every path that it gives leads through no symlink, though it may be one."""

    def __init__(self) -> None:
        self._folders: dict[Path, tuple[Path, ...]] = {}
        self.reached_by: dict[Path, Path] = {}
        """The first symlink on the way to each file that has one."""

    def files_of(self, paths: Iterable[Path]) -> Iterator[Path]:
        """Each link on the way to a path, and the file at its end, or those in that folder."""
        pending, seen = list(paths), set[Path]()
        while pending:
            *links, end = self._follow(pending.pop(), _MAX_LINKS)
            if links:
                self.reached_by.setdefault(end, links[0])
            for path in (one for one in (*links, end) if one not in seen):
                seen.add(path)
                if path == end and end.is_dir():
                    pending += end.iterdir()
                else:
                    yield path

    def _follow(self, path: Path, links_left: int) -> tuple[Path, ...]:
        if path == path.parent:
            return (path,)
        if path.parent not in self._folders:
            self._folders[path.parent] = self._follow(path.parent, links_left)
        *links, folder = self._folders[path.parent]
        here = folder.parent if path.name == ".." else folder / path.name
        if links_left and os.path.islink(here):  # noqa: PTH114
            return (*links, here, *self._follow(folder / here.readlink(), links_left - 1))
        return (*links, here)


def named_in(words: Iterable[str], folder: Path, project: Project) -> set[Path]:
    """The workspace's files that a command or a flag names, such as a script to run."""
    parts = (part for word in words for part in (word, *re.split(r"[\s\"'=;]|%workspace%/", word)))
    found = {Path(os.path.normpath(folder / part)) for part in parts}
    return {
        path
        for path in found
        if path.is_relative_to(project.workspace)
        and os.path.isfile(path)  # noqa: PTH113  # Unlike pathlib, it never raises.
        and not path.is_relative_to(project.artifacts)
        and not (path.parents[1] / "pyvenv.cfg").exists()
    }


def is_in_destination(path: Path) -> bool:
    return any((folder / ".wheelyard/lock").exists() for folder in path.parents)


def in_cache(top: Path) -> Callable[[Path], bool]:
    """The cache has the locked toolchains. The repository at `top` may lie in it, or it in that."""
    cache = f"{files.cache_folder()}/"
    sources = (f"{top}/",) if f"{top}/".startswith(cache) else ()

    def has(path: Path) -> bool:
        name = f"{path}/"  # pathlib is too slow for each input of a large build.
        return name.startswith(cache) and not name.startswith(sources)

    return has
