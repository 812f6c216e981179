"""Get Bazel and patchelf from conda-forge for a native build, which may have no lock file."""

import shutil
from pathlib import Path

from wheelyard.core import files, machine
from wheelyard.core.errors import ToolchainError
from wheelyard.core.platforms import host_arch
from wheelyard.core.project import Project
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.components import Components
from wheelyard.toolchains.lock import lockfile
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.sources import conda


def bazel(
    project: Project, version: str, *, only_if_locked: bool
) -> tuple[LockedTools, Component] | None:
    """Install this Bazel. Return None if conda-forge has none for this machine."""
    if not (machine.runs_locked_toolchains() and bazel_version.conda_spec(version)):
        return None
    component = Components(project.distributions[0].config, host_arch()).bazel(version)
    if only_if_locked and component.name not in _locked_pins(project):
        return None
    tools = _install(project, component)
    return (tools, component) if tools else None


def patchelf(project: Project) -> Path:
    if on_path := shutil.which("patchelf"):
        return Path(on_path)
    if machine.runs_locked_toolchains():
        component = Components(project.distributions[0].config, host_arch()).patchelf
        if tools := _install(project, component):
            return tools.folder(component) / "bin/patchelf"
    raise ToolchainError("the wheel's binaries need patchelf, which is not on PATH", "Install it.")


def _locked_pins(project: Project) -> lockfile.Pins:
    return lockfile.read(project.lock_path).get(host_arch(), {})


def _install(project: Project, component: Component) -> LockedTools | None:
    """What the project does not lock is locked in the cache, so later builds can be offline."""
    pins, path = _locked_pins(project), files.cache_folder() / "locks" / f"{component.name}.lock"
    if component.name not in pins:
        if component.name not in (own := lockfile.read(path).get(host_arch(), {})):
            if not conda.is_available(component):
                return None
            own = {component.name: conda.solve(component)}
            path.parent.mkdir(parents=True, exist_ok=True)
            lockfile.write(path, {str(host_arch()): own})
        pins |= own
    tools = LockedTools(project.distributions[0], pins)
    tools.install([component])
    return tools
