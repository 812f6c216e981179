"""Brings `wheelyard.lock` in line with the config."""

import functools

from wheelyard.core import console
from wheelyard.core.config import Cuda
from wheelyard.core.platforms import host_arch
from wheelyard.core.project import Project, is_in_workspace
from wheelyard.toolchains import bazel_version, bazelisk, compatibility, conda, lockfile, pypi
from wheelyard.toolchains.components import Component, Components, Kind, of_project
from wheelyard.toolchains.lockfile import Pin


def lock(project: Project, *, upgrade: bool) -> list[str]:
    """Lock this host's components, and return the names of those that changed.

    Other hosts' pins stay, and so do this host's, unless `upgrade` is set.
    """
    components = Components(project.config, host_arch())
    hosts = lockfile.read(project.lock_path)
    before = hosts.get(components.host, {})

    @functools.cache
    def can_lock(cuda_version: str) -> bool:
        toolkit = components.cuda(Cuda(cuda_version, ()))
        return toolkit.name in before or conda.has(toolkit)

    for distribution in project.distributions:
        compatibility.require(distribution.config, components.host, can_lock)
    after: dict[str, list[Pin]] = {}
    wanted = of_project(project.config, components.host, with_extras=True)
    wanted += _other_bazels(project, components, before)
    for component in (one for one in wanted if one.specs):
        if component.name in before and not upgrade:
            after[component.name] = before[component.name]
        else:
            after[component.name] = _lock(component, after)
    lockfile.write(project.lock_path, {**hosts, str(components.host): after})
    return sorted(name for name in before | after if before.get(name) != after.get(name))


def pins_for_bazel(project: Project) -> dict[str, list[Pin]]:
    """Enough to run Bazel, for a project that may have no lock file yet."""
    components = Components(project.config, host_arch())
    pins = lockfile.read(project.lock_path).get(components.host, {})
    version = bazel_version.requested(project.workspace)
    wanted = [components.bazelisk]
    if components.bazel(version).name not in pins and _can_lock_bazel(components, version):
        wanted.append(components.bazel(version))
    return pins | {one.name: _lock(one, pins) for one in wanted if one.name not in pins}


def _lock(component: Component, locked: dict[str, list[Pin]]) -> list[Pin]:
    with console.step(f"Lock {component.name}") as step:
        return sorted(_solve(component, locked, step))


def _can_lock_bazel(components: Components, version: str) -> bool:
    return bool(bazel_version.conda_spec(version)) and conda.has(components.bazel(version))


def _other_bazels(
    project: Project, components: Components, before: dict[str, list[Pin]]
) -> list[Component]:
    """The one that the workspace's files ask for, and the one that this user does."""
    workspace = project.workspace if is_in_workspace(project.root) else project.root
    stated = bazel_version.requested_version(workspace, {}, None)
    found = []
    for version in sorted(
        {stated, bazel_version.requested(workspace)} - {bazel_version.DEFAULT, ""}
    ):
        if components.bazel(version).name in before or _can_lock_bazel(components, version):
            found.append(components.bazel(version))
        else:
            console.say(
                f"note    {conda.CHANNEL} has no Bazel {version}, so it is not locked. "
                "bazelisk will download it"
            )
    return found


def _solve(component: Component, locked: dict[str, list[Pin]], step: console.Step) -> list[Pin]:
    if component.kind == Kind.BAZELISK:
        return bazelisk.solve(component, step)
    if component.kind == Kind.CROSS_CUDART:
        # It is compiled against the host toolkit's headers, so the two must be of one version.
        toolkit = locked[f"{Kind.CUDA}-{component.variant.partition('-')[0]}"]
        native = next(pin.file for pin in toolkit if pin.file.startswith("cuda-cudart-static-"))
        return [pypi.solve(component.specs[0], native.split("-")[-2], component.arch)]
    return conda.solve(component)
