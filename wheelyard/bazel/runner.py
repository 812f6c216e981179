"""Run Bazel's commands, and turn their failures into errors."""

import json
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from wheelyard.bazel import (
    bazelrc,
    failures,
    flags,
    inputs,
    output,
    repositories,
    rule_sets,
    shim,
    standins,
)
from wheelyard.bazel.events import Events
from wheelyard.bazel.invocation import Invocation
from wheelyard.bazel.launcher import Launcher, as_utf8
from wheelyard.bazel.remote import Remote
from wheelyard.bazel.tracer import Tracer
from wheelyard.core import console, files, process, secrets
from wheelyard.core.errors import BuildError, ConfigError, UsageError
from wheelyard.core.project import Distribution
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.package import bazel_package, python_flag
from wheelyard.toolchains.package.rule_sets import RuleSets

_BAD_COMMAND_LINE, _TESTS_FAILED, _NO_TESTS = 2, 3, 4
_PARTIAL_ANSWER = 3  # Of a query under --keep_going.


class Runner(ABC):  # pylint: disable=too-many-public-methods  # One for each use of Bazel.
    """Bazel in a project's workspace. A subclass supplies the toolchains, through the bazelrc."""

    def __init__(
        self,
        distribution: Distribution,
        launcher: Launcher,
        arguments: Sequence[str],
        *,
        may_use_stand_ins: bool,
    ) -> None:
        config = distribution.config
        self.launcher = launcher
        self.tracer = Tracer()
        self.extra_packages: Path | None = None
        """One more folder for Bazel's --package_path."""
        self._workspace = distribution.project.workspace
        self._distribution = distribution
        self._arguments = arguments
        self._remote = Remote(config.remote_cache, config.remote_execution)
        self._rule_sets: RuleSets | None = None
        self._stand_ins = standins.StandIns()
        if may_use_stand_ins and config.stand_ins and standins.supports(launcher):
            self._stand_ins = standins.choose(self._workspace)
        for name in ("BUILD", "BUILD.bazel"):
            if (taken := self._workspace / bazel_package.PACKAGE / name).is_file():
                problem = f"hides the package //{bazel_package.PACKAGE}, which holds the toolchains"
                raise ConfigError(str(taken), problem, "Rename its folder.")

    @abstractmethod
    def _render_bazelrc(self, build_defaults: Sequence[str]) -> str:
        """Write the `//wheelyard` package, and return a bazelrc with a config for each build."""

    @abstractmethod
    def _install_missing(self, errors: str) -> bool:
        """Install a toolchain whose absence caused `errors`. Return whether to try again."""

    def _dependency_flags(self, locked_bazel: Path | None) -> list[str]:
        """Write the stand-ins, and return the flags for them and for Bzlmod or WORKSPACE."""
        found = standins.dependency_system_flags(self._workspace, self._stand_ins, self.launcher)
        if self._stand_ins and locked_bazel:
            found += standins.flags(self._stand_ins, self.launcher, locked_bazel)
        return found

    @property
    def _other_packages(self) -> list[Path]:
        own = python_flag.folder(self._distribution.project.root)
        return [own, self.extra_packages] if self.extra_packages else [own]

    def _known_rule_sets(self) -> RuleSets:
        known = self._stand_ins.rule_sets(self.launcher) | rule_sets.built_in(self.launcher)
        if not self._stand_ins.covers_all_rule_sets:
            looked_up = self._rule_sets
            known |= rule_sets.read_cached(self._distribution) if looked_up is None else looked_up
        relevant = rule_sets.relevant_targets(self._distribution, self.launcher)
        return {target: known[target] for target in relevant if target in known}

    def build_command(self, job: Invocation) -> list[str]:
        """The command line of `build`, without targets, for another program to run."""
        startup = [*bazelrc.STARTUP_FLAGS, f"--bazelrc={self._write_bazelrc(job)}"]
        words = [*_version_flags(job), f"--config={job.build}", *job.flags, *self._arguments]
        return [str(self.launcher.bazelisk), *startup, "build", *words]

    def build(self, job: Invocation, labels: Sequence[str], step: console.Step) -> Events:
        """The events also tell `repositories.linked_in` what the targets link."""
        words = ["build", repositories.ASPECT, f"--output_groups=+{repositories.GROUP}"]
        return self._run_traced(words, job, labels, step)

    def list_linked(self, job: Invocation, labels: Sequence[str], step: console.Step) -> Events:
        """Like `build`, but compile nothing."""
        words = ["build", repositories.ASPECT, f"--output_groups={repositories.GROUP}"]
        return self._run(words, job, labels, step)

    def test(self, job: Invocation, patterns: Sequence[str], step: console.Step) -> Events:
        """Failed tests are reported in the events. Any other failure is raised."""
        command = ["test", "--build_tests_only", *self._test_linking(job)]
        return self._run_traced(command, job, patterns, step)

    def _test_linking(self, job: Invocation) -> list[str]:
        """Bazel makes a shared library of each dependency of a test, which some settings break."""
        given = self._flags("test", job)
        is_hidden = any("-fvisibility=hidden" in flag.value for flag in given)
        cannot_share = is_hidden or self._distribution.config.cxx_runtime == "static"
        is_chosen = any(flag.name == "dynamic_mode" for flag in given)
        return ["--dynamic_mode=off"] if cannot_share and not is_chosen else []

    def run(self, job: Invocation, label: str, step: console.Step) -> Events:
        return self._run_traced(["run"], job, [label], step)

    def analyse(self, job: Invocation, patterns: Sequence[str], step: console.Step) -> Events:
        return self._run(["build", "--nobuild", "--keep_going"], job, patterns, step)

    def query(
        self, job: Invocation, expression: str, options: Sequence[str], step: console.Step
    ) -> str:
        """Run `cquery`, which resolves each select() as the build would, and return its output."""
        # Bazel rejoins the words. A single argument may be too long; --query_file garbles accents.
        self._run(["cquery", *options], job, expression.split(" "), step)
        return job.stdout.read_text(encoding="utf-8", errors="replace")

    def build_aspect(
        self, job: Invocation, name: str, group: str, patterns: Sequence[str], step: console.Step
    ) -> Events:
        """Build only an aspect's files, also for tests. A target that fails gets a warning."""
        self.find_rule_sets(job, step)
        words = ["build", f"--aspects=//{bazel_package.PACKAGE}:{name}.bzl%{name}", "--keep_going"]
        words += [f"--output_groups={group}", *_version_flags(job), f"--config={job.build}"]
        status, events = self._launch(words, job, patterns, step)
        excerpt = output.excerpt(job.log) if status else ""
        if excerpt and (self._install_missing(excerpt) or self.give_up_stand_ins(excerpt)):
            return self.build_aspect(job, name, group, patterns, step)
        if status and not events.kinds:
            raise BuildError(f"bazel build failed:\n{excerpt}", f"The whole log is {job.log}")
        if status:
            console.warn(f"some targets are left out:\n{excerpt}")
        return events

    def compile_actions(
        self, job: Invocation, patterns: Sequence[str], step: console.Step
    ) -> list[list[str]]:
        """The command line of each C, C++ and CUDA compile, from `aquery`."""
        terms = (f'- "{one[1:]}"' if one[0] == "-" else f'+ "{one}"' for one in patterns)
        expression = f'mnemonic("CppCompile|CudaCompile", deps(set() {" ".join(terms)}))'
        words = ["aquery", "--output=jsonproto", "--noinclude_artifacts", "--keep_going"]
        words += ["--features=-compiler_param_file", *_version_flags(job), f"--config={job.build}"]
        self.run_plain(
            [*words, *job.flags, *self._arguments, "--", *expression.split(" ")], job, step
        )
        found = json.loads(job.stdout.read_text(encoding="utf-8", errors="replace") or "{}")
        lines = (list(map(as_utf8, action["arguments"])) for action in found.get("actions", ()))
        return [arguments for arguments in lines if {"-c", "-o"} <= set(arguments)]

    def run_plain(self, words: Sequence[str], job: Invocation, step: console.Step) -> int:
        """Run a command that builds nothing, such as `query`, with its output in `job.stdout`."""
        status = self._execute(words, job, step, capture=True)
        if status != 0 and self.give_up_stand_ins(job.log.read_text(encoding="utf-8")):
            return self.run_plain(words, job, step)
        return status

    def output_base(self, job: Invocation, step: console.Step) -> Path:
        self.run_plain(["info", "output_base"], job, step)
        return Path(self.launcher.decode(os.fsdecode(job.stdout.read_bytes())).rstrip("\n"))

    def clean(self, job: Invocation, step: console.Step) -> None:
        """Delete the output base, which also stops the server."""
        if self.run_plain(["clean", "--expunge"], job, step) != 0:
            excerpt = output.excerpt(job.log)
            raise BuildError(f"bazel clean failed:\n{excerpt}", f"The whole log is {job.log}")

    def find_rule_sets(self, job: Invocation, step: console.Step) -> None:
        """Look up, once, which of the supported rule sets the workspace has."""
        if self._rule_sets is not None or self._stand_ins.covers_all_rule_sets:
            return
        wanted = rule_sets.relevant_targets(self._distribution, self.launcher)
        # `build` takes all of the project's flags, and without analysis it discards no cache.
        command = ["build", "--nobuild", "--noanalyze", "--keep_going"]
        command.append(f"--config={bazelrc.config_for_loading(job.build)}")
        lookup = replace(job, logs=job.logs / "rule-sets")

        def existing(labels: list[str]) -> list[str]:
            return self._launch(command, lookup, labels, step)[1].matched

        found = rule_sets.find(wanted, self._workspace, self.launcher, existing)
        if rule_sets.read_cached(self._distribution) not in ({}, found):
            # Flags from a stale result, such as another Bazel's, may have spoiled this lookup.
            rule_sets.write_cached(self._distribution, {})
            self.find_rule_sets(job, step)
            return
        self._rule_sets = found
        rule_sets.write_cached(self._distribution, found)

    def forget_rule_sets(self) -> None:
        """Call this after a command that may have changed the workspace."""
        self._rule_sets = None

    def query_any_config(self, job: Invocation, words: Sequence[str], step: console.Step) -> str:
        """Run `query`, which follows every branch of a select(), and return what it could load."""
        self.find_rule_sets(job, step)
        # A build's flags may name registries or overrides. Under `common`, query skips the others.
        usable = (flag for flag in self._flags("build", job) if flag.name.isidentifier())
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".bazelrc") as more:
            more.writelines(f"common {bazelrc.quote(flag.text)}\n" for flag in usable)
            more.flush()
            status = self._execute(
                ["query", "--keep_going", *words], job, step, capture=True, rc=more.name
            )
        if self.give_up_stand_ins(job.log.read_text(encoding="utf-8")):
            return self.query_any_config(job, words, step)
        if status not in (0, _PARTIAL_ANSWER):
            excerpt = output.excerpt(job.log)
            raise BuildError(f"bazel query failed:\n{excerpt}", f"The whole log is {job.log}")
        return os.fsdecode(job.stdout.read_bytes())

    def write_shim(
        self, job: Invocation, folder: Path, step: console.Step, packages: Path | None = None
    ) -> None:
        """Write `bazel` and `bazelisk` scripts in `folder` that add the job's flags."""
        self.find_rule_sets(job, step)
        words = [*inputs.FLAGS, repositories.ASPECT, f"--output_groups=+{repositories.GROUP}"]
        words += [*shim.event_flags(folder), *_version_flags(job), *job.flags]
        text = bazelrc.render_for_shim(
            self._write_bazelrc(job), job.build, [*words, *self._arguments]
        )
        shim.write(folder, self.launcher, text, packages)

    def trace_shim(self, job: Invocation, folder: Path) -> list[Events]:
        """Report what the Bazel commands of a project's own program have read, and return them."""
        taken = shim.take_events(folder, self.launcher)
        found = [events for events in taken if events.command in ("build", "run", "test")]
        for events in found:
            self._trace_inputs(events, self._trace_flags(events.command, job, events.arguments))
        return found

    def shaping_flags(self, job: Invocation) -> tuple[str, ...]:
        """The flags of `build` that can change its outputs, without secrets or our own paths."""
        cache, own = str(files.cache_folder()), self._bazelrc_path
        return tuple(
            secrets.redact_argument(flag.text, only_named=True).replace(cache, "$WHEELYARD_CACHE")
            for flag in self._flags("build", job)
            if not (flag.is_neutral or (flag.sources[0] == own and cache in flag.text))
        )

    def is_asked_to_debug(self, job: Invocation) -> bool:
        """Whether the command line chooses `-c dbg`, also through a `--config`."""
        modes = [flag for flag in self._flags("build", job) if flag.name == "compilation_mode"]
        return modes[-1].value == "dbg" and None in modes[-1].sources

    def bazelrc_files(self, job: Invocation) -> list[Path]:
        """With those that are imported if they exist."""
        return flags.Bazelrcs(self._write_bazelrc(job), self._workspace).named

    def give_up_stand_ins(self, errors: str) -> bool:
        """Stop using the stand-ins if they caused `errors`. Return whether to try again."""
        if not (self._stand_ins and standins.caused(errors)):
            return False
        console.note("the stand-ins are not enough, so Bazel will fetch the real modules")
        self._stand_ins = standins.StandIns()
        self.forget_rule_sets()
        return True

    def _flags(self, command: str, job: Invocation, more: Sequence[str] = ()) -> list[flags.Flag]:
        own, config = self._write_bazelrc(job), self._distribution.project.root / "pyproject.toml"
        given = flags.parse([*_version_flags(job), f"--config={job.build}"], own)
        given += flags.parse([*job.flags, *more], config) + flags.parse(self._arguments, None)
        found = flags.Bazelrcs(own, self._workspace).flags(command, given)
        flags.hide_secrets(found, shared=(own, config, self._workspace / ".bazelrc"))
        return found

    def _trace_flags(self, command: str, job: Invocation, more: Sequence[str] = ()) -> set[str]:
        """Return the variables that the config or a flag sets."""
        found = self._flags(command, job, more)
        variables = {flag.variable or "" for flag in found if "=" in flag.value}
        variables |= {*job.env, *self.launcher.variables}
        self.tracer.add_flags(found, self._bazelrc_path, variables)
        return variables

    def _trace_inputs(self, events: Events, own_variables: set[str]) -> None:
        found = inputs.of_command(events, self._workspace, own_variables)
        if not self.launcher.locked:
            found.files.update(bazel_version.files_that_choose(self._workspace))
            if self.launcher.version != bazel_version.requested_version(self._workspace, {}, None):
                found.unfixed.append(
                    f"Bazel {self.launcher.version} is chosen by {bazel_version.VARIABLE}, and is "
                    "not locked. Put it into .bazelversion"
                )
        self.tracer.add_inputs(found)

    def _run_traced(
        self, command: list[str], job: Invocation, targets: Sequence[str], step: console.Step
    ) -> Events:
        variables = self._trace_flags(command[0], job)
        events = self._run([*command, *inputs.FLAGS], job, targets, step)
        self._trace_inputs(events, variables)
        return events

    def _run(
        self, command: list[str], job: Invocation, targets: Sequence[str], step: console.Step
    ) -> Events:
        self.find_rule_sets(job, step)
        words = [*command, *_version_flags(job), f"--config={job.build}"]
        status, events = self._launch(words, job, targets, step)
        if not self._remote.is_usable(status, job.log):
            self._remote = Remote()
            if status != 0:
                self.forget_rule_sets()  # Their lookup failed too.
                return self._run(command, job, targets, step)
        if status in (0, _NO_TESTS):
            output.replay(job.log, step)
            return events
        if status == _TESTS_FAILED and not all(run.passed for run in events.tests):
            return events
        excerpt = output.excerpt(job.log)
        if self._install_missing(excerpt) or self.give_up_stand_ins(excerpt):
            return self._run(command, job, targets, step)
        error = UsageError if status == _BAD_COMMAND_LINE else BuildError
        problem = f"bazel {command[0]} failed for {self._distribution.title(job.build)}:\n{excerpt}"
        raise error(problem, f"{failures.advice(excerpt)}The whole log is {job.log}")

    def _launch(
        self, command: list[str], job: Invocation, targets: Sequence[str], step: console.Step
    ) -> tuple[int, Events]:
        # The events include the whole environment, secrets included, so they are not kept.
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
            status = self._execute(words, job, step, capture=command[0] == "cquery")
            return status, Events.read(event_file, self.launcher.decode)

    def _execute(
        self,
        words: Sequence[str],
        job: Invocation,
        step: console.Step,
        *,
        capture: bool,
        rc: str = "",
    ) -> int:
        job.logs.mkdir(parents=True, exist_ok=True)
        job.log.unlink(missing_ok=True)
        self._flags(words[0], job)  # Hides their secrets from the log.
        command: process.Command = [
            self.launcher.bazelisk,
            *bazelrc.STARTUP_FLAGS,
            f"--bazelrc={self._bazelrc_path}",
            *([f"--bazelrc={rc}"] if rc else []),
            words[0],
            "--color=no",
            "--curses=no",
            *words[1:],
        ]
        env, show = {**os.environ, **self.launcher.variables, **job.env}, output.progress(step)
        with job.stdout.open("wb") if capture else nullcontext() as results:
            return process.run_logged(
                command, job.log, show, cwd=self._workspace, env=env, results=results
            )

    def _write_bazelrc(self, job: Invocation) -> Path:
        for_py_wheel = []
        if self._distribution.config.target and job.version is not None:
            for_py_wheel = [f"--define=VERSION={job.version}", f"--embed_label={job.version}"]
        text = self._render_bazelrc(for_py_wheel)
        if self._distribution.project.sdist:
            text += "startup --max_idle_secs=600\n"  # Nobody runs `clean` there.
            # An sdist may lack the files of a BUILD file's other targets.
            text += "common --noincompatible_disallow_empty_glob\n"
        files.replace_file(self._bazelrc_path, text.encode())
        python_flag.set_default(self._distribution.project.root, job.build.python)
        return self._bazelrc_path

    @property
    def _bazelrc_path(self) -> Path:
        return self._distribution.project.artifacts / "bazelrc"


def _version_flags(job: Invocation) -> list[str]:
    return [] if job.version is None else [f"--//{bazel_package.PACKAGE}:version={job.version}"]
