"""Ask a project's own build backend what its wheel holds. It runs in a copy of the workspace."""

import json
import operator
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from packaging.metadata import RawMetadata, parse_email

from wheelyard.ci.init.settings import ProjectFiles, as_list
from wheelyard.ci.init.sources import Sources
from wheelyard.core import console, git, process
from wheelyard.core.errors import BuildError
from wheelyard.toolchains.sources import pypi

_COMPILING_BACKENDS = ("maturin", "mesonpy", "py_build_cmake", "scikit_build_core", "sipbuild")
_FAILURE = "it failed"


@dataclass(frozen=True)
class OwnBuild:
    """The wheel that the backend makes, without what it would compile."""

    compiles: bool = False
    metadata: RawMetadata = field(default_factory=RawMetadata)
    entry_points: str = ""
    members: dict[PurePosixPath, PurePosixPath | None] = field(default_factory=dict)
    """The source of each file to install, or None if the backend wrote it."""
    licenses: Sequence[PurePosixPath] = ()
    extensions: Sequence[str] = ()
    failure: str = ""


def ask(settings: ProjectFiles) -> OwnBuild | None:
    """None if the project has no backend of its own."""
    if not (backend := settings.own_backend):
        return None
    if backend.partition(".")[0] in _COMPILING_BACKENDS:
        return OwnBuild(compiles=True)
    with (
        console.step("Ask the project's build backend") as step,
        tempfile.TemporaryDirectory(prefix="wheelyard-init-") as scratch,
    ):
        try:
            found = _run(settings, backend, Path(scratch))
        except BuildError as error:
            step.failed = True
            return OwnBuild(failure=" ".join(str(error).splitlines()[-1].split()))
        with zipfile.ZipFile(Path(scratch, found["wheel"])) as wheel:
            return _read(wheel, found, settings.sources)


def _run(settings: ProjectFiles, backend: str, scratch: Path) -> dict[str, Any]:
    root, packages = _copy(settings.sources, scratch / "copy"), scratch / "packages"
    (programs := scratch / "bin").mkdir()
    for name in ("bazel", "bazelisk"):  # A setup.py that runs Bazel must not start a build here.
        (programs / name).symlink_to(shutil.which("false") or "")
    env = os.environ | {"PATH": os.pathsep.join([str(programs), *os.get_exec_path()])}
    backend_path = as_list(settings.table("build-system").get("backend-path", ()))
    wanted, found = settings.build_requirements, {}
    for hook in ("get_requires_for_build_wheel", "build_wheel"):
        if wanted:
            options = ["install", f"--python={sys.executable}", f"--target={packages}", "-r"]
            pypi.uv_pip(options, wanted, BuildError, _FAILURE)
        command = [sys.executable, "-IS", "-Xutf8", str(Path(__file__).with_name("probe.py"))]
        command += [str(packages), str(scratch), backend, hook, *backend_path]
        process.output_of(command, BuildError, _FAILURE, cwd=root, env=env)
        found = json.loads((scratch / "found.json").read_bytes())
        wanted = found.get("requires", [])
    return found


def _copy(sources: Sources, folder: Path) -> Path:
    """With git's history, as a backend may take the version from it. Return its root."""
    top = Path(git.query(sources.root, "rev-parse", "--show-toplevel") or sources.workspace)
    if (
        git.query(top, "clone", "--quiet", "--shared", "--no-checkout", ".", str(folder))
        is not None
    ):
        git.query(folder, "read-tree", "HEAD")
    for path in git.unignored_files(top, top):
        if os.path.lexists(path):
            (copy := folder / path.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy, follow_symlinks=False)
    return folder / sources.root.relative_to(top)


def _read(wheel: zipfile.ZipFile, found: dict[str, Any], sources: Sources) -> OwnBuild:
    by_name: dict[str, list[PurePosixPath]] = {}
    for path in sources.paths:
        by_name.setdefault(path.name, []).append(path)
    info, candidates, licenses = {}, {}, []
    for place in (PurePosixPath(name) for name in wheel.namelist() if not name.endswith("/")):
        content = wheel.read(str(place))
        same = [one for one in by_name.get(place.name, ()) if sources.has_bytes(one, content)]
        if not place.parts[0].endswith(".dist-info"):
            candidates[place] = same
        elif same:
            licenses.append(min(same, key=lambda one: len(one.parts)))
        else:
            info[place.name] = content
    return OwnBuild(
        found["compiles"],
        parse_email(info["METADATA"])[0],
        info.get("entry_points.txt", b"").decode(),
        _origins(candidates),
        licenses,
        found["extensions"],
    )


def _origins(
    candidates: dict[PurePosixPath, list[PurePosixPath]],
) -> dict[PurePosixPath, PurePosixPath | None]:
    """Among equal files, such as empty ones, take that whose neighbours are packed beside it."""
    sure = {(place.parent, same[0].parent) for place, same in candidates.items() if len(same) == 1}

    def rank(place: PurePosixPath, source: PurePosixPath) -> tuple[bool, int, int]:
        shared = sum(map(operator.eq, place.parts[::-1], source.parts[::-1]))
        return (place.parent, source.parent) not in sure, -shared, len(source.parts)

    return {
        place: min(same, key=partial(rank, place), default=None)
        for place, same in candidates.items()
    }
