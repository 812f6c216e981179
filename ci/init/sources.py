"""List and read a project's source files."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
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
    """A project's files. Their paths are relative to the Bazel workspace, as in labels."""

    root: Path
    workspace: Path

    @cached_property
    def folder(self) -> PurePosixPath:
        return PurePosixPath(self.root.relative_to(self.workspace))

    @property
    def target_pattern(self) -> str:
        return "//" + "/".join([*self.folder.parts, "..."])

    @cached_property
    def paths(self) -> list[PurePosixPath]:
        """The project's files, except those that git or Bazel ignores and nested workspaces."""
        entries = git.unignored_entries(self.root, self.root)
        found = [PurePosixPath(path.relative_to(self.workspace)) for path in entries]
        lines = (line.strip() for line in self.read(".bazelignore").splitlines())
        ignored = {PurePosixPath(line) for line in lines if line and not line.startswith("#")}
        folders = {path.parent for path in found} - {PurePosixPath()}
        ignored |= {one for one in folders if project.is_workspace(self.workspace / one)}
        return [path for path in found if ignored.isdisjoint(path.parents)]

    @cached_property
    def packages(self) -> list[PurePosixPath]:
        """The top-level Python packages, outside folders such as `tests` and `tools`."""
        inits = (path for path in self.paths if path.name == "__init__.py" and self.may_ship(path))
        packages = {path.parent for path in inits} - {self.folder}
        return sorted(package for package in packages if packages.isdisjoint(package.parents))

    def below(self, folder: PurePosixPath) -> list[PurePosixPath]:
        return [path for path in self.paths if folder in path.parents]

    def may_ship(self, path: PurePosixPath) -> bool:
        if not path.is_relative_to(self.folder):
            return False
        return not any(map(_NOT_SHIPPED.fullmatch, path.relative_to(self.folder).parts[:-1]))

    def read(self, path: PurePosixPath | str) -> str:
        """A file's text, or "" if it is missing or unreadable."""
        try:
            return tables.read_text(self.workspace / path)
        except ConfigError:
            return ""

    def has_bytes(self, path: PurePosixPath, content: bytes) -> bool:
        return (file := self.workspace / path).is_file() and file.read_bytes() == content

    def config_path(self, path: PurePosixPath | str) -> str:
        """The path relative to pyproject.toml's folder, as the config writes it."""
        return Path(os.path.relpath(self.workspace / path, self.root)).as_posix()

    def imports(
        self, path: PurePosixPath, package: tuple[str, ...] = ()
    ) -> Iterator[tuple[str, ...]]:
        """The dotted names that a module of `package` imports, split at the dots."""
        for node in ast.walk(parse_python(self.read(path))):
            if isinstance(node, ast.Import):
                yield from (tuple(one.name.split(".")) for one in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = package[: len(package) + 1 - node.level] if node.level else ()
                module = (*start, *filter(None, (node.module or "").split(".")))
                yield from ((*module, one.name) for one in node.names)


def is_test_file(path: PurePosixPath) -> bool:
    return path.match("test_*.py") or path.match("*_test.py")


def parse_python(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])
