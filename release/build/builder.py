"""Runs Bazel and the project's own commands for one distribution, with its flags and variables."""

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
from wheelyard.core.platforms import Build
from wheelyard.core.project import Distribution, Project
from wheelyard.release.testing import requirements, venv
from wheelyard.toolchains import cuda_root
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.store import Store

_OF_ANOTHER_PYTHON = ("PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV")


def work_folder(project: Project) -> Path:
    """Outside the workspace, where `//...` would find the BUILD files of Python packages.

    Its path never changes, so that Bazel keeps what it derived from it.
    """
    return files.cache_folder() / "work" / files.digest(os.fsencode(project.root))[:20]


class Builder:
    """Use it while `holding` the project."""

    def __init__(
        self,
        distribution: Distribution,
        builds: Sequence[Build],
        bazel_arguments: Sequence[str] = (),
    ) -> None:
        self.distribution = distribution
        self.store = Store(distribution.project, distribution.config)
        self.bazel = Bazel(distribution, self.store, builds, bazel_arguments)
        self._builds = builds
        self._python = functools.cache(self._make_python)

    def needs(self) -> list[Component]:
        config, parts = self.distribution.config, self.store.components
        needed = self.bazel.needs()
        runs_commands = bool(config.command or config.before_build)
        if runs_commands or config.py_test_requires or "python" in config.placeholders:
            needed += [part for build in self._builds for part in parts.to_run(build)]
        # A command cannot be run again when its Bazel turns out to need this.
        return needed + parts.host_compiler * runs_commands

    def prepare(self, build: Build, version: Version | None, logs: Path, step: console.Step) -> Job:
        """Run `before-build`, and return what Bazel is to be given."""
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
        """Give `py-test-requires` to the tests. Another version of a package runs them again."""
        if not (packages := self.distribution.config.py_test_requires):
            return []
        site = venv.site_packages_of(self._python(build, packages), build)
        installed = files.digest(sorted(path.name for path in site.glob("*.dist-info")))
        return [f"--test_env=PYTHONPATH={site}", f"--test_env=WHEELYARD_PACKAGES={installed}"]

    def run_command(self, job: Job, step: console.Step) -> list[Path]:
        """The files that `command` left in `{out}`."""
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
        env = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_PYTHON}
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
        """The target's own, so that what it says of headers, suffixes and tags is true."""
        folder = self._folder(build, f"python-{files.digest(packages)[:8]}")
        pins = requirements.resolve(self.store, build, packages, "the packages in `requires`")
        python = venv.create(folder, build, self.store, pins.newer_sysroot(self.store, build))
        if pins.lines:
            requirements.install(python, pins.lines, f"`requires` cannot be installed for {build}")
            venv.precompile(folder, build, self.store)
        return python

    def _folder(self, build: Build, name: str) -> Path:
        folder = work_folder(self.distribution.project).joinpath(
            *self.distribution.title(build).split(), name
        )
        folder.mkdir(parents=True, exist_ok=True)
        return folder
