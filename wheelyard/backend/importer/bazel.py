"""Run Bazel for an editable install, and read the manifest that editable.bzl writes."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .recipe import PACKAGE, Recipe

_QUIET = ("--noshow_progress", "--ui_event_filters=-info,-debug", "--color=no", "--curses=no")
_MANIFEST = "wheelyard_manifest.tsv"
_BUILD_FILES = ("BUILD", "BUILD.bazel")
_WORKSPACE_FILES = (".bazelrc", "MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "WORKSPACE.bzlmod")
_OWN_STARLARK = re.compile(r"""["'](?:@{0,2}//([^:"'\n]*))?:?([^:@"'\n]+\.(?:bzl|bazel))["']""")
_FAILED_COMMAND = re.compile(
    r": \S+ failed: error executing .*?\(from (?:\S+ rule )?target (\S+)\).*"
)
_NOISE = re.compile(
    r"\s*$|Use --|Target \S+ failed|ERROR: Build did NOT|FAILED:|WARNING: |Starting "
)


@dataclass
class Manifest:
    """What a build made, and what it was made from."""

    outputs: list[tuple[int, str, Path]] = field(default_factory=list)
    """Each output's target, its name relative to that target's package, and its file."""
    libraries: list[Path] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    build_files: set[str] = field(default_factory=set)


def build(recipe: Recipe) -> Manifest:
    name = recipe["name"]
    if sys.stderr and sys.stderr.isatty():
        print(f"Rebuilding {name}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        events = Path(scratch, "events.json")
        words = [f"--build_event_json_file={events}", "--nobuild_event_json_file_path_conversion"]
        try:
            done = subprocess.run(
                [*recipe["command"], *_QUIET, *words, "--", f"//{PACKAGE}:manifest"],
                cwd=recipe["workspace"],
                env=os.environ | recipe["env"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except OSError as error:
            problem = f"cannot start Bazel to rebuild {name}: {error}. Install {name} again."
            raise ImportError(problem, name=name) from None
        if done.returncode != 0:
            lines = done.stderr.decode(errors="replace").splitlines()
            shown = (_FAILED_COMMAND.sub(r" in \1", one) for one in lines if not _NOISE.match(one))
            raise ImportError("\n".join([f"cannot rebuild {name}:", *shown]), name=name)
        return _read(_find_manifest(events, recipe), recipe)


def _find_manifest(events: Path, recipe: Recipe) -> Path:
    with events.open(encoding="utf-8", errors="replace") as lines:
        sets = (json.loads(line).get("namedSetOfFiles", {}) for line in lines if _MANIFEST in line)
        uris = (file.get("uri", "") for found in sets for file in found.get("files", ()))
        path = unquote(urlsplit(next(uri for uri in uris if uri.endswith(_MANIFEST))).path)
    if recipe["garbles_names"]:
        with suppress(UnicodeError):  # As `launcher.as_utf8` does, which is not installed here.
            path = path.encode("latin-1").decode()
    return Path(path)


def _read(path: Path, recipe: Recipe) -> Manifest:
    """The manifest is in OUTPUT_BASE/execroot/NAME/bazel-out/CONFIGURATION/bin/PACKAGE."""
    execroot, output_base, workspace = path.parents[4], path.parents[6], recipe["workspace"]
    # With --output_base, its parent may be the home folder, and so hold local repositories too.
    bazels_own = (output_base, output_base.with_name("cache"), output_base.with_name("install"))
    fetched = (*(f"{one.resolve()}/" for one in bazels_own), f"{recipe['cache']}/")

    @cache
    def resolve(top: str) -> str:
        return os.path.realpath(output_base / top)

    def editable_path(name: str) -> str | None:
        """A local repository can be edited, unlike one that Bazel fetched."""
        if not name.startswith("external/"):
            return os.path.normpath(f"{workspace}/{name}")
        parts = name.split("/")
        top = resolve("/".join(parts[:3]))
        return None if top.startswith(fetched) else "/".join([top, *parts[3:]])

    manifest, starlark = Manifest(), [f"{workspace}/{name}" for name in _WORKSPACE_FILES]
    for line in os.fsdecode(path.read_bytes()).splitlines():
        kind, name, *rest = line.split("\t")
        if kind == "output":
            file = None if name.startswith("bazel-out/") else editable_path(name)
            root = output_base if name.startswith("external/") else execroot
            manifest.outputs.append((int(rest[0]), rest[1], Path(file or root / name)))
        elif kind == "library":
            manifest.libraries.append(execroot / name)
        elif kind == "source":
            manifest.sources += filter(None, [editable_path(name)])
        else:
            starlark += filter(
                None, (editable_path(f"{name or '.'}/{one}") for one in _BUILD_FILES)
            )
    manifest.build_files = set(_with_loaded_files(starlark, workspace))
    return manifest


def _with_loaded_files(pending: list[str], workspace: str) -> Iterator[str]:
    """Follow load() statements, which an aspect cannot see."""
    seen = set(pending)
    while pending:
        yield (path := pending.pop())
        with suppress(OSError):
            for found in _OWN_STARLARK.finditer(Path(path).read_text("utf-8", errors="replace")):
                folder = Path(path).parent if found[1] is None else Path(workspace, found[1])
                if (loaded := str(folder / found[2])) not in seen:
                    seen.add(loaded)
                    pending.append(loaded)
