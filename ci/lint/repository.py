"""Run git in the linted repository."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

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
