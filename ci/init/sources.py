"""The files of a project that `init` looks at."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from wheelyard.core import git, project, tables
from wheelyard.core.errors import ConfigError

_NOT_SHIPPED = re.compile(
    r"(?i)\..*|bazel-.*|benchmarks?|build|ci|docs?|examples?|external|scripts|tasks"
    r"|testdata|testing|tests?|third_party|tools|vendor|.*venv"
)


@dataclass(frozen=True)
class Sources:
    """Paths are relative to the workspace, as in labels."""

    root: Path
    workspace: Path

    @cached_property
    def folder(self) -> PurePosixPath:
        """The project's own."""
        return PurePosixPath(self.root.relative_to(self.workspace))

    @cached_property
    def paths(self) -> list[PurePosixPath]:
        """The project's files, less what git or Bazel ignores and what is another workspace's."""
        entries = git.unignored_entries(self.root, self.root)
        found = [PurePosixPath(path.relative_to(self.workspace)) for path in entries]
        lines = (line.strip() for line in text_of(self.workspace / ".bazelignore").splitlines())
        ignored = {PurePosixPath(line) for line in lines if line and not line.startswith("#")}
        folders = {path.parent for path in found} - {PurePosixPath()}
        ignored |= {one for one in folders if project.is_workspace(self.workspace / one)}
        return [path for path in found if ignored.isdisjoint(path.parents)]

    @cached_property
    def packages(self) -> list[PurePosixPath]:
        """The top-level Python packages, outside folders such as `tests` and `tools`."""
        marked = {
            one.parent for one in self.paths if one.name == "__init__.py" and self.may_ship(one)
        }
        marked.discard(self.folder)
        return sorted(one for one in marked if marked.isdisjoint(one.parents))

    def may_ship(self, path: PurePosixPath) -> bool:
        if not path.is_relative_to(self.folder):
            return False
        return not any(map(_NOT_SHIPPED.fullmatch, path.relative_to(self.folder).parts[:-1]))

    def text(self, path: PurePosixPath) -> str:
        return text_of(self.workspace / path)

    def from_root(self, path: PurePosixPath) -> str:
        """As the config names it."""
        return Path(os.path.relpath(self.workspace / path, self.root)).as_posix()

    def imports(
        self, path: PurePosixPath, package: tuple[str, ...] = ()
    ) -> Iterator[tuple[str, ...]]:
        """The dotted names that a module of `package` imports, as their parts."""
        for node in ast.walk(parsed(self.text(path))):
            if isinstance(node, ast.Import):
                yield from (tuple(one.name.split(".")) for one in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = package[: len(package) + 1 - node.level] if node.level else ()
                module = (*start, *filter(None, (node.module or "").split(".")))
                yield from ((*module, one.name) for one in node.names)


def is_test(path: PurePosixPath) -> bool:
    return path.match("test_*.py") or path.match("*_test.py")


def text_of(path: Path) -> str:
    """A file that cannot be read shows nothing."""
    try:
        return tables.read_text(path)
    except ConfigError:
        return ""


def parsed(text: str) -> ast.Module:
    with (
        suppress(SyntaxError, ValueError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(text)
    return ast.Module([], [])
