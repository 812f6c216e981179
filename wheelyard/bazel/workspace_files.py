"""Find a workspace's dependencies by parsing MODULE.bazel and WORKSPACE, without running Bazel."""

import ast
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import tables
from wheelyard.core.errors import ConfigError

MODULE, MODULE_LOCK = "MODULE.bazel", "MODULE.bazel.lock"
WORKSPACES = ("WORKSPACE.bzlmod", "WORKSPACE.bazel", "WORKSPACE")
BUILD_FILES = ("BUILD.bazel", "BUILD")

_SETTINGS_FILES = (".bazelignore", ".bazelversion", "tools/bazel")
_STARLARK_LABEL = re.compile(r"""["'](?:@{0,2}([\w.+~-]*)//)?([^"'\n]+\.(?:bzl|bazel|scl))["']""")
_LOCAL_LABEL = re.compile(r"(?:@{0,2}//([^:]*))?:?([^@].*)")


class NeedsBazelError(Exception):
    """The answer cannot be read from the files: only Bazel can evaluate them."""


@dataclass(frozen=True)
class Modules:
    """The dependencies of a workspace and of its `local_path_override` modules."""

    from_registry: set[str]
    from_folders: set[str]


@dataclass(frozen=True)
class StarlarkFiles:
    """The files of the workspace, and the paths in other repositories by their apparent names."""

    local: set[Path]
    external: dict[str, set[str]]


def settings_files(workspace: Path) -> list[Path]:
    """The files that Bazel or bazelisk reads, apart from bazelrc and Starlark files."""
    return [workspace / name for name in _SETTINGS_FILES if (workspace / name).is_file()]


def starlark_files(workspace: Path, build_files: Iterable[Path]) -> StarlarkFiles:
    """The workspace's definition and these BUILD files, with all that they load or include."""
    tops = (workspace / name for name in (MODULE, "REPO.bazel", *WORKSPACES))
    pending = [path for path in (*tops, *build_files) if path.is_file()]
    found, own_names = StarlarkFiles(set(pending), {}), {"", *_own_names(workspace)}
    while pending:
        path = pending.pop()
        text = re.sub(r"(?m)^\s*#.*", "", os.fsdecode(path.read_bytes()))
        for match in _STARLARK_LABEL.finditer(text):
            repository, name = match[1], match[2].lstrip(":").replace(":", "/")
            if repository and repository not in own_names:
                found.external.setdefault(repository, set()).add(name)
                continue
            loaded = (_package_of(path, workspace) if repository is None else workspace) / name
            if loaded not in found.local and os.path.isfile(loaded):  # noqa: PTH113
                found.local.add(loaded)
                pending.append(loaded)
    return found


def _own_names(workspace: Path) -> Iterator[str]:
    for name in (MODULE, *WORKSPACES):
        for rule, given in literal_calls(workspace / name):
            if rule in ("module", "workspace"):
                yield str(given.get("repo_name") or given.get("name", ""))


def _package_of(path: Path, workspace: Path) -> Path:
    inside = (folder for folder in path.parents if workspace in folder.parents)
    packages = (one for one in inside if any((one / name).is_file() for name in BUILD_FILES))
    return next(packages, workspace)


def declarations(path: Path, rules: Collection[str]) -> Iterator[tuple[str, set[str | None], str]]:
    """Yield each call of these rules: the rule, its keywords (None for `**`), and its name."""
    if not any(rule.encode() in path.read_bytes() for rule in rules):
        return
    with suppress(NeedsBazelError):
        for rule, call in _calls(path):
            if rule == "maybe" and call.args:
                rule = ast.unparse(call.args[0])
            for keyword in call.keywords if rule in rules else ():
                if keyword.arg in ("name", "module_name") and isinstance(
                    keyword.value, ast.Constant
                ):
                    yield rule, {one.arg for one in call.keywords}, str(keyword.value.value)


def modules(workspace: Path) -> Modules:
    folders, needed = {}, set()
    for name, call in _calls(workspace / MODULE):
        if name == "local_path_override":
            folders[_argument(call, "module_name")] = workspace / _argument(call, "path")
        elif name == "include" or (name.isidentifier() and name.endswith("_override")):
            raise NeedsBazelError
    for folder in (workspace, *folders.values()):
        for name, call in _calls(folder / MODULE):
            is_dev = any(keyword.arg == "dev_dependency" for keyword in call.keywords)
            # With `repo_name = None` it only sets a version, in case another module needs it.
            is_needed = "repo_name=None" not in map(ast.unparse, call.keywords)
            if name == "bazel_dep" and is_needed and (folder == workspace or not is_dev):
                needed.add(_argument(call, "name"))
    return Modules(needed - folders.keys(), set(folders))


def apparent_names(workspace: Path) -> dict[str, str]:
    """Map each module in MODULE.bazel, the root included, to its apparent repository name."""
    names = {}
    for rule, arguments in literal_calls(workspace / MODULE):
        name = arguments.get("name")
        if rule in ("module", "bazel_dep") and (apparent := arguments.get("repo_name", name)):
            names[str(name)] = str(apparent)
    return names


def literal_calls(path: Path) -> Iterator[tuple[str, dict[str, object]]]:
    """Yield each call's name, such as `python.toolchain`, and its literal keyword arguments."""
    with suppress(NeedsBazelError):
        for name, call in _calls(path):
            arguments = {}
            for keyword in call.keywords:
                with suppress(ValueError, TypeError):
                    arguments[str(keyword.arg)] = ast.literal_eval(keyword.value)
            yield name, arguments


def has_workspace_file(workspace: Path) -> bool:
    return any((workspace / name).is_file() for name in WORKSPACES)


def overridden(workspace: Path) -> set[str]:
    """The modules and repositories that the workspace's .bazelrc overrides."""
    bazelrc = workspace / ".bazelrc"
    text = bazelrc.read_text(encoding="utf-8", errors="replace") if bazelrc.is_file() else ""
    return set(re.findall(r"(?m)^[^#\n]*--override_(?:module|repository)\W+([\w.-]+)=", text))


def strings_in_workspace(workspace: Path) -> set[str]:
    """Collect the strings of WORKSPACE and the files that it loads. Any may name a repository."""
    pending = [workspace / name for name in WORKSPACES if (workspace / name).is_file()]
    seen, strings = set(pending), set()
    while pending:
        path = pending.pop()
        for node in ast.walk(_parse(path)):
            match node:
                case ast.Constant(value=str() as string):
                    strings.add(string)
                case ast.Call(
                    func=ast.Name(id="load"), args=[ast.Constant(value=str() as label), *_]
                ):
                    loaded = _local_file(label, path.parent, workspace)
                    if loaded and loaded not in seen:
                        seen.add(loaded)
                        pending.append(loaded)
    return strings


def _local_file(label: str, package: Path, workspace: Path) -> Path | None:
    if label.startswith("@bazel_tools//"):
        return None
    if (parts := _LOCAL_LABEL.fullmatch(label)) is None:
        raise NeedsBazelError  # Another repository's macros may define anything.
    return (package if parts[1] is None else workspace / parts[1]) / parts[2]


def _calls(path: Path) -> Iterator[tuple[str, ast.Call]]:
    for node in ast.walk(_parse(path)):
        if isinstance(node, ast.Call):
            yield ast.unparse(node.func), node


def _argument(call: ast.Call, keyword: str) -> str:
    for argument in call.keywords:
        if argument.arg == keyword and isinstance(argument.value, ast.Constant):
            return str(argument.value.value)
    raise NeedsBazelError


def _parse(path: Path) -> ast.Module:
    """Starlark's grammar is a subset of Python's."""
    try:
        return ast.parse(tables.read_text(path))
    except (ConfigError, SyntaxError, ValueError, RecursionError) as error:
        raise NeedsBazelError from error
