"""Run Bazel and the project's own commands, with one distribution's flags and variables."""

import functools
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel import failures, output, workdir
from wheelyard.bazel.events import Events
from wheelyard.bazel.inputs import Inputs
from wheelyard.bazel.invocation import Invocation
from wheelyard.bazel.runner import Runner
from wheelyard.bazel.tracer import Tracer
from wheelyard.core import console, files, placeholders, process
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import Command
from wheelyard.core.errors import BuildError, ConfigError
from wheelyard.core.matrix import Build
from wheelyard.release.build import contents
from wheelyard.release.job import Job
from wheelyard.release.toolchain.interface import Toolchain
from wheelyard.release.wheel.pack import Member
from wheelyard.toolchains.cxx import for_commands
from wheelyard.toolchains.python import venv

_HOST_PYTHON_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV")


class Builder:
    """Builds one distribution with its toolchain. Use it while the project is locked."""

    def __init__(self, toolchain: Toolchain, tracer: Tracer | None = None) -> None:
        self.toolchain, self.distribution = toolchain, toolchain.distribution
        self.jobs = [Job(toolchain, plan) for plan in toolchain.plans]
        self.tracer = tracer or Tracer()
        self.scratch = workdir.external_scratch(self.distribution.project)
        """The folder for Python environments and `bazel` scripts."""
        self.counters: list[Path] = []
        """The folders in which tests have left coverage's counters."""
        self._python = functools.cache(self._make_python)

    @functools.cached_property
    def bazel(self) -> Runner:
        self.toolchain.bazel.tracer = self.tracer
        return self.toolchain.bazel

    @functools.cached_property
    def _sources(self) -> list[Member]:
        return self.list_sources()

    def list_sources(self) -> list[Member]:
        members = contents.from_sources(self.distribution)
        self.tracer.add_folders(contents.source_folders(self.distribution))
        self.tracer.add_inputs(Inputs({member.source for member in members}))
        return members

    def source_members(self) -> list[Member]:
        """The members that come from source files. `before-build` may still have to write them."""
        return [] if self.distribution.config.before_build else self._sources

    def bazel_job(self, build: Build, version: Version | None, logs: Path) -> Invocation:
        """The flags and variables for Bazel, with their placeholders filled."""
        options = self.distribution.config.options_for(build.platform)
        value_of = self._values(build, version)
        flags = [placeholders.fill(flag, value_of) for flag in options.bazel_flags]
        env = {name: placeholders.fill(value, value_of) for name, value in options.env.items()}
        return Invocation(build, version, logs, flags, env)

    def prepare(
        self, build: Build, version: Version | None, logs: Path, step: console.Step
    ) -> Invocation:
        """Run `before-build`, and return the job for Bazel."""
        config, job = self.distribution.config, self.bazel_job(build, version, logs)
        if "bazel" in config.placeholders:
            self.bazel.write_shim(job, self._folder(build, "bin"), step)
        if config.before_build:
            with self.tracer.before_build():
                self._run("before-build", config.before_build, job, step)
            self.tracer.add_command(config.before_build.command)
            self.bazel.trace_shim(job, self._folder(build, "bin"))
            self.bazel.forget_rule_sets()
        return job

    def py_test_flags(self, build: Build) -> list[str]:
        """Flags that give the tests `py-test-requires`, and rerun them when a package changes."""
        if not (packages := self.distribution.config.py_test_requires):
            return []
        site = venv.site_packages_of(self._python(build, packages), build)
        installed = files.digest(sorted(path.name for path in site.glob("*.dist-info")))
        return [f"--test_env=PYTHONPATH={site}", f"--test_env=WHEELYARD_PACKAGES={installed}"]

    def run_command(self, job: Invocation, step: console.Step) -> tuple[list[Path], list[Events]]:
        """Run the config's `command`. Return what it left in `{out}`, and its Bazel's events."""
        config, out = self.distribution.config, self._folder(job.build, "out")
        shutil.rmtree(out)
        out.mkdir()
        self.bazel.find_rule_sets(job, step)
        compilers = self._folder(job.build, "compilers")
        variables = self.toolchain.write_compiler(compilers, job.build.platform)
        job = replace(job, env=variables | dict(job.env))
        try:
            with self.tracer.command():
                self._run("command", Command(config.command, config.requires), job, step)
            self.tracer.add_command(config.command)
            self.tracer.add_inputs(Inputs(for_commands.take_inputs(compilers)))
            events = self.bazel.trace_shim(job, self._folder(job.build, "bin"))
        finally:
            self.tracer.end_command()
        return sorted(path for path in out.rglob("*") if path.is_file()), events

    def command_line(self, command: Command, job: Invocation) -> tuple[list[str], dict[str, str]]:
        """Its words, and the variables to add."""
        value_of = self._values(job.build, job.version, command.requires)
        python = self._python(job.build, command.requires)
        folders = (
            self._folder(job.build, "bin"),
            python.parent,
            self._folder(job.build, "compilers"),
        )
        path = [*map(str, folders), job.env.get("PATH") or os.environ.get("PATH", os.defpath)]
        words = [placeholders.fill(word, value_of) for word in command.command]
        return words, {**job.env, "PATH": os.pathsep.join(path)}

    def _run(self, key: str, command: Command, job: Invocation, step: console.Step) -> None:
        python, shims = self._python(job.build, command.requires), self._folder(job.build, "bin")
        packages = venv.site_packages_of(python, job.build) if command.requires else None
        self.bazel.write_shim(job, shims, step, packages)
        words, variables = self.command_line(command, job)
        unwanted = [*_HOST_PYTHON_VARIABLES]
        if key == "command" and not self.distribution.config.uses_project_compiler:
            unwanted += for_commands.HOST_VARIABLES
        env = {name: one for name, one in os.environ.items() if name not in unwanted} | variables
        job.logs.mkdir(parents=True, exist_ok=True)
        log = job.logs / f"{key}.log"
        log.unlink(missing_ok=True)
        show = output.progress(step)
        try:
            status = process.run_logged(
                words, log, show, cwd=self.distribution.project.root, env=env
            )
        except OSError as error:
            advice = "It runs beside pyproject.toml. A script may need its interpreter named."
            problem = f'"{words[0]}" cannot be started ({error.strerror})'
            raise ConfigError(f"{KEY}.{key}", problem, advice) from error
        if status != 0:
            if self.bazel.give_up_stand_ins(log.read_text(encoding="utf-8")):
                self._run(key, command, job, step)
                return
            failure = f"{key} ended with status {status} for {self.distribution.title(job.build)}"
            advice, excerpt = failures.advice(output.first_error(log)), output.excerpt(log)
            raise BuildError(f"{failure}:\n{excerpt}", f"{advice}The whole log is {log}")
        output.replay(log, step)

    def _values(
        self, build: Build, version: Version | None, requires: tuple[str, ...] | None = None
    ) -> Callable[[str], str]:
        config = self.distribution.config
        packages = config.requires if requires is None else requires
        values: dict[str, Callable[[], object]] = {
            "python": lambda: self._python(build, packages),
            "python-include": lambda: self.toolchain.python_include(build),
            "python-version": lambda: build.python_version,
            "python-tag": lambda: build.python_tag,
            "hermetic-python": lambda: build.hermetic_python,
            "version": lambda: version,
            "cuda": lambda: self.toolchain.cuda_root(build),
            "cuda-version": lambda: config.cuda and config.cuda.version,
            "platform": lambda: build.platform,
            "arch": lambda: build.platform.arch,
            "bazel": lambda: self._folder(build, "bin") / "bazel",
            "out": lambda: self._folder(build, "out"),
        }
        return lambda name: str(values[name]())

    def _make_python(self, build: Build, packages: tuple[str, ...]) -> Path:
        folder = self._folder(build, f"python-{files.digest(packages)[:8]}")
        return self.toolchain.create_venv(folder, build, packages)

    def _folder(self, build: Build, name: str) -> Path:
        folder = self.scratch.joinpath(*self.distribution.title(build).split(), name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
