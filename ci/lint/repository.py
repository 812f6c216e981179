"""The git repository that is linted."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelyard.core import git, process
from wheelyard.core.errors import UsageError


@dataclass(frozen=True)
class Repository:
    """Paths that git gives and takes are relative to `root`."""

    root: Path

    @classmethod
    def around(cls, folder: Path) -> Self:
        command = ["git", "rev-parse", "--show-toplevel"]
        top = process.output_of(command, UsageError, "lint needs a git repository", cwd=folder)
        return cls(Path(os.fsdecode(top).removesuffix("\n")).resolve())

    def commit(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def ask(self, *arguments: str) -> str | None:
        return git.query(self.root, *arguments)

    def fields(
        self, *arguments: str, paths: Iterable[str] = (), index: Path | None = None
    ) -> list[str]:
        """The output of a command with `-z`. It reads `paths`, and uses another `index`."""
        other: Mapping[str, str] = {"GIT_INDEX_FILE": str(index)} if index else {}
        output = process.output_of(
            ["git", "--no-optional-locks", "--literal-pathspecs", *arguments],
            UsageError,
            f"git {arguments[0]} failed",
            cwd=self.root,
            env={**os.environ, **other},
            stdin=b"".join(os.fsencode(path) + b"\0" for path in paths),
        )
        return os.fsdecode(output).split("\0")[:-1]
