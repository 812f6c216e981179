"""Installed components, each in a folder named by the digest of its inputs."""

from collections.abc import Iterable
from pathlib import Path

from wheelyard.core import console, files
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import host_arch
from wheelyard.core.project import Project
from wheelyard.toolchains import lockfile, recipes
from wheelyard.toolchains.components import Component, Components
from wheelyard.toolchains.lockfile import Pin


class Store:
    """A project's locked components on this host."""

    def __init__(self, project: Project) -> None:
        self.components = Components(project.config, host_arch())
        self._lock_path = project.lock_path
        self._pins = lockfile.read(project.lock_path).get(self.components.host, {})

    def digest(self, *components: Component) -> str:
        inputs = {(part.kind, *self._pins_of(part)) for part in components}
        return files.digest(recipes.REVISION, sorted(inputs))

    def folder(self, component: Component) -> Path:
        name = f"{component.kind}-{self.digest(component)[:20]}"
        return files.cache_folder() / "toolchains" / name

    def install(self, components: Iterable[Component]) -> None:
        # Every folder is named first, so that a stale lock is reported before any download.
        missing = [part for part in dict.fromkeys(components) if not self.folder(part).is_dir()]
        for component in missing:
            self._install(component)

    def _install(self, component: Component) -> None:
        final, pins = self.folder(component), self._pins_of(component)
        with console.step(f"Install {component.name}") as step:
            files.make_once(final, lambda new: recipes.prepare(component, pins, new, final, step))

    def _pins_of(self, component: Component) -> list[Pin]:
        if not self._pins.get(component.name):
            lacking = f"does not pin {component.name} for {self.components.host} hosts"
            raise ConfigError(
                str(self._lock_path),
                lacking if self._lock_path.exists() else "missing",
                "Run `wheelyard toolchains.lock`, and commit the file.",
            )
        return self._pins[component.name]
