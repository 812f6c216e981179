"""Run Bazel with the locked toolchains, for the builds of a matrix."""

from collections.abc import Sequence

from wheelyard.bazel import bazelrc, failures, launcher, rule_sets
from wheelyard.bazel.runner import Runner
from wheelyard.core import files
from wheelyard.core.platforms import Build
from wheelyard.core.project import Distribution
from wheelyard.toolchains import bazel_package
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.store import Store


class Bazel(Runner):
    """Bazel with the toolchains of some builds."""

    def __init__(
        self,
        distribution: Distribution,
        store: Store,
        builds: Sequence[Build],
        arguments: Sequence[str] = (),
    ) -> None:
        chosen = launcher.choose(distribution.project.workspace, store)
        super().__init__(distribution, chosen, arguments, may_use_stand_ins=True)
        self._store = store
        self._builds = builds

    def needs(self) -> list[Component]:
        """The components that must be installed before Bazel runs."""
        components = self._store.components
        needed = list(self.launcher.needs)
        for build in self._builds:
            needed += components.to_compile(build) + components.to_emulate(build.platform)
            needed.append(components.python(self._store.tools_build(build)))
        if self._builds and self._has_host_tools():  # Bazel may use them, so they are checked too.
            needed += components.host_compiler
        return needed

    def settings(self) -> bazelrc.Settings:
        """Write the `//wheelyard` package and the stand-ins, and return the bazelrc's inputs."""
        distribution, store, bazel = self._distribution, self._store, self.launcher
        flags = self._dependency_flags(store.folder(bazel.locked) if bazel.locked else None)
        found, has_own_rules = self._known_rule_sets(), not self._stand_ins.covers_all_rule_sets
        tools = bool(self._builds) and self._has_host_tools()
        package_path = bazel_package.write(store, self._builds, found, with_host_tools=tools)
        rule_flags = rule_sets.Flags(distribution, store, bazel, found, package_path, has_own_rules)
        return bazelrc.Settings(
            package_path,
            self._builds,
            bazel,
            flags,
            self._remote,
            distribution.config,
            rule_flags,
            self.extra_packages,
        )

    def toolchain_digest(self, build: Build) -> str:
        bazel = [self.launcher.locked] if self.launcher.locked else []
        compiling = self._store.digest(*self._store.components.to_compile(build), *bazel)
        return files.digest(compiling, self.launcher.version)

    def _render_bazelrc(self, build_defaults: Sequence[str]) -> str:
        return bazelrc.render(self._workspace, self.settings(), build_defaults)

    def _install_missing(self, errors: str) -> bool:
        # Only this failure reveals that a cross build also compiles a host tool.
        if self._has_host_tools() or not failures.NO_COMPILER.search(errors):
            return False
        self._store.install(self._store.components.host_compiler)
        return True

    def _has_host_tools(self) -> bool:
        compiler = self._store.components.host_compiler
        return all(self._store.folder(component).is_dir() for component in compiler)
