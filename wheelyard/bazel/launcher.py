"""Choose the bazelisk to run, and the Bazel that it starts."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import files
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.store import Store

_MAJOR_MINOR = re.compile(r"(?:[\w-]+/)?(\d{1,4})\.(\d{1,4})?")


@dataclass(frozen=True)
class Launcher:
    """How to start the requested Bazel."""

    bazelisk: Path
    version: str
    variables: dict[str, str]
    needs: list[Component]
    locked: Component | None = None
    """None if bazelisk downloads Bazel itself."""

    @property
    def major(self) -> int | None:
        found = _MAJOR_MINOR.match(self.version)
        return int(found[1]) if found else None

    def is_before(self, major: int, minor: int = 0) -> bool:
        """A part that is not a number, such as `latest` or the x of `8.x`, counts as the newest."""
        found = _MAJOR_MINOR.match(self.version)
        return found is not None and (int(found[1]), int(found[2] or minor)) < (major, minor)


def choose(workspace: Path, store: Store) -> Launcher:
    version = bazel_version.requested(workspace)
    env = cache_variables()
    needs = []
    if on_path := shutil.which("bazelisk"):
        bazelisk = Path(on_path).absolute()
    else:
        needs.append(store.components.bazelisk)
        bazelisk = store.folder(store.components.bazelisk) / "bazelisk"
    if locked := store.bazels.get(version):
        needs.append(locked)
        version = store.version_of(locked)
        env[bazel_version.VARIABLE] = str(store.folder(locked) / "bazel")
    elif version:
        env[bazel_version.VARIABLE] = version
    return Launcher(bazelisk, version, env, needs, locked)


def cache_variables() -> dict[str, str]:
    """Move Bazel's and bazelisk's caches along with wheelyard's."""
    is_moved = os.environ.get(files.CACHE_VARIABLE)
    return {"XDG_CACHE_HOME": str(files.cache_folder())} if is_moved else {}
