"""The build, version, flags and log folder of a Bazel command."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from wheelyard.core.matrix import Build


@dataclass(frozen=True)
class Invocation:
    """One build of one version, with the project's own flags and variables for it."""

    build: Build
    version: Version | None
    logs: Path
    flags: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def log(self) -> Path:
        return self.logs / "bazel.log"

    @property
    def stdout(self) -> Path:
        """The file that captures a query's output. Bazel 7.4 has no --output_file."""
        return self.logs / "answer.txt"
