"""Run the generators of `stubgen`, and put each `.pyi` file beside its extension."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from wheelyard.core.config import KEY
from wheelyard.core.errors import ConfigError
from wheelyard.release.wheel.pack import Member

_MARKER = "py.typed"


def generate(
    label: str, run: Callable[[], object], members: Sequence[Member], bin_folders: Sequence[Path]
) -> list[Member]:
    """Bazel does not report what `bazel run` writes, so new stubs are found by their mtimes."""
    before = dict(_stubs_in(bin_folders))
    run()
    written = [path for path, changed in _stubs_in(bin_folders) if before.get(path) != changed]
    stubs: dict[PurePosixPath, Path] = {}
    for extension in (PurePosixPath(one.path) for one in members if one.path.endswith(".so")):
        module = extension.name.partition(".")[0]
        # Stubs of submodules are beside the module's own, or in its folder.
        for folder in filter(None, (_folder_of(path, module) for path in written)):
            below = (one for one in written if folder in one.parents and one.name != _MARKER)
            stubs |= {extension.parent / one.relative_to(folder): one for one in below}
    if not stubs:
        problem = f"{label} wrote no stub for an extension of the wheel"
        advice = "It must write MODULE.pyi below bazel-bin. Pack a rule's output with `files`."
        raise ConfigError(f"{KEY}.stubgen", problem, advice)
    packages = {place.parts[0] for place in stubs if len(place.parts) > 1}
    for marker in (one for one in written if one.name == _MARKER):
        stubs |= {PurePosixPath(package, _MARKER): marker for package in packages}
    # The project's own files win.
    taken = {member.path for member in members}
    return [
        Member(str(place), path, label) for place, path in stubs.items() if str(place) not in taken
    ]


def _folder_of(stub: Path, module: str) -> Path | None:
    """If `stub` is the module's top-level stub, the folder that holds the module."""
    if stub.name == f"{module}.pyi":
        return stub.parent
    return stub.parents[1] if stub.parts[-2:] == (module, "__init__.pyi") else None


def _stubs_in(bin_folders: Sequence[Path]) -> Iterator[tuple[Path, int]]:
    """A transition can give the generator another configuration, so all of them are searched."""
    for bazel_out in {folder.parents[1] for folder in bin_folders}:
        for folder, _, names in (
            found for root in bazel_out.glob("*/bin") for found in os.walk(root)
        ):
            for path in (Path(folder, name) for name in names if name.endswith((".pyi", _MARKER))):
                status = path.lstat()
                # Bazel's own outputs are read-only.
                if stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IWUSR:
                    yield path, status.st_mtime_ns
