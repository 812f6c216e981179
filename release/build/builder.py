"""Build the wheels of the matrix, with the locked toolchains."""

from collections.abc import Sequence
from pathlib import Path

from wheelyard.bazel.job import Job
from wheelyard.bazel.locked import Bazel
from wheelyard.bazel.tracer import Tracer
from wheelyard.core import console, files
from wheelyard.core.plans import Plan, needed_for
from wheelyard.core.platforms import Build
from wheelyard.core.project import Distribution, Project
from wheelyard.release import workdir
from wheelyard.release.build.base import BaseBuilder
from wheelyard.release.job import WheelJob
from wheelyard.release.testing import requirements, venv
from wheelyard.toolchains import cuda_root
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.store import Store


class Builder(BaseBuilder):
    """Builds the chosen wheels of one distribution."""

    bazel: Bazel

    def __init__(
        self,
        distribution: Distribution,
        plans: Sequence[Plan],
        bazel_arguments: Sequence[str] = (),
        tracer: Tracer | None = None,
    ) -> None:
        super().__init__(distribution, tracer)
        self.store = Store(distribution.project, distribution.config)
        self.jobs = [WheelJob(distribution, self.store, plan) for plan in plans]
        self.bazel = Bazel(
            distribution, self.store, [plan.build for plan in plans], bazel_arguments
        )
        self.bazel.tracer = self.tracer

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

    def py_test_flags(self, build: Build) -> list[str]:
        """Flags that give the tests `py-test-requires`, and rerun them when a package changes."""
        if not (packages := self.distribution.config.py_test_requires):
            return []
        site = venv.site_packages_of(self._python(build, packages), build)
        installed = files.digest(sorted(path.name for path in site.glob("*.dist-info")))
        return [f"--test_env=PYTHONPATH={site}", f"--test_env=WHEELYARD_PACKAGES={installed}"]

    def _python_include(self, build: Build) -> Path:
        prefix = self.store.folder(self.store.components.python(build))
        return prefix / f"include/python{build.python}"

    def _cuda_root(self, build: Build) -> Path:
        return cuda_root.of(self.store, build.platform.arch)

    def _create_venv(self, folder: Path, build: Build, packages: tuple[str, ...]) -> Path:
        pins = requirements.resolve(self.store, build, packages, "the packages in `requires`")
        sysroot = pins.newer_sysroot(self.store, build)
        python = venv.create(folder, build, self.store, sysroot, for_building=True)
        if pins.lines:
            requirements.install(python, pins, f"`requires` cannot be installed for {build}")
            venv.precompile(folder, build, self.store)
        return python


def builders_for(
    project: Project,
    builds: Sequence[Build],
    bazel_arguments: Sequence[str] = (),
    tracer: Tracer | None = None,
) -> list[Builder]:
    """One for each distribution that has a wheel for any of the builds."""
    return [
        Builder(distribution, plans, bazel_arguments, tracer)
        for distribution in project.distributions
        if (plans := needed_for(distribution.config.plans, builds))
    ]


def clean(project: Project) -> None:
    builder = Builder(project.distributions[0], ())
    with workdir.locked(project):
        builder.store.install(builder.bazel.needs())
        with console.step("Stop Bazel and delete its outputs") as step:
            builder.bazel.clean(Job(project.config.matrix[0], None, project.logs("clean")), step)
