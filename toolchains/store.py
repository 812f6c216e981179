"""Installed components, each in a folder named by the digest of its inputs."""

import functools
import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from wheelyard.core import console, files
from wheelyard.core.config import Config
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Build, host_arch
from wheelyard.core.project import Project
from wheelyard.toolchains import (
    compatibility,
    glibc_build,
    glibc_source,
    lockfile,
    patches,
    recipes,
    sysroots,
    usage,
)
from wheelyard.toolchains.components import Component, Components, Kind, of_project, tools_build
from wheelyard.toolchains.lockfile import Pin


class Store:
    """A project's locked components on this host."""

    def __init__(
        self,
        project: Project,
        config: Config | None = None,
        pins: dict[str, list[Pin]] | None = None,
    ) -> None:
        """`config` is one distribution's. `pins` replace the lock file, and may be incomplete."""
        config = config or project.config
        self.components = Components(config, host_arch())
        self._project = project
        self._pins = pins or lockfile.read(project.lock_path).get(self.components.host, {})
        names = (name.partition("-") for name in self._pins)
        self.bazels = {
            version: self.components.bazel(version)
            for kind, _, version in names
            if kind == Kind.BAZEL
        }
        # A patch is read once, so that the one that is applied is the one that was hashed.
        self._read_patch = functools.cache(patches.read)
        self._digest_of = functools.cache(self._hash_inputs)
        needed = of_project(project.config, self.components.host, with_extras=False)
        unpinned = [one.name for one in needed if not self.is_pinned(one)]
        if unpinned and not pins:
            lacking = f"does not pin {', '.join(unpinned)} for {self.components.host} hosts"
            raise ConfigError(
                str(project.lock_path),
                lacking if project.lock_path.exists() else "missing",
                "Run `wheelyard toolchains.lock`, and commit the file.",
            )
        if config.cuda:
            compatibility.require_gpus(config.cuda)

    def digest(self, *components: Component) -> str:
        return files.digest(sorted(set(map(self._digest_of, components))))

    def folder(self, component: Component) -> Path:
        return usage.store_folder() / f"{component.kind}-{self._digest_of(component)[:20]}"

    def version_of(self, component: Component) -> str:
        """The locked version of its main package, such as 8.7.0 for `bazel-8.x`."""
        names = (pin.file.rsplit("-", 2) for pin in self._pins[component.name])
        return next(version for name, version, _ in names if name == component.kind)

    def tools_build(self, build: Build) -> Build:
        """A lock file that has no Python for this machine leaves tools with the emulated one."""
        native = tools_build(self.components, build)
        return native if self.is_pinned(self.components.python(native)) else build

    def install(self, components: Iterable[Component]) -> None:
        self.declare_use()
        for component in dict.fromkeys(components):
            self._install(component)

    def declare_use(self, user: str = "tasks") -> None:
        """Keep all that the project could ask for from being cleared, until `user` calls again."""
        known = of_project(self._project.config, self.components.host, with_extras=True)
        everything = [*filter(self.is_pinned, known), *self.bazels.values()]
        packages = {
            f"{component.subdir}/{pin.file.removesuffix('.conda').removesuffix('.tar.bz2')}"
            for component in everything
            for pin in self._pins.get(component.name, ())
        }
        names = {self.folder(component).name: component.name for component in reversed(everything)}
        usage.declare(self._project.root, user, names, packages)

    def is_pinned(self, component: Component) -> bool:
        return not component.specs or bool(self._pins.get(component.name))

    def _install(self, component: Component) -> None:
        folder = self.folder(component)
        if not folder.is_dir():
            for ingredient in component.made_from:
                self._install(ingredient)
            with console.step(f"Install {component.name}") as step:
                files.make_once(folder, lambda new: self._fill(component, new, step))
        if component.kind == Kind.BAZEL:
            recipes.postdate_bazel(folder)

    def _fill(self, component: Component, folder: Path, step: console.Step) -> None:
        ingredients = [self.folder(ingredient) for ingredient in component.made_from]
        series = self._series(component)
        if component.kind == Kind.GLIBC_SOURCE:
            glibc_source.fetch(component.settings, self._project.root, folder, step)
        elif component.kind == Kind.BUILT_SYSROOT:
            files.make_output_folder(self._project.artifacts)
            log = self._project.artifacts / f"{component.name}.log"
            glibc_build.build(component, ingredients, series, folder, log, step)
        elif component.kind == Kind.PATCHED_SYSROOT:
            shutil.copytree(ingredients[0], folder, symlinks=True, dirs_exist_ok=True)
            patches.apply(series, folder, component.made_from[0].name, "usr/include/stdio.h")
            sysroots.keep_links_inside(folder)
        else:
            recipes.prepare(component, self._pins[component.name], folder, step)

    def _series(self, component: Component) -> list[patches.Patch]:
        return [self._read_patch(self._project.root / name) for name in component.settings.series]

    def _hash_inputs(self, component: Component) -> str:
        if not self.is_pinned(component):
            from wheelyard.toolchains import conda

            console.say(
                f"warning: {self._project.lock_path} does not pin {component.name}, so the newest "
                "is used. Run `wheelyard toolchains.lock`, and commit the file."
            )
            self._pins[component.name] = sorted(conda.solve(component))
        revision = recipes.revision_of(component.kind)
        if component.specs:
            return files.digest(revision, component.kind, self._pins[component.name])
        return files.digest(
            revision,
            component.kind,
            component.glibc,
            component.settings.sha256.lower(),
            component.settings.configure,
            [hashlib.sha256(patch.content).hexdigest() for patch in self._series(component)],
            [self._digest_of(ingredient) for ingredient in component.made_from],
        )
