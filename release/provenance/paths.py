"""Follow the paths that a build read to the symlinks and the files behind them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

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
