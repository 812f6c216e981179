"""Choose the bazelisk to run, and the Bazel that it starts."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.errors import ToolchainError
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.locked_tools import LockedTools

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

    @property
    def garbles_names(self) -> bool:
        """Whether it needs `as_utf8`. The fixes came in steps; 8.7 is tested without it."""
        return self.is_before(8, 7)

    def decode(self, name: str) -> str:
        """For a label or a path in Bazel's output."""
        return as_utf8(name) if self.garbles_names else name


def as_utf8(text: str) -> str:
    """Undo Bazel's one character for each byte. Within one version, some fields are right."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text


def choose(workspace: Path, tools: LockedTools) -> Launcher:
    version = bazel_version.requested(workspace)
    require_supported(version)
    env = cache_variables()
    needs = []
    if on_path := shutil.which("bazelisk"):
        bazelisk = Path(on_path).absolute()
    else:
        needs.append(tools.components.bazelisk)
        bazelisk = tools.folder(tools.components.bazelisk) / "bazelisk"
    if locked := tools.bazels.get(version):
        needs.append(locked)
        version = tools.version_of(locked)
        env[bazel_version.VARIABLE] = str(tools.folder(locked) / "bazel")
    elif version:
        env[bazel_version.VARIABLE] = version
    return Launcher(bazelisk, version, env, needs, locked)


def require_supported(version: str) -> None:
    if (found := _MAJOR_MINOR.match(version)) and int(found[1]) < 7:
        advice = f"Put {bazel_version.DEFAULT} or later into .bazelversion."
        raise ToolchainError(f"Bazel {version} is unsupported, as it cannot cross-compile", advice)


def cache_variables() -> dict[str, str]:
    """Move Bazel's and bazelisk's caches along with wheelyard's."""
    is_moved = os.environ.get(files.CACHE_VARIABLE)
    return {"XDG_CACHE_HOME": str(files.cache_folder())} if is_moved else {}
