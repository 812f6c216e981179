"""Run Bazel and the project's own commands, with one distribution's flags and variables."""

import functools
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel import failures, output
from wheelyard.bazel.job import Job
from wheelyard.bazel.runner import Bazel
from wheelyard.core import console, files, placeholders, process
from wheelyard.core.config import KEY, Command
from wheelyard.core.errors import BuildError, ConfigError
from wheelyard.core.plans import Plan, needed_for
from wheelyard.core.platforms import Build
from wheelyard.core.project import Distribution, Project
from wheelyard.release import workdir
from wheelyard.release.build import contents
from wheelyard.release.job import WheelJob
from wheelyard.release.testing import requirements, venv
from wheelyard.release.wheel.pack import Member
from wheelyard.toolchains import cuda_root
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.store import Store

_HOST_PYTHON_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV")


class Builder:
    """Builds the chosen wheels of one distribution. Use it while the project is locked."""

    def __init__(
        self, distribution: Distribution, plans: Sequence[Plan], bazel_arguments: Sequence[str] = ()
    ) -> None:
        self.distribution = distribution
        self.store = Store(distribution.project, distribution.config)
        self.jobs = [WheelJob(distribution, self.store, plan) for plan in plans]
        self.bazel = Bazel(
            distribution, self.store, [plan.build for plan in plans], bazel_arguments
        )
        self._python = functools.cache(self._make_python)

    @functools.cached_property
    def _sources(self) -> list[Member]:
        return contents.from_sources(self.distribution)

    def source_members(self) -> list[Member]:
        """The members that come from source files. `before-build` may still have to write them."""
        return [] if self.distribution.config.before_build else self._sources

    def components(self, *, for_wheels: bool) -> list[Component]:
        """The toolchains to install for Bazel and, `for_wheels`, for repair and the wheel test."""
        config, parts = self.distribution.config, self.store.components
        needed = self.bazel.needs()
        runs_commands = bool(config.command or config.before_build)
        if runs_commands or config.py_test_requires or "python" in config.placeholders:
            needed += [part for job in self.jobs for part in parts.to_run(job.plan.build)]
        if runs_commands:  # A command cannot be restarted when its Bazel turns out to need this.
            needed += parts.host_compiler
        if for_wheels:
            for job in self.jobs:
                needed += [parts.patchelf, *parts.to_strip(job.plan.build.platform)]
                needed += [part for build in job.plan.serves for part in parts.to_run(build)]
        return needed

    def prepare(self, build: Build, version: Version | None, logs: Path, step: console.Step) -> Job:
        """Run `before-build`, and return the flags and variables for Bazel, placeholders filled."""
        config = self.distribution.config
        options, value_of = config.options_for(build.platform), self._values(build, version)
        flags = [placeholders.fill(flag, value_of) for flag in options.bazel_flags]
        env = {name: placeholders.fill(value, value_of) for name, value in options.env.items()}
        job = Job(build, version, logs, flags, env)
        if "bazel" in config.placeholders:
            self.bazel.write_shim(job, self._folder(build, "bin"), step)
        if config.before_build:
            self._run("before-build", config.before_build, job, step)
            self.bazel.forget_rule_sets()
        return job

    def py_test_flags(self, build: Build) -> list[str]:
        """Flags that give the tests `py-test-requires`, and rerun them when a package changes."""
        if not (packages := self.distribution.config.py_test_requires):
            return []
        site = venv.site_packages_of(self._python(build, packages), build)
        installed = files.digest(sorted(path.name for path in site.glob("*.dist-info")))
        return [f"--test_env=PYTHONPATH={site}", f"--test_env=WHEELYARD_PACKAGES={installed}"]

    def run_command(self, job: Job, step: console.Step) -> list[Path]:
        """Run the config's `command`, and return the files that it left in `{out}`."""
        config, out = self.distribution.config, self._folder(job.build, "out")
        shutil.rmtree(out)
        out.mkdir()
        self._run("command", Command(config.command, config.requires), job, step)
        return sorted(path for path in out.rglob("*") if path.is_file())

    def _run(self, key: str, command: Command, job: Job, step: console.Step) -> None:
        python, shims = self._python(job.build, command.requires), self._folder(job.build, "bin")
        packages = venv.site_packages_of(python, job.build) if command.requires else None
        self.bazel.write_shim(job, shims, step, packages)
        value_of = self._values(job.build, job.version, command.requires)
        words = [placeholders.fill(word, value_of) for word in command.command]
        env = {
            name: value for name, value in os.environ.items() if name not in _HOST_PYTHON_VARIABLES
        }
        env |= job.env
        env["PATH"] = os.pathsep.join([str(shims), str(python.parent), env.get("PATH", os.defpath)])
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
        config, store = self.distribution.config, self.store
        packages = config.requires if requires is None else requires
        prefix = store.folder(store.components.python(build))
        values: dict[str, Callable[[], object]] = {
            "python": lambda: self._python(build, packages),
            "python-include": lambda: prefix / f"include/python{build.python}",
            "python-version": lambda: build.python_version,
            "python-tag": lambda: build.python_tag,
            "hermetic-python": lambda: build.hermetic_python,
            "version": lambda: version,
            "cuda": lambda: cuda_root.of(store, build.platform.arch),
            "cuda-version": lambda: config.cuda and config.cuda.version,
            "platform": lambda: build.platform,
            "arch": lambda: build.platform.arch,
            "bazel": lambda: self._folder(build, "bin") / "bazel",
            "out": lambda: self._folder(build, "out"),
        }
        return lambda name: str(values[name]())

    def _make_python(self, build: Build, packages: tuple[str, ...]) -> Path:
        """Make a venv of the target's Python, so that it reports the target's headers and tags."""
        folder = self._folder(build, f"python-{files.digest(packages)[:8]}")
        pins = requirements.resolve(self.store, build, packages, "the packages in `requires`")
        sysroot = pins.newer_sysroot(self.store, build)
        python = venv.create(folder, build, self.store, sysroot, for_building=True)
        if pins.lines:
            requirements.install(python, pins.lines, f"`requires` cannot be installed for {build}")
            venv.precompile(folder, build, self.store)
        return python

    def _folder(self, build: Build, name: str) -> Path:
        folder = workdir.external_scratch(self.distribution.project).joinpath(
            *self.distribution.title(build).split(), name
        )
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def builders_for(
    project: Project, builds: Sequence[Build], bazel_arguments: Sequence[str] = ()
) -> list[Builder]:
    """One for each distribution that has a wheel for any of the builds."""
    return [
        Builder(distribution, plans, bazel_arguments)
        for distribution in project.distributions
        if (plans := needed_for(distribution.config.plans, builds))
    ]


def clean(project: Project) -> None:
    builder = Builder(project.distributions[0], ())
    with workdir.locked(project):
        builder.store.install(builder.bazel.needs())
        with console.step("Stop Bazel and delete its outputs") as step:
            builder.bazel.clean(Job(project.config.matrix[0], None, project.logs("clean")), step)
