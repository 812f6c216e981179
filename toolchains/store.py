"""Install components into the store, each in a folder named by the digest of its inputs."""

import functools
import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from wheelyard.core import console, files
from wheelyard.core.config import Config
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Build, host_arch
from wheelyard.core.project import Project
from wheelyard.toolchains import (
    compatibility,
    cxx_runtime,
    glibc_build,
    glibc_source,
    integrity,
    lockfile,
    patches,
    recipes,
    sysroots,
    usage,
)
from wheelyard.toolchains.components import Component, Components, Kind, all_components


class Store:
    """A project's locked components on this host."""

    def __init__(
        self, project: Project, config: Config | None = None, pins: lockfile.Pins | None = None
    ) -> None:
        """`config` selects a distribution. `pins` replace the lock file, and may be incomplete."""
        config = config or project.config
        self.components = Components(config, host_arch())
        self._project = project
        self._checked: set[Path] = set()
        self._pins = pins or lockfile.read(project.lock_path).get(self.components.host, {})
        bazels = (name.partition("-")[2] for name in self._pins if name.startswith("bazel-"))
        self.bazels = {version: self.components.bazel(version) for version in bazels}
        # Read each patch once, so that the hashed content is the content that is applied.
        self._read_patch = functools.cache(patches.read)
        self._digest_of = functools.cache(self._hash_inputs)
        needed = all_components(project.config, self.components.host, with_optional=False)
        unpinned = [one.name for one in needed if one.specs and not self.is_pinned(one)]
        if unpinned and not pins:
            for one in project.config.distributions.values():  # Locking could not fix these.
                compatibility.check(one, self.components.host, can_lock=lambda version: True)
            problem = f"does not pin {', '.join(unpinned)} for {self.components.host} hosts"
            raise ConfigError(
                str(project.lock_path),
                problem if project.lock_path.exists() else "missing",
                "Run `wheelyard toolchains.lock`, and commit the file.",
            )
        if config.cuda:
            compatibility.check_gpus(config.cuda)

    def digest(self, *components: Component) -> str:
        return files.digest(sorted(set(map(self._digest_of, components))))

    def folder(self, component: Component) -> Path:
        return usage.store_folder() / f"{component.kind}-{self._digest_of(component)[:20]}"

    def version_of(self, component: Component) -> str:
        """The locked version of the main package, such as 8.7.0 for `bazel-8.x`."""
        names = (pin.file.rsplit("-", 2) for pin in self._pins[component.name])
        return next(version for name, version, _ in names if name == component.kind)

    def tools_build(self, build: Build) -> Build:
        """The Python for build tools: the host's if it is pinned, or else the emulated one."""
        native = self.components.tools_build(build)
        return native if self.is_pinned(self.components.python(native)) else build

    def install(self, components: Iterable[Component]) -> None:
        self.record_use()
        for component in dict.fromkeys(components):
            self._install(component)

    def record_use(self, purpose: str = "tasks") -> None:
        """Protect the project's components from clearing, until the next call for `purpose`."""
        if self._project.sdist:  # Its folder outlives the one build that it is for.
            return
        known = all_components(self._project.config, self.components.host, with_optional=True)
        everything = [*filter(self.is_pinned, known), *self.bazels.values()]
        packages = {
            f"{component.subdir}/{pin.file.removesuffix('.conda').removesuffix('.tar.bz2')}"
            for component in everything
            for pin in self._pins.get(component.name, ())
        }
        names = {self.folder(component).name: component.name for component in reversed(everything)}
        usage.record(self._project.root, purpose, names, packages)

    def is_pinned(self, component: Component) -> bool:
        if component.kind == Kind.OPENMP:  # It is locked as empty where the channel lacks it.
            return component.name in self._pins
        if not component.specs:
            return all(map(self.is_pinned, component.made_from))
        return bool(self._pins.get(component.name))

    def pins_of(self, component: Component) -> list[lockfile.Pin]:
        return self._pins[component.name]

    def _install(self, component: Component) -> None:
        folder = self.folder(component)
        if folder in self._checked:
            return
        if folder.is_dir() and (damage := integrity.find_damage(folder)):
            console.warn(f"{component.name} is installed again, because {damage} in {folder}")
            with suppress(FileNotFoundError):  # Another process found it too.
                files.discard(folder)
        if not folder.is_dir():
            for dependency in component.made_from:
                self._install(dependency)
            with console.step(f"Install {component.name}") as step:
                files.make_once(folder, lambda new: self._fill(component, new, step))
        if component.kind == Kind.BAZEL:
            recipes.postdate_bazel(folder)
        self._checked.add(folder)

    def _fill(self, component: Component, folder: Path, step: console.Step) -> None:
        inputs = [self.folder(one) for one in component.made_from]
        to_apply = self._patches_of(component)
        if component.kind == Kind.GLIBC_SOURCE:
            glibc_source.fetch(component.glibc_config, self._project.root, folder, step)
        elif component.kind == Kind.BUILT_SYSROOT:
            files.make_output_folder(self._project.artifacts)
            log = self._project.artifacts / f"{component.name}.log"
            glibc_build.build(component, inputs, to_apply, folder, log, step)
        elif component.kind == Kind.PATCHED_SYSROOT:
            # Hard links are safe, because git replaces each file that it patches.
            shutil.copytree(
                inputs[0], folder, symlinks=True, copy_function=os.link, dirs_exist_ok=True
            )
            patches.apply(to_apply, folder, component.made_from[0].name, "usr/include/stdio.h")
            sysroots.keep_links_inside(folder)
        elif component.kind == Kind.CXX_RUNTIME:
            cxx_runtime.install(component, inputs, folder)
        else:
            recipes.install(component, self._pins[component.name], folder, step)
        integrity.record(folder)

    def _patches_of(self, component: Component) -> list[patches.Patch]:
        names = component.glibc_config.series
        return [self._read_patch(self._project.root / name) for name in names]

    def _hash_inputs(self, component: Component) -> str:
        if component.specs and not self.is_pinned(component):
            from wheelyard.toolchains import conda

            console.warn(
                f"{self._project.lock_path} does not pin {component.name}, so the newest "
                "is used. Run `wheelyard toolchains.lock`, and commit the file."
            )
            self._pins[component.name] = sorted(conda.solve(component))
        revision = recipes.revision_of(component.kind)
        if component.specs:
            return files.digest(revision, component.kind, self._pins[component.name])
        return files.digest(
            revision,
            component.name if component.kind == Kind.CXX_RUNTIME else component.kind,
            component.glibc,
            component.glibc_config.sha256.lower(),
            component.glibc_config.configure,
            [hashlib.sha256(patch.content).hexdigest() for patch in self._patches_of(component)],
            [self._digest_of(one) for one in component.made_from],
        )
