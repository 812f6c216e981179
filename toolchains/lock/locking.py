"""Update `wheelyard.lock` to match the config."""

import functools

from wheelyard.core import console
from wheelyard.core.config_tables import Cuda
from wheelyard.core.platforms import host_arch
from wheelyard.core.project import Project, is_in_workspace
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.components import Components, all_components, optional_components
from wheelyard.toolchains.cuda import limits
from wheelyard.toolchains.lock import lockfile
from wheelyard.toolchains.lock.lockfile import Pin, Pins
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.recipes import RECIPES
from wheelyard.toolchains.sources import conda


def lock(project: Project, *, upgrade: bool) -> list[str]:
    """Lock this host's components, and return the names of those that changed.

    Other hosts' pins are kept. So are this host's, unless `upgrade` is set.
    """
    components = Components(project.distributions[0].config, host_arch())
    hosts = lockfile.read(project.lock_path)
    before = hosts.get(components.host, {})

    @functools.cache
    def can_lock(cuda_version: str) -> bool:
        toolkit = components.cuda(Cuda(cuda_version, ()))
        return toolkit.name in before or conda.is_available(toolkit)

    for distribution in project.distributions:
        limits.check(distribution.config, components.host, can_lock)
    after: Pins = {}
    wanted = all_components(project, components.host)
    optional = optional_components(project, components.host)
    wanted += (one for one in optional if one.name in before or conda.is_available(one))
    wanted += _requested_bazels(project, components, before)
    for component in (one for one in wanted if one.specs):
        if component.name in before and not upgrade:
            after[component.name] = before[component.name]
        else:
            after[component.name] = _lock(component, after)
    for distribution in project.distributions:
        LockedTools(distribution, after).check_packages()
    lockfile.write(project.lock_path, {**hosts, str(components.host): after})
    return sorted(name for name in before | after if before.get(name) != after.get(name))


def pins_for_bazel(project: Project) -> Pins:
    """Pin just enough to run Bazel in a project that may have no lock file yet."""
    components = Components(project.distributions[0].config, host_arch())
    pins = lockfile.read(project.lock_path).get(components.host, {})
    version = bazel_version.requested(project.workspace)
    wanted = [components.bazelisk]
    if components.bazel(version).name not in pins and _can_lock_bazel(components, version):
        wanted.append(components.bazel(version))
    return pins | {one.name: _lock(one, pins) for one in wanted if one.name not in pins}


def _lock(component: Component, locked: Pins) -> list[Pin]:
    with console.step(f"Lock {component.name}"):
        return sorted(RECIPES[component.kind].lock(component, locked))


def _can_lock_bazel(components: Components, version: str) -> bool:
    return bool(bazel_version.conda_spec(version)) and conda.is_available(components.bazel(version))


def _requested_bazels(project: Project, components: Components, before: Pins) -> list[Component]:
    """The non-default Bazels that the workspace's files and this user's settings request."""
    workspace = project.workspace if is_in_workspace(project.root) else project.root
    committed = bazel_version.requested_version(workspace, {}, None)
    versions = {committed, bazel_version.requested(workspace)} - {bazel_version.DEFAULT, ""}
    found = []
    for version in sorted(versions):
        if components.bazel(version).name in before or _can_lock_bazel(components, version):
            found.append(components.bazel(version))
        else:
            console.note(
                f"{conda.CHANNEL} has no Bazel {version}, so it is not locked. "
                "bazelisk will download it"
            )
    return found
