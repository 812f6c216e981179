"""What a workspace's own files say that it takes from outside. They are read, never run."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import tables
from wheelyard.core.errors import ConfigError

MODULE = "MODULE.bazel"
WORKSPACES = ("WORKSPACE.bzlmod", "WORKSPACE.bazel", "WORKSPACE")

_OWN_LABEL = re.compile(r"(?:@{0,2}//([^:]*))?:?([^@].*)")


class UnknownError(Exception):
    """Only Bazel can tell."""


@dataclass(frozen=True)
class Modules:
    """The modules that a workspace, and those in its folders, depend on."""

    from_registry: set[str]
    from_folders: set[str]


def modules(workspace: Path) -> Modules:
    folders, needed = {}, set()
    for name, call in calls(workspace / MODULE):
        if name == "local_path_override":
            folders[_text(call, "module_name")] = workspace / _text(call, "path")
        elif name == "include" or name.endswith("_override"):
            raise UnknownError
    for folder in (workspace, *folders.values()):
        for name, call in calls(folder / MODULE):
            is_dev = any(keyword.arg == "dev_dependency" for keyword in call.keywords)
            # With `repo_name = None` it only sets a version, in case another module needs it.
            is_needed = "repo_name=None" not in map(ast.unparse, call.keywords)
            if name == "bazel_dep" and is_needed and (folder == workspace or not is_dev):
                needed.add(_text(call, "name"))
    return Modules(needed - folders.keys(), set(folders))


def apparent_names(workspace: Path) -> dict[str, str]:
    """By module, what the workspace's MODULE.bazel calls it. Its own module is among them."""
    names = {}
    for rule, given in literal_calls(workspace / MODULE):
        name = given.get("name")
        if rule in ("module", "bazel_dep") and (apparent := given.get("repo_name", name)):
            names[str(name)] = str(apparent)
    return names


def literal_calls(path: Path) -> Iterator[tuple[str, dict[str, object]]]:
    """Each call, such as `python.toolchain`, with its keyword arguments that are literals."""
    with suppress(UnknownError):
        for call in (node for node in ast.walk(_parse(path)) if isinstance(node, ast.Call)):
            given = {}
            for keyword in call.keywords:
                with suppress(ValueError, TypeError):
                    given[str(keyword.arg)] = ast.literal_eval(keyword.value)
            yield ast.unparse(call.func), given


def has_workspace_file(workspace: Path) -> bool:
    return any((workspace / name).is_file() for name in WORKSPACES)


def overridden(workspace: Path) -> set[str]:
    """The modules and repositories that the workspace's .bazelrc takes from a folder."""
    bazelrc = workspace / ".bazelrc"
    text = bazelrc.read_text(encoding="utf-8", errors="replace") if bazelrc.is_file() else ""
    return set(re.findall(r"(?m)^[^#\n]*--override_(?:module|repository)\W+([\w.-]+)=", text))


def words_in_workspace(workspace: Path) -> set[str]:
    """Each string of the WORKSPACE files and of what they load: any may name a repository."""
    pending = [workspace / name for name in WORKSPACES if (workspace / name).is_file()]
    seen, words = set(pending), set()
    while pending:
        path = pending.pop()
        for node in ast.walk(_parse(path)):
            match node:
                case ast.Constant(value=str() as word):
                    words.add(word)
                case ast.Call(
                    func=ast.Name(id="load"), args=[ast.Constant(value=str() as label), *_]
                ):
                    loaded = set(_own_file(label, path.parent, workspace)) - seen
                    seen |= loaded
                    pending += loaded
    return words


def _own_file(label: str, package: Path, workspace: Path) -> Iterator[Path]:
    if not label.startswith("@bazel_tools//"):
        if (parts := _OWN_LABEL.fullmatch(label)) is None:
            raise UnknownError  # Another repository's macros may define anything.
        yield (package if parts[1] is None else workspace / parts[1]) / parts[2]


def calls(path: Path) -> Iterator[tuple[str, ast.Call]]:
    for node in ast.walk(_parse(path)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield node.func.id, node


def _text(call: ast.Call, keyword: str) -> str:
    for given in call.keywords:
        if given.arg == keyword and isinstance(given.value, ast.Constant):
            return str(given.value.value)
    raise UnknownError


def _parse(path: Path) -> ast.Module:
    """Starlark's grammar is a subset of Python's."""
    try:
        return ast.parse(tables.read_text(path))
    except (ConfigError, SyntaxError, ValueError, RecursionError) as error:
        raise UnknownError from error
