"""Let a `command` adapt the workspace's definition to its Python, as many setup.py files do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wheelyard.bazel import workspace_files
from wheelyard.core import files


class Rewrites:
    """An edit is the command's if it was undone, or if each new line names a locked toolchain."""

    def __init__(self, workspace: Path) -> None:
        names = (workspace_files.MODULE, *workspace_files.WORKSPACES)
        self.paths: Sequence[Path] = [
            workspace / one for one in names if (workspace / one).exists()
        ]
        self._originals: dict[Path, bytes] = {}
        self._ctimes: dict[Path, int | None] = {}

    @contextmanager
    def by_command(self) -> Iterator[None]:
        before = {path: (files.ctime(path), path.read_bytes()) for path in self.paths}
        try:
            yield
        finally:
            for path, (changed, old) in before.items():
                now = files.ctime(path)
                if now not in (changed, None) and _only_names_toolchains(old, path.read_bytes()):
                    self._originals[path], self._ctimes[path] = old, now

    def explains(self, path: Path) -> bool:
        return path in self._ctimes and self._ctimes[path] == files.ctime(path)

    def undo(self) -> None:
        """The next Python starts from the commit too, and the checkout stays clean."""
        for path in filter(self.explains, self._originals):
            path.write_bytes(self._originals[path])
            self._ctimes[path] = files.ctime(path)
        self._originals.clear()


def _only_names_toolchains(old: bytes, new: bytes) -> bool:
    before, after, cache = old.splitlines(), new.splitlines(), bytes(files.cache_folder())
    pairs = zip(before, after, strict=False)
    return len(before) == len(after) and all(a == b or cache in b for a, b in pairs)
