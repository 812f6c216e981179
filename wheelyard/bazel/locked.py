"""Run Bazel with the locked toolchains, for the builds of a matrix."""

from collections.abc import Sequence
from pathlib import Path

from wheelyard.bazel import bazelrc, failures, launcher, rule_sets
from wheelyard.bazel.runner import Runner
from wheelyard.core import files
from wheelyard.core.matrix import Build
from wheelyard.core.project import Distribution
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.package import bazel_package


class Bazel(Runner):
    """Bazel with the toolchains of some builds."""

    def __init__(
        self,
        distribution: Distribution,
        tools: LockedTools,
        builds: Sequence[Build],
        arguments: Sequence[str] = (),
    ) -> None:
        chosen = launcher.choose(distribution.project.workspace, tools)
        super().__init__(distribution, chosen, arguments, may_use_stand_ins=True)
        self._tools = tools
        self._builds = builds
        self._packages: dict[str, Path] = {}

    def needs(self) -> list[Component]:
        """The components that must be installed before Bazel runs."""
        components = self._tools.components
        needed = list(self.launcher.needs)
        for build in self._builds:
            needed += components.to_compile(build) + components.to_emulate(build.platform)
            needed.append(components.python(self._tools.components.tools_build(build)))
        if self._builds and self._has_host_tools():  # Bazel may use them, so they are checked too.
            needed += components.host_compiler
        return needed

    def settings(self) -> bazelrc.BazelrcInputs:
        """Write the `//wheelyard` package and the stand-ins, and return the bazelrc's inputs."""
        distribution, tools, bazel = self._distribution, self._tools, self.launcher
        flags = self._dependency_flags(tools.folder(bazel.locked) if bazel.locked else None)
        found, has_own_rules = self._known_rule_sets(), not self._stand_ins.covers_all_rule_sets
        for_host = bool(self._builds) and self._has_host_tools()
        if (key := files.digest(found, for_host)) not in self._packages:
            written = bazel_package.write(tools, self._builds, found, with_host_tools=for_host)
            self._packages[key] = written
        package_path = self._packages[key]
        rule_flags = rule_sets.Flags(distribution, tools, bazel, found, package_path, has_own_rules)
        return bazelrc.BazelrcInputs(
            package_path,
            self._builds,
            bazel,
            flags,
            self._remote,
            distribution.config,
            rule_flags,
            self._other_packages,
        )

    def toolchain_digest(self, build: Build) -> str:
        bazel = [self.launcher.locked] if self.launcher.locked else []
        compiling = self._tools.digest(*self._tools.components.to_compile(build), *bazel)
        return files.digest(compiling, self.launcher.version)

    def _render_bazelrc(self, build_defaults: Sequence[str]) -> str:
        return bazelrc.render(self._workspace, self.settings(), build_defaults)

    def _install_missing(self, errors: str) -> bool:
        # Only this failure reveals that a cross build also compiles a host tool.
        if self._has_host_tools() or not failures.NO_COMPILER.search(errors):
            return False
        self._tools.install(self._tools.components.host_compiler)
        return True

    def _has_host_tools(self) -> bool:
        compiler = self._tools.components.host_compiler
        return all(self._tools.folder(component).is_dir() for component in compiler)
