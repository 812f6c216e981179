"""List what may decide a build's result, beyond the sources that Bazel's aspect can see."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .bazel import Manifest
from .recipe import Recipe
from .watch import is_litter

_BUILD_FILES = ("BUILD", "BUILD.bazel")
_TOP_FILES = (".bazelignore", "MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel")
_STARLARK = re.compile(r"(BUILD|WORKSPACE)(\..*)?|.*\.(bzl|bazel|scl|BUILD)")
_STRING = re.compile(r"""["'](?:@{0,2}[\w.+~-]*//)?([^"'\n*]{1,300})["']""")
_IN_MARKER = re.compile(r"(?m)^(?:FILE|DIRENTS|DIRTREE):(\S+)")


def find(recipe: Recipe, manifest: Manifest) -> tuple[set[str], dict[str, bool]]:
    """Return the arguments of `watch.describe`.

    Any Starlark file of a local repository may matter, as for a config_setting or a toolchain. So
    may each file that a repository rule or a module extension names.
    """
    files, has_glob = {*manifest.sources, *recipe["bazelrcs"]}, set()
    listed = {root: dict(_walk(root)) for root in manifest.roots} if recipe["command"] else {}
    for root, folders in listed.items():
        files.update(f"{root}/{name}" for name in _TOP_FILES)
        for folder, names in folders.items():
            if recipe["before_build"]:  # It may read anything.
                files.update(f"{folder}/{name}" for name in names)
            for name in filter(_STARLARK.fullmatch, names):
                files.add(path := f"{folder}/{name}")
                text = _read(path)
                if re.search(r"\b(glob|subpackages)\(", text):
                    has_glob.add(folder if name in _BUILD_FILES else "")
                if name not in _BUILD_FILES:
                    files.update(_named_in(text, root, folder))
    files.update(f"{package}/{name}" for package in manifest.packages for name in _BUILD_FILES)
    # A macro's glob may run in any package.
    everywhere = "" in has_glob or bool(recipe["before_build"])
    globbing = manifest.packages if everywhere else manifest.packages & has_glob
    watched = {one for folders in listed.values() for one in _within(globbing, folders)}
    for path in _read_by_rules(manifest, recipe["workspace"]):
        inner = dict(_walk(path))
        watched.update(inner)
        files.update([f"{one}/{name}" for one, names in inner.items() for name in names] or [path])
    linked = (f"{one}/" for one in recipe["sources"].values() if not recipe["before_build"])
    python = [one for one in manifest.sources if one.endswith((".py", ".pyi"))]
    unused = tuple(one for one in linked if not any(path.startswith(one) for path in python))
    return files, {folder: f"{folder}/".startswith(unused) for folder in watched}


def _walk(root: str) -> Iterator[tuple[str, list[str]]]:
    """Like Bazel, follow links to folders, but not those into its own outputs."""
    seen = set()
    for folder, inner, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or "/execroot/" in f"{real}/" or "pyvenv.cfg" in names:
            inner.clear()
            continue
        seen.add(real)
        inner[:] = [name for name in inner if not is_litter(name)]
        yield folder, [name for name in names if not is_litter(name)]


def _within(packages: set[str], folders: dict[str, list[str]]) -> Iterator[str]:
    """The folders of these packages. `folders` has each one after its parent."""
    inside = set()
    for folder, names in folders.items():
        is_package = any(name in names for name in _BUILD_FILES)
        if folder in packages or (not is_package and folder.rpartition("/")[0] in inside):
            inside.add(folder)
            yield folder


def _named_in(text: str, root: str, folder: str) -> Iterator[str]:
    for name in {one.lstrip(":").replace(":", "/") for one in _STRING.findall(text)}:
        paths = (os.path.normpath(f"{start}/{name}") for start in (root, folder))
        yield from filter(os.path.isfile, paths)


def _read_by_rules(manifest: Manifest, workspace: str) -> Iterator[str]:
    """Bazel notes in a repository's marker each path that its rule has read."""
    for marker in manifest.output_base.glob("external/@*.marker") if manifest.output_base else ():
        for name in _IN_MARKER.findall(_read(str(marker))):
            if label := re.fullmatch(r"@{0,2}//:?(.*)", name := name.replace(r"\s", " ")):
                yield f"{workspace}/{label[1].replace(':', '/')}"
            elif name.startswith(f"{workspace}/"):
                yield name


def _read(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text("utf-8", errors="replace")
    return ""
