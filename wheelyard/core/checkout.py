"""Compare the files of a git work tree with a commit, by their bytes.

`git status` only suggests where to look. Index flags, filters and settings can all hide a change.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from enum import Enum
from pathlib import Path
from typing import IO, NamedTuple

from wheelyard.core import files, git

_EXECUTABLE, _LINK, _SUBMODULE = "100755", "120000", "160000"
_LFS_POINTER = re.compile(
    rb"version https://\S+/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)
_MAX_POINTER_BYTES = 1024
# Only what the commit's .gitattributes ask for.
_PLAIN_CHECKOUT = ("-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "core.attributesFile=")


class Difference(Enum):
    """How a path differs from the commit. The values are for messages."""

    UNTRACKED = "is not committed. Commit it, or remove it"
    EDITED = "differs from the commit. Commit the change, or undo it"
    DELETED = "is deleted. Commit that, or restore it"
    ABSENT = (
        "is not checked out. Run `git submodule update --init --recursive`, "
        "or `git sparse-checkout disable`"
    )
    MOVED = "is not at the submodule's recorded commit. Commit that, or run `git submodule update`"
    MODE = "differs from the commit in its executable bit. Commit that, or undo it with chmod"
    LINE_ENDINGS = (
        "has other line endings than in the commit. Turn core.autocrlf off, or set its `eol` in "
        ".gitattributes. Then delete the file, and `git restore` it"
    )
    FILTERED = "is changed by a git filter, so no commit has its bytes. Remove the filter"
    LFS_POINTER = "is a Git LFS pointer, not the data. Run `git lfs pull`"


class _Blob(NamedTuple):
    mode: str
    id: str
    repository: Path
    commit: str


class Checkout:
    """A work tree and its submodules. Paths are absolute, and lead through no symlink."""

    def __init__(self, folder: Path, commit: str) -> None:
        self.commit = commit
        self.top = Path(git.output(folder, "rev-parse", "--show-toplevel")).resolve()
        self._blobs: dict[str, _Blob] = {}
        self._repositories: list[Path] = []
        self._moved: list[Path] = []
        self.absent: set[Path] = set()
        """The submodules that are not checked out, and what `changes` finds left out as sparse."""
        self._read_tree(self.top, commit)

    @classmethod
    def at_head(cls, folder: Path) -> "Checkout | None":
        if not git.has_commit(folder):
            return None
        return cls(folder, git.output(folder, "rev-parse", "--verify", "HEAD"))

    def has(self, path: Path) -> bool:
        return str(path) in self._blobs

    def files_below(self, folder: Path) -> list[Path]:
        start = os.path.join(folder, "")  # noqa: PTH118
        return [Path(name) for name in self._blobs if name.startswith(start)]

    def blob_ids(self) -> set[str]:
        return {blob.id for blob in self._blobs.values()}

    def blob_id(self, content: IO[bytes], size: int) -> str:
        digest = hashlib.new("sha1" if len(self.commit) == 40 else "sha256", b"blob %d\0" % size)
        while chunk := content.read(2**20):
            digest.update(chunk)
        return digest.hexdigest()

    def read(self, path: Path) -> bytes:
        blob = self._blobs[str(path)]
        return git.output_bytes(blob.repository, "cat-file", "blob", blob.id)

    def changes(self, folder: Path, excluding: Sequence[Path] = ()) -> dict[Path, Difference]:
        """The edited, deleted and untracked files below `folder`."""
        found = {path: Difference.MOVED for path in self._moved if folder in path.parents}
        for path, is_skipped in self._suspects(folder):
            if any(map(path.is_relative_to, excluding)):
                continue
            if is_skipped and not os.path.lexists(path):
                self.absent.add(path)
            elif (difference := self.compare(path)) not in (None, Difference.LFS_POINTER):
                found[path] = difference or Difference.EDITED
        return dict(sorted(found.items()))

    def others(self, folder: Path) -> list[Path]:
        """The files below `folder` that git does not track, ignored or not."""
        found = []
        for start in self._starts(folder):
            found += [start / name for name in git.fields(start, "ls-files", "-z", "--others")]
        return found

    def compare(self, path: Path) -> Difference | None:
        blob = self._blobs.get(str(path))
        if not os.path.lexists(path):
            return Difference.DELETED if blob else None
        if blob is None:
            return Difference.UNTRACKED
        status = path.lstat()
        if blob.mode == _LINK and stat.S_ISLNK(status.st_mode):
            is_same = os.fsencode(os.readlink(path)) == self.read(path)  # noqa: PTH115
            return None if is_same else Difference.EDITED
        if blob.mode == _LINK or not stat.S_ISREG(status.st_mode):
            return Difference.EDITED
        with path.open("rb") as file:
            is_pointer = _LFS_POINTER.fullmatch(file.read(_MAX_POINTER_BYTES))
            file.seek(0)
            is_same = self.blob_id(file, status.st_size) == blob.id
        if is_pointer:
            return Difference.LFS_POINTER
        if not is_same and (difference := self._compare_converted(path, blob)):
            return difference
        is_executable = bool(status.st_mode & stat.S_IXUSR)
        return None if is_executable == (blob.mode == _EXECUTABLE) else Difference.MODE

    def _compare_converted(self, path: Path, blob: _Blob) -> Difference | None:
        """Git LFS and .gitattributes make a file from its blob in a way that the commit fixes."""
        name = str(path.relative_to(blob.repository))
        if int(git.output(blob.repository, "cat-file", "-s", blob.id)) <= _MAX_POINTER_BYTES and (
            pointer := _LFS_POINTER.fullmatch(self.read(path))
        ):
            return None if files.sha256_of(path) == pointer[1].decode() else Difference.EDITED
        driver = git.fields(blob.repository, "check-attr", "-z", "filter", "--", name)[2]
        if git.query(blob.repository, "config", "--get-regexp", rf"^filter\.{re.escape(driver)}\."):
            is_edited = git.output(blob.repository, "hash-object", "--", name) != blob.id
            return Difference.EDITED if is_edited else Difference.FILTERED
        convert = (*_PLAIN_CHECKOUT, "cat-file", "--filters", f"{blob.commit}:{name}")
        expected, found = git.output_bytes(blob.repository, *convert), path.read_bytes()
        if expected == found:
            return None
        is_same_text = expected.replace(b"\r\n", b"\n") == found.replace(b"\r\n", b"\n")
        return Difference.LINE_ENDINGS if is_same_text else Difference.EDITED

    def _read_tree(self, repository: Path, commit: str) -> None:
        self._repositories.append(repository)
        for line in git.fields(repository, "ls-tree", "-r", "-z", "--full-tree", commit):
            head, _, name = line.partition("\t")
            mode, _, object_id = head.split()
            if mode != _SUBMODULE:
                self._blobs[f"{repository}/{name}"] = _Blob(mode, object_id, repository, commit)
            elif not ((inner := repository / name) / ".git").exists():
                self.absent.add(inner)
            else:
                checked_out = git.output(inner, "rev-parse", "--verify", "HEAD")
                if checked_out != object_id:
                    self._moved.append(inner)
                self._read_tree(inner, checked_out)

    def _starts(self, folder: Path) -> list[Path]:
        return [folder, *(one for one in self._repositories if folder in one.parents)]

    def _suspects(self, folder: Path) -> Iterator[tuple[Path, bool]]:
        """Each path that git reports or was told not to look at, and whether it is the latter."""
        options = ("--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=all")
        for start in self._starts(folder):
            top = max((one for one in self._repositories if start.is_relative_to(one)), key=str)
            for line in git.fields(start, "status", *options, "--no-renames", "--", "."):
                yield top / line[3:], False
            for line in git.fields(start, "ls-files", "-v", "-z"):
                path = start / line[2:] if line[0] != "H" else None
                if path and path not in self._repositories:
                    yield path, line[0] in "Ss"
