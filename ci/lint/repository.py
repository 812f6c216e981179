"""Ask git about the linted repository: its commits, and its Python files and their changes."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from wheelyard.ci.lint.protocol import PYTHON_SUFFIXES
from wheelyard.core import git, process
from wheelyard.core.errors import UsageError


@dataclass(frozen=True)
class Repository:
    """A git working tree. Paths in git's arguments and output are relative to `root`."""

    root: Path

    @classmethod
    def containing(cls, folder: Path) -> Self:
        command = ["git", "rev-parse", "--show-toplevel"]
        top = process.output_of(command, UsageError, "lint needs a git repository", cwd=folder)
        return cls(Path(os.fsdecode(top).removesuffix("\n")).resolve())

    def find_commit(self, name: str) -> str | None:
        return self.query("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def query(self, *args: str) -> str | None:
        return git.query(self.root, *args)

    def run(self, *args: str, paths: Iterable[str] = (), index: Path | None = None) -> list[str]:
        """Run git with `paths` on its stdin, and split its `-z` output. A failure raises."""
        output = process.output_of(
            ["git", "--no-optional-locks", "--literal-pathspecs", *args],
            UsageError,
            f"git {args[0]} failed",
            cwd=self.root,
            env={**os.environ, "GIT_INDEX_FILE": str(index)} if index else os.environ,
            stdin=b"".join(os.fsencode(path) + b"\0" for path in paths),
        )
        return os.fsdecode(output).split("\0")[:-1]

    @contextmanager
    def temporary_index(self, commit: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            self.run("read-tree", commit, index=Path(folder, "index"))
            yield Path(folder, "index")

    def tracked_files(self) -> set[str]:
        return _only_python(self.run("ls-files", "-z"))

    def changed_files(self, base: str | None) -> set[str]:
        """Committed, staged, unstaged and untracked changes, with deleted files and old names."""
        if base:
            changed = self.run("diff-tree", "-r", "-z", "--name-only", base, "HEAD")
        else:
            changed = self.run("ls-files", "-z")

        @cache
        def in_venv(folder: Path) -> bool:
            """Before Python 3.13, git does not ignore a virtual environment by default."""
            is_venv = (self.root / folder / "pyvenv.cfg").is_file()
            return bool(folder.name) and (is_venv or in_venv(folder.parent))

        status = self.run("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        for entry in _only_python(status):
            if not (entry.startswith("??") and in_venv(Path(entry[3:]).parent)):
                changed.append(entry[3:])
        return _only_python(changed)

    def find_renames(self, base: str, files: Collection[str]) -> dict[str, str]:
        """Map each renamed one of `files` to its name at the base, even if it is not staged."""
        with self.temporary_index(base) as index:
            add = "add", "--force", "--sparse", "--intent-to-add", "--pathspec-from-file=-"
            self.run(*add, "--pathspec-file-nul", paths=files, index=index)
            diff = "diff-index", "-z", "--name-status", "--find-renames", "--diff-filter=R", base
            renames = self.run(*diff, index=index)
        return dict(zip(renames[2::3], renames[1::3], strict=True))


def _only_python(names: Iterable[str]) -> set[str]:
    return {name for name in names if name.endswith(PYTHON_SUFFIXES)}
