"""Tell the files that `before-build` or `command` wrote from those that were already there."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from wheelyard.core import files
from wheelyard.core.project import Project


class _Written(msgspec.Struct):
    """A file that `before-build` wrote. `commit` is None if the checkout was dirty."""

    sha256: str
    commit: str | None


class Generated:
    """A file is generated if it changed while one of those commands ran.

    A script may skip a file that exists. So what it wrote is remembered, and counts again for the
    same commit. For another commit it is moved away first, so that the script must write it anew.
    """

    def __init__(self, project: Project, commit: str | None) -> None:
        self._folder, self._commit = project.artifacts, commit
        self._store = project.artifacts / ".generated.json"
        self._before_build: list[range] = []
        self._commands: list[range] = []
        self._extended: set[Path] = set()
        self._written: dict[str, _Written] = {}
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._written = msgspec.json.decode(self._store.read_bytes(), type=dict[str, _Written])
        intact = [name for name, one in self._written.items() if _has_hash(Path(name), one.sha256)]
        self._written = {name: self._written[name] for name in intact}
        self._kept = {
            Path(name) for name in intact if commit and self._written[name].commit == commit
        }
        self._stale = set(map(Path, intact)) - self._kept

    @contextmanager
    def by_before_build(self, listed: Iterable[Path]) -> Iterator[None]:
        """One of the `listed` files that was there before, and is only added to, is not theirs."""
        unknown = (one for one in listed if not (self.was_written(one) or self.has(one)))
        before = {
            one: (one.stat().st_size, files.sha256_of(one)) for one in unknown if one.is_file()
        }
        with self._timed(self._before_build), self._stale_files_hidden():
            yield
        self._extended |= {path for path, start in before.items() if _extends(path, *start)}

    @contextmanager
    def by_command(self) -> Iterator[None]:
        with self._timed(self._commands):
            yield

    def has(self, path: Path) -> bool:
        if path in self._stale or path in self._extended:
            return False
        return path in self._kept or self.is_new(path)

    def was_written(self, path: Path) -> bool:
        """Whether `before-build` left it as it is, in an earlier task."""
        return str(path) in self._written

    def is_from_script(self, path: Path) -> bool:
        return _changed_in(path, self._before_build) and path.is_file()

    def is_new(self, path: Path) -> bool:
        return _changed_in(path, [*self._before_build, *self._commands])

    def explains(self, path: Path, *, is_tracked: bool) -> bool:
        """Whether a change is theirs. A `command` runs long enough for a person to edit a file."""
        return _changed_in(path, self._before_build + ([] if is_tracked else self._commands))

    def remember(self, path: Path) -> None:
        if self.is_from_script(path):
            self._written[str(path)] = _Written(files.sha256_of(path), self._commit)

    def forget(self) -> None:
        """No later task may take these files for the commit's."""
        self._commit = None
        self._written = {name: _Written(one.sha256, None) for name, one in self._written.items()}

    def save(self) -> None:
        if self._written:
            files.replace_file(self._store, msgspec.json.encode(self._written))

    @contextmanager
    def _timed(self, periods: list[range]) -> Iterator[None]:
        start = files.now(self._folder)
        try:
            yield
        finally:
            periods.append(range(start, files.now(self._folder) + 1))

    @contextmanager
    def _stale_files_hidden(self) -> Iterator[None]:
        away = {path: self._folder / f".stale-{number}" for number, path in enumerate(self._stale)}
        try:
            for path, place in away.items():
                shutil.move(path, place)
            yield
        finally:
            for path, place in away.items():
                if not place.exists():
                    continue
                if path.exists():
                    place.unlink()
                    self._stale.remove(path)
                else:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(place, path)


def _changed_in(path: Path, periods: list[range]) -> bool:
    changed = files.ctime(path) if periods else None
    if changed is None:
        return False
    written = path.lstat().st_mtime_ns  # A hard link that Bazel made since has changed the ctime.
    return any(changed in period or written in period for period in periods)


def _has_hash(path: Path, sha256: str) -> bool:
    return path.is_file() and not path.is_symlink() and files.sha256_of(path) == sha256


def _extends(path: Path, size: int, sha256: str) -> bool:
    if not (size and path.is_file() and path.stat().st_size > size):
        return False
    with path.open("rb") as file:
        return hashlib.sha256(file.read(size)).hexdigest() == sha256
