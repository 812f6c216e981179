"""Lock and install bazelisk from its official npm package."""

import os
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import console, files, process
from wheelyard.core.errors import ToolchainError
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.lock.lockfile import Pin
from wheelyard.toolchains.sources import conda

_CHANNEL = "npm"


def solve(component: Component) -> list[Pin]:
    node = conda.solve(component)
    with tempfile.TemporaryDirectory(dir=files.cache_folder()) as scratch:
        archive = _fetch(component, node, Path(scratch), console.Step(lambda line: None))
        return [*node, Pin(_CHANNEL, "bazel", archive.name, files.sha256_of(archive))]


def install(component: Component, pins: Sequence[Pin], folder: Path, step: console.Step) -> None:
    node = [pin for pin in pins if pin.channel != _CHANNEL]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        archive = _fetch(component, node, Path(scratch), step)
        if Pin(_CHANNEL, "bazel", archive.name, files.sha256_of(archive)) not in pins:
            problem = f"{archive.name} does not match its hash in wheelyard.lock"
            raise ToolchainError(problem, "Do not trust the download. Check the npm mirror.")
        with tarfile.open(archive) as tar:
            binary = tar.extractfile(f"package/bazelisk-linux_{component.arch.spelled.go}")
            assert binary is not None, "the hash pins the archive's contents"
            (folder / "bazelisk").write_bytes(binary.read())
    (folder / "bazelisk").chmod(0o755)


def _fetch(component: Component, node: Sequence[Pin], scratch: Path, step: console.Step) -> Path:
    """Download with npm itself, which knows the user's registry, proxy and credentials."""
    prefix = scratch / "node"
    conda.install(component, node, prefix, step)
    package = f"@bazel/bazelisk@{component.variant}"
    step.show(f"downloading {package}")
    npm = [prefix / "bin/node", (prefix / "bin/npm").resolve()]
    options = ["--ignore-scripts", "--no-update-notifier", f"--cache={scratch / 'cache'}"]
    failure = f"cannot fetch {package}; a bazelisk on PATH would do as well"
    name = process.output_of(
        [*npm, "pack", *options, package], ToolchainError, failure, cwd=scratch
    )
    return scratch / os.fsdecode(name.split()[-1])
