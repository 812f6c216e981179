"""A project's locked components on this host: name each by its inputs, and install it."""

import functools
import hashlib
import itertools
import threading
from collections.abc import Iterable
from pathlib import Path

from packaging.version import Version

from wheelyard.core import console, files
from wheelyard.core.errors import ConfigError
from wheelyard.core.matrix import Build
from wheelyard.core.platforms import host_arch
from wheelyard.core.project import Distribution
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.components import Components, all_components
from wheelyard.toolchains.cuda import limits
from wheelyard.toolchains.glibc import patches
from wheelyard.toolchains.lock import lockfile
from wheelyard.toolchains.python.packages import Installed, require_fit
from wheelyard.toolchains.recipes import RECIPES, Installation
from wheelyard.toolchains.store import folders, usage

_installing = threading.Lock()  # Wheel tests install from their own threads.


class LockedTools:
    """The components of one distribution, with the pins of its project's lock file."""

    def __init__(self, distribution: Distribution, pins: lockfile.Pins | None = None) -> None:
        """`pins` replace the lock file, and may be incomplete."""
        self.components = Components(distribution.config, host_arch())
        self.project = project = distribution.project
        self.pins = pins or lockfile.read(project.lock_path).get(self.components.host, {})
        bazels = (name.partition("-")[2] for name in self.pins if name.startswith("bazel-"))
        self.bazels = {version: self.components.bazel(version) for version in bazels}
        # Read each patch once, so that the hashed content is the content that is applied.
        self._read_patch = functools.cache(patches.read)
        self._digest_of = functools.cache(self._hash_inputs)
        self._checked: set[Path] = set()
        if not pins:
            self._require_pins()
            self.check_packages()
        if distribution.config.cuda:
            limits.check_gpus(distribution.config.cuda)

    def digest(self, *components: Component) -> str:
        return files.digest(sorted(set(map(self._digest_of, components))))

    def folder(self, component: Component) -> Path:
        return folders.root() / f"{component.kind}-{self._digest_of(component)[:20]}"

    def version_of(self, component: Component) -> str:
        """The locked version of the main package, such as 8.7.0 for `bazel-8.x`."""
        return next(pin.version for pin in self.pins[component.name] if pin.name == component.kind)

    def packages(self, build: Build) -> list[Installed]:
        """Those of `build-against`. Their folders exist once the build's tools are installed."""
        found = []
        entries = self.components.config.against
        for entry, component in zip(entries, self.components.packages(build), strict=True):
            pin = next(pin for pin in self.pins[component.name] if pin.name == entry.name)
            found.append(Installed(entry, Version(pin.version), self.folder(component), pin))
        return found

    def check_packages(self) -> None:
        config = self.components.config
        for plan, entry in itertools.product(config.plans, config.against):
            pins = self.pins[self.components.package(entry, plan.build).name]
            require_fit(config, entry, pins)

    def is_pinned(self, component: Component) -> bool:
        is_listed = component.name in self.pins
        return is_listed if component.specs else all(map(self.is_pinned, component.made_from))

    def install(self, components: Iterable[Component], purpose: str = "tasks") -> None:
        with _installing:
            self.record_use(purpose)
            for component in dict.fromkeys(components):
                self._install(component)

    def record_use(self, purpose: str = "tasks") -> None:
        """Protect the project's components from clearing, until the next call for `purpose`."""
        if not self.project.sdist:  # Its folder outlives the one build that it is for.
            known = filter(self.is_pinned, all_components(self.project, self.components.host))
            used = reversed([*known, *self.bazels.values()])
            usage.record(self.project.root, purpose, {self.folder(c).name: c.name for c in used})

    def _require_pins(self) -> None:
        path, host = self.project.lock_path, self.components.host
        needed = (one for one in all_components(self.project, host) if one.specs)
        if unpinned := [one.name for one in needed if not self.is_pinned(one)]:
            for one in self.project.distributions:  # Locking could not fix these.
                limits.check(one.config, host, can_lock=lambda version: True)
            problem = f"does not pin {', '.join(unpinned)} for {host} hosts"
            advice = "Run `wheelyard toolchains.lock`, and commit the file."
            raise ConfigError(str(path), problem if path.exists() else "missing", advice)

    def _install(self, component: Component) -> None:
        folder, recipe = self.folder(component), RECIPES[component.kind]
        if folder in self._checked:
            return
        if not folders.has_intact(folder, component.name):
            for dependency in component.made_from:
                self._install(dependency)
            inputs = list(map(self.folder, component.made_from))
            given = self.project, component, self.pins.get(component.name, []), inputs
            with console.step(f"Install {component.name}") as step:
                series = self._patches_of(component)
                folders.add(
                    folder, lambda new: recipe.install(Installation(*given, series, new, step))
                )
        recipe.refresh(folder)
        self._checked.add(folder)

    def _patches_of(self, component: Component) -> list[patches.Patch]:
        return [
            self._read_patch(self.project.root / name) for name in component.glibc_config.series
        ]

    def _hash_inputs(self, component: Component) -> str:
        recipe = RECIPES[component.kind]
        if component.specs:
            return files.digest(recipe.revision, component.kind, self.pins[component.name])
        return files.digest(
            recipe.revision,
            component.name if recipe.reads_variant else component.kind,
            component.glibc,
            component.glibc_config.sha256.lower(),
            component.glibc_config.configure,
            [hashlib.sha256(patch.content).hexdigest() for patch in self._patches_of(component)],
            [self._digest_of(one) for one in component.made_from],
        )
