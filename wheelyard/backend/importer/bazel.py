"""Run Bazel for an editable install, and read the manifest that editable.bzl writes."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .names import PACKAGE, REBUILDING
from .recipe import Recipe

_QUIET = ("--noshow_progress", "--ui_event_filters=-info,-debug", "--color=no", "--curses=no")
_MANIFEST = "wheelyard_manifest.tsv"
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
    packages: set[str] = field(default_factory=set)
    roots: set[str] = field(default_factory=set)
    """The workspace and its local repositories."""
    output_base: Path | None = None


def run_before_build(recipe: Recipe) -> None:
    if script := recipe["before_build"]:
        _run(script["command"], script["folder"], script["env"], recipe["name"])


def build(recipe: Recipe) -> Manifest:
    if sys.stderr and sys.stderr.isatty():
        print(f"Rebuilding {recipe['name']}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        events = Path(scratch, "events.json")
        words = [f"--build_event_json_file={events}", "--nobuild_event_json_file_path_conversion"]
        command = [*recipe["command"], *_QUIET, *words, "--", f"//{PACKAGE}:manifest"]
        _run(command, recipe["workspace"], recipe["env"], recipe["name"])
        return _read(_find_manifest(events, recipe), recipe)


def _run(command: list[str], folder: str, env: dict[str, str], name: str) -> None:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | env | {REBUILDING: "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        problem = f"cannot start the rebuild of {name}: {error}. Install {name} again."
        raise ImportError(problem, name=name) from None
    if done.returncode != 0:
        lines = done.stderr.decode(errors="replace").splitlines()
        shown = (_FAILED_COMMAND.sub(r" in \1", one) for one in lines if not _NOISE.match(one))
        raise ImportError("\n".join([f"cannot rebuild {name}:", *shown]), name=name)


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
        return None if f"{top}/".startswith(fetched) else "/".join([top, *parts[3:]])

    manifest = Manifest(roots={workspace}, output_base=output_base)
    for repository in (one for one in output_base.glob("external/*") if one.is_dir()):
        manifest.roots.update(filter(None, [editable_path(f"external/{repository.name}")]))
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
            manifest.packages.update(filter(None, [editable_path(name or ".")]))
    return manifest
