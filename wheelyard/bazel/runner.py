"""Runs Bazel for the builds of a matrix."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from wheelyard.bazel import bazelrc, failures, launcher, output, rule_sets, standins
from wheelyard.bazel.events import Events
from wheelyard.bazel.job import Job
from wheelyard.bazel.remote import Remote
from wheelyard.core import console, files, process
from wheelyard.core.errors import BuildError, ConfigError, UsageError
from wheelyard.core.platforms import Build
from wheelyard.core.project import Distribution
from wheelyard.toolchains import bazel_package
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.rule_sets import RuleSets
from wheelyard.toolchains.store import Store

_BAD_COMMAND_LINE, _TESTS_FAILED, _NO_TESTS = 2, 3, 4
_NONE = standins.StandIns()
_FOR_RUN = 'for word; do [ "$word" = run ] && export PYTHONPATH={}; done\n'
_SHIM = """#!/bin/sh
[ "$1" = --version ] && exec {bazelisk} --version
{packages}exec {bazelisk} {startup} "$@"
"""


class Bazel:
    """Bazel in a project's workspace, with the toolchains of some builds."""

    def __init__(
        self,
        distribution: Distribution,
        store: Store,
        builds: Sequence[Build],
        arguments: Sequence[str] = (),
    ) -> None:
        self._distribution = distribution
        self._store = store
        self._builds = builds
        self._arguments = arguments
        self._remote = Remote(
            distribution.config.remote_cache, distribution.config.remote_execution
        )
        self._rule_sets: RuleSets | None = None
        self.launcher = launcher.choose(distribution.project.workspace, store)
        may_stand_in = standins.can_serve(self.launcher) and distribution.config.stand_ins
        self._stand_ins = (
            standins.suiting(distribution.project.workspace) if may_stand_in else _NONE
        )
        for name in ("BUILD", "BUILD.bazel"):
            if (taken := distribution.project.workspace / bazel_package.PACKAGE / name).is_file():
                problem = f"hides the package //{bazel_package.PACKAGE}, which holds the toolchains"
                raise ConfigError(str(taken), problem, "Rename its folder.")

    def needs(self) -> list[Component]:
        """What must be installed before Bazel runs."""
        parts = self._store.components
        needed = list(self.launcher.needs)
        for build in self._builds:
            needed += parts.to_compile(build) + parts.to_emulate(build.platform)
            needed.append(parts.python(self._store.tools_build(build)))
        return needed

    def setting(self) -> bazelrc.Setting:
        distribution, store, stand_ins = self._distribution, self._store, self._stand_ins
        flags = standins.system_flags(distribution.project.workspace, stand_ins, self.launcher)
        if stand_ins and self.launcher.locked:
            flags += standins.flags(stand_ins, self.launcher, store.folder(self.launcher.locked))
        known = stand_ins.rule_sets(self.launcher) | rule_sets.of_bazel(self.launcher)
        if not stand_ins.are_all_rule_sets:
            known |= (
                rule_sets.remembered(distribution) if self._rule_sets is None else self._rule_sets
            )
        found = {
            one: known[one] for one in rule_sets.wanted(distribution, self.launcher) if one in known
        }
        tools = bool(self._builds) and self._has_host_tools()
        presented = bazel_package.present(store, self._builds, found, with_host_tools=tools)
        return bazelrc.Setting(
            presented,
            self._builds,
            self.launcher,
            flags,
            self._remote,
            distribution.config.uses_project_compiler,
            rule_sets.Flags(
                distribution,
                store,
                self.launcher,
                found,
                presented,
                not stand_ins.are_all_rule_sets,
            ),
        )

    def toolchain_digest(self, build: Build) -> str:
        parts = self._store.components
        bazel = [self.launcher.locked] if self.launcher.locked else []
        compiling = self._store.digest(*parts.to_compile(build), *bazel)
        return files.digest(compiling, self.launcher.version)

    def build(self, job: Job, labels: Sequence[str], step: console.Step) -> Events:
        return self._run(["build"], job, labels, step)

    def test(self, job: Job, patterns: Sequence[str], step: console.Step) -> Events:
        """A failed test is in the events. Any other failure is raised."""
        return self._run(["test", "--build_tests_only"], job, patterns, step)

    def run(self, job: Job, label: str, step: console.Step) -> Events:
        return self._run(["run"], job, [label], step)

    def analyse(self, job: Job, patterns: Sequence[str], step: console.Step) -> Events:
        return self._run(["build", "--nobuild", "--keep_going"], job, patterns, step)

    def query(self, job: Job, expression: str, options: Sequence[str], step: console.Step) -> str:
        """The answer of `cquery`, which follows each select() as the build would."""
        # Bazel joins the words again. One may be too long, and --query_file garbles accents.
        self._run(["cquery", *options], job, expression.split(" "), step)
        return job.stdout.read_text(encoding="utf-8", errors="replace")

    def run_plain(self, words: Sequence[str], job: Job, step: console.Step) -> int:
        """Run a command that builds nothing, such as `query`, with its output in `job.stdout`."""
        job.logs.mkdir(parents=True, exist_ok=True)
        status = self._execute(words, job, step, has_answer=True)
        if status != 0 and self.give_up_stand_ins(job.log.read_text(encoding="utf-8")):
            return self.run_plain(words, job, step)
        return status

    def clean(self, job: Job, step: console.Step) -> None:
        """Delete the output base, which also stops the server."""
        if self.run_plain(["clean", "--expunge"], job, step) != 0:
            excerpt = output.excerpt(job.log)
            raise BuildError(f"bazel clean failed:\n{excerpt}", f"The whole log is {job.log}")

    def find_rule_sets(self, job: Job, step: console.Step) -> None:
        """Ask Bazel, once, which of the rule sets that take our toolchains the workspace has."""
        if self._rule_sets is not None or self._stand_ins.are_all_rule_sets:
            return
        wanted = rule_sets.wanted(self._distribution, self.launcher)
        # `build` takes all of the project's flags, and without analysis it discards no cache.
        command = ["build", "--nobuild", "--noanalyze", "--keep_going"]
        command.append(f"--config={bazelrc.config_for_loading(job.build)}")
        asking = replace(job, logs=job.logs / "rule-sets")
        found = rule_sets.find(
            wanted,
            self._distribution.project.workspace,
            self.launcher,
            lambda labels: self._launch(command, asking, labels, step)[1].matched,
        )
        if rule_sets.remembered(self._distribution) not in ({}, found):
            # The flags of the last answer, such as another Bazel's, may have spoiled this one.
            rule_sets.remember(self._distribution, {})
            self.find_rule_sets(job, step)
            return
        self._rule_sets = found
        rule_sets.remember(self._distribution, found)

    def forget_rule_sets(self) -> None:
        """For after a command that may have changed the workspace."""
        self._rule_sets = None

    def write_shim(
        self, job: Job, folder: Path, step: console.Step, packages: Path | None = None
    ) -> None:
        """Put a `bazel` and a `bazelisk` that carry the job's flags into `folder`.

        A Python program that they run can import the `packages`.
        """
        self.find_rule_sets(job, step)
        flags = [*_stamp(job), *job.flags, *self._arguments]
        own = folder / "bazelrc"
        own.write_text(
            bazelrc.render_for_commands(self._write_bazelrc(job), job.build, flags), "utf-8"
        )
        # A script may start it with an environment of its own.
        variables = (f"{name}={value}" for name, value in self.launcher.variables.items())
        script = _SHIM.format(
            packages=_FOR_RUN.format(shlex.quote(str(packages))) if packages else "",
            bazelisk=shlex.join(["/usr/bin/env", *variables, str(self.launcher.bazelisk)]),
            startup=shlex.join([*bazelrc.STARTUP_FLAGS, f"--bazelrc={own}"]),
        )
        for name in ("bazel", "bazelisk"):
            (folder / name).write_bytes(os.fsencode(script))
            (folder / name).chmod(0o755)

    def give_up_stand_ins(self, errors: str) -> bool:
        """True if they are the cause of these errors, so that another attempt may succeed."""
        if not (self._stand_ins and standins.fell_short(errors)):
            return False
        console.say("note    the project needs more than the stand-ins have, so Bazel will fetch")
        self._stand_ins = _NONE
        self.forget_rule_sets()
        return True

    def _run(
        self, command: list[str], job: Job, targets: Sequence[str], step: console.Step
    ) -> Events:
        self.find_rule_sets(job, step)
        words = [*command, *_stamp(job), f"--config={job.build}"]
        status, events = self._launch(words, job, targets, step)
        if not self._remote.is_usable(status, job.log):
            self._remote = Remote()
            if status != 0:
                self.forget_rule_sets()  # That question failed too.
                return self._run(command, job, targets, step)
        if status in (0, _NO_TESTS):
            output.replay(job.log, step)
            return events
        if status == _TESTS_FAILED and not all(run.passed for run in events.tests):
            return events
        excerpt = output.excerpt(job.log)
        if failures.NO_COMPILER.search(excerpt) and not self._has_host_tools():
            # Only now is it known that this cross build compiles a tool of its own.
            self._store.install(self._store.components.host_compiler)
            return self._run(command, job, targets, step)
        if self.give_up_stand_ins(excerpt):
            return self._run(command, job, targets, step)
        error = UsageError if status == _BAD_COMMAND_LINE else BuildError
        problem = f"bazel {command[0]} failed for {self._distribution.title(job.build)}:\n{excerpt}"
        raise error(problem, f"{failures.advice(excerpt)}The whole log is {job.log}")

    def _launch(
        self, command: list[str], job: Job, targets: Sequence[str], step: console.Step
    ) -> tuple[int, Events]:
        job.logs.mkdir(parents=True, exist_ok=True)
        # The events hold the whole environment, secrets included, so they are not kept.
        with tempfile.TemporaryDirectory() as scratch:
            event_file = Path(scratch, "events.json")
            event_file.touch()
            words = [
                *command,
                f"--profile={job.logs / 'profile.json.gz'}",
                f"--build_event_json_file={event_file}",
                "--nobuild_event_json_file_path_conversion",
                *job.flags,
                *self._arguments,
                "--",
                *targets,
            ]
            status = self._execute(words, job, step, has_answer=command[0] == "cquery")
            with event_file.open(encoding="utf-8", errors="replace") as lines:
                return status, Events.parse(lines)

    def _execute(
        self, words: Sequence[str], job: Job, step: console.Step, *, has_answer: bool
    ) -> int:
        job.log.unlink(missing_ok=True)
        command: process.Command = [
            self.launcher.bazelisk,
            *bazelrc.STARTUP_FLAGS,
            f"--bazelrc={self._write_bazelrc(job)}",
            words[0],
            "--color=no",
            "--curses=no",
            *words[1:],
        ]
        env, show = {**os.environ, **self.launcher.variables, **job.env}, output.progress(step)
        with job.stdout.open("wb") if has_answer else nullcontext() as results:
            workspace = self._distribution.project.workspace
            return process.run_logged(
                command, job.log, show, cwd=workspace, env=env, results=results
            )

    def _has_host_tools(self) -> bool:
        return all(
            self._store.folder(part).is_dir() for part in self._store.components.host_compiler
        )

    def _write_bazelrc(self, job: Job) -> Path:
        for_py_wheel = []
        if self._distribution.config.target and job.version is not None:
            for_py_wheel = [f"--define=VERSION={job.version}", f"--embed_label={job.version}"]
        text = bazelrc.render(self._distribution.project.workspace, self.setting(), for_py_wheel)
        path = self._distribution.project.artifacts / "bazelrc"
        files.replace_file(path, text.encode())
        return path


def _stamp(job: Job) -> list[str]:
    return [f"--//{bazel_package.PACKAGE}:version={job.version}"] * (job.version is not None)
