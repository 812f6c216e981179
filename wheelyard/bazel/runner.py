"""Runs Bazel's `build` and `test` for the builds of a matrix."""

import itertools
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel import bazelrc, launcher, remote, standins
from wheelyard.bazel.events import Events
from wheelyard.core import console, files, process
from wheelyard.core.errors import BuildError, ConfigError, UsageError
from wheelyard.core.platforms import Build
from wheelyard.core.project import Project
from wheelyard.toolchains import presentation
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.store import Store

_BAD_COMMAND_LINE, _TESTS_FAILED, _NO_TESTS = 2, 3, 4
_LINES_SHOWN = 40
_NO_COMPILER = re.compile(
    r"Unable to find a CC toolchain|No matching toolchains .*cpp:toolchain_type"
)


class Bazel:
    """Bazel in a project's workspace, with the toolchains of some builds."""

    def __init__(
        self, project: Project, store: Store, builds: Sequence[Build], arguments: Sequence[str] = ()
    ) -> None:
        self._project = project
        self._store = store
        self._builds = builds
        self._arguments = arguments
        self._remote_cache = project.config.remote_cache
        self.launcher = launcher.choose(project.workspace, store)
        for name in ("BUILD", "BUILD.bazel"):
            if (taken := project.workspace / presentation.PACKAGE / name).is_file():
                problem = f"hides the package //{presentation.PACKAGE}, which holds the toolchains"
                raise ConfigError(str(taken), problem, "Rename its folder.")

    def needs(self) -> list[Component]:
        """What must be installed before Bazel runs."""
        parts = self._store.components
        needed = list(self.launcher.needs)
        for build in self._builds:
            needed += parts.to_compile(build)
            if build.platform.arch != parts.host:
                needed.append(parts.runner(build.platform.arch))
        return needed

    def setting(self) -> bazelrc.Setting:
        store = self._store
        offline = self.launcher.is_locked and standins.suit(self._project.workspace)
        return bazelrc.Setting(
            presentation.present(store, self._builds, with_host_tools=self._has_host_tools()),
            self._builds,
            self.launcher.version,
            standins.flags(store.folder(store.components.bazel)) if offline else [],
            self._remote_cache,
        )

    def toolchain_digest(self, build: Build) -> str:
        parts = self._store.components
        bazel = [parts.bazel] if self.launcher.is_locked else []
        compiling = self._store.digest(*parts.to_compile(build), *bazel)
        return files.digest(compiling, self.launcher.version)

    def build(
        self, build: Build, version: Version, labels: Sequence[str], logs: Path, step: console.Step
    ) -> Events:
        return self._run(["build", _stamp(version)], build, labels, logs, step)

    def test(
        self,
        build: Build,
        version: Version,
        patterns: Sequence[str],
        logs: Path,
        step: console.Step,
    ) -> Events:
        """A failed test is in the events. Any other failure is raised."""
        emulator = bazelrc.emulator_flags(build.platform)
        command = ["test", "--build_tests_only", _stamp(version), *emulator]
        return self._run(command, build, patterns, logs, step)

    def _run(
        self,
        command: list[str],
        build: Build,
        targets: Sequence[str],
        logs: Path,
        step: console.Step,
    ) -> Events:
        logs.mkdir(parents=True, exist_ok=True)
        log = logs / "bazel.log"
        status, events = self._launch([*command, f"--config={build}"], targets, log, step)
        if self._remote_cache and not remote.is_usable(self._remote_cache, status, log):
            self._remote_cache = None
            if status != 0:
                return self._run(command, build, targets, logs, step)
        tests_failed = status == _TESTS_FAILED and not all(run.passed for run in events.tests)
        if status in (0, _NO_TESTS) or tests_failed:
            return events
        excerpt = _first_error(log)
        if _NO_COMPILER.search(excerpt) and not self._has_host_tools():
            # Only now is it known that this cross build compiles a tool of its own.
            self._store.install(self._store.components.host_compiler)
            return self._run(command, build, targets, logs, step)
        error = UsageError if status == _BAD_COMMAND_LINE else BuildError
        raise error(f"bazel {command[0]} failed for {build}:\n{excerpt}", f"The whole log is {log}")

    def _launch(
        self, command: list[str], targets: Sequence[str], log: Path, step: console.Step
    ) -> tuple[int, Events]:
        log.unlink(missing_ok=True)
        # The events hold the whole environment, secrets included, so they are not kept.
        with tempfile.TemporaryDirectory() as scratch:
            event_file = Path(scratch, "events.json")
            event_file.touch()
            words: process.Command = [
                self.launcher.bazelisk,
                *bazelrc.STARTUP_FLAGS,
                f"--bazelrc={self._write_bazelrc()}",
                *command,
                "--color=no",
                "--curses=no",
                f"--profile={log.with_name('profile.json.gz')}",
                f"--build_event_json_file={event_file}",
                "--nobuild_event_json_file_path_conversion",
                *self._arguments,
                "--",
                *targets,
            ]
            status = process.run_logged(
                words, log, step.show, cwd=self._project.workspace, env=self.launcher.env
            )
            with event_file.open(encoding="utf-8", errors="replace") as lines:
                return status, Events.parse(lines)

    def _has_host_tools(self) -> bool:
        return all(
            self._store.folder(part).is_dir() for part in self._store.components.host_compiler
        )

    def _write_bazelrc(self) -> Path:
        text = bazelrc.render(self._project.workspace, self.setting())
        path = self._project.artifacts / "bazelrc"
        files.replace_file(path, text.encode())
        return path


def _stamp(version: Version) -> str:
    return f"--//{presentation.PACKAGE}:version={version}"


def _first_error(log: Path) -> str:
    """The log from Bazel's first error on, or its end where there is none."""
    with log.open(encoding="utf-8") as lines:
        errors = itertools.dropwhile(lambda line: not line.startswith(("ERROR", "FATAL")), lines)
        excerpt = "".join(itertools.islice(errors, _LINES_SHOWN)).rstrip()
    return excerpt or process.tail(log)
