"""Run the task at one commit after another, and keep the results so that a bisection can resume."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress

import msgspec

from wheelyard.ci.bisect.command import Command
from wheelyard.ci.bisect.search import Verdict
from wheelyard.ci.own_checkout import OwnCheckout
from wheelyard.core import console, files, process, symptoms
from wheelyard.core.errors import UsageError
from wheelyard.core.symptoms import Failure

_RUNS_OF_BAZEL_TEST, _RUNS_OF_TASK = 8, 3
# A trial must not write the job's summary or outputs.
_UNSET = ("GITHUB_OUTPUT", "GITHUB_REF", "GITHUB_STEP_SUMMARY")


class TimeIsUp(KeyboardInterrupt):
    """The time limit has passed, which stops the step as Ctrl-C would."""


class State(msgspec.Struct):
    """What is known so far. `key` stands for the commits and the task."""

    key: str
    failure: Failure | None = None
    is_flaky: bool = False
    is_narrowed: bool = True
    verdicts: dict[str, Verdict] = {}
    packages: dict[str, list[str]] = {}
    """By commit, what its failed wheel test had installed."""
    runs: int = 0


class Trials:
    """Implements `Judge`."""

    def __init__(self, checkout: OwnCheckout, command: Command, key: str, deadline: float) -> None:
        self._checkout, self._command, self._deadline = checkout, command, deadline
        self._store, self.state = checkout.folder / "state.json", State(key)
        with suppress(FileNotFoundError, msgspec.DecodeError):
            if (stored := msgspec.json.decode(self._store.read_bytes(), type=State)).key == key:
                self.state = stored
                console.note(f"going on after {stored.runs} runs")

    def find_failure(self, bad: str) -> Failure | None:
        """If the task passes at first and then fails, the state says that it is flaky."""
        for attempt in range(0 if self.state.failure else _RUNS_OF_TASK):
            if failure := self._run(bad, self._command):
                if failure.symptoms[0].subject == UsageError.__name__:
                    self._checkout.remove()
                    raise UsageError(failure.error)
                self.state.failure, self.state.is_flaky = failure, attempt > 0
                self._save()
                break
        return self.state.failure

    def first(self, commit: str) -> Verdict:
        if commit not in self.state.verdicts:
            self.state.verdicts[commit] = self._judge(commit)
            self._save()
        return self.state.verdicts[commit]

    def stays_bad(self, commit: str) -> bool:
        return self._judge(commit) == Verdict.BAD

    def stays_good(self, commit: str) -> bool:
        assert self.state.failure
        if self.state.failure.symptoms[0].is_of_bazel_test:
            return self._judge(commit, _RUNS_OF_BAZEL_TEST) == Verdict.GOOD
        return all(self._judge(commit) == Verdict.GOOD for _ in range(_RUNS_OF_TASK))

    def passes_whole(self, commit: str) -> bool:
        """A test that the config left out at a commit may fail there when it is named."""
        if not self.state.is_narrowed or self._narrow == self._command:
            return False
        if self._verdict(commit, self._command) != Verdict.GOOD:
            return False
        self.state.is_narrowed, self.state.verdicts = False, {commit: Verdict.GOOD}
        self._save()
        return True

    @property
    def _narrow(self) -> Command:
        assert self.state.failure
        return (
            self._command.narrowed(self.state.failure) if self.state.is_narrowed else self._command
        )

    def _judge(self, commit: str, times: int = 1) -> Verdict:
        narrow = self._narrow
        verdict = self._verdict(commit, narrow.repeated(times) if times > 1 else narrow)
        if verdict == Verdict.OTHER and narrow != self._command:  # It may lack the test or build.
            return self._verdict(commit, self._command)
        return verdict

    def _verdict(self, commit: str, command: Command) -> Verdict:
        assert self.state.failure
        if (failure := self._run(commit, command)) is None:
            return Verdict.GOOD
        self.state.packages[commit] = list(failure.packages)
        return Verdict.BAD if self.state.failure.symptoms[0] in failure.symptoms else Verdict.OTHER

    def _run(self, commit: str, command: Command) -> Failure | None:
        if time.monotonic() >= self._deadline:
            raise TimeIsUp
        report, log = self._checkout.folder / "failure.json", self._checkout.folder / "trial.log"
        report.unlink(missing_ok=True)
        with console.step(f"Run {command.task} at {commit[:12]}") as step:
            self._checkout.switch(commit)
            if not (self._checkout.root / "pyproject.toml").is_file():
                step.outcome = "it has no project"
                return Failure(step.outcome, [symptoms.Symptom("project", "")])
            status = self._execute(command, {symptoms.FILE_VARIABLE: str(report)})
            self.state.runs += 1
            if status == 0:
                step.outcome = "passes"
                return None
            if not report.exists():  # Such as a flag that the task does not have.
                raise UsageError(f"{command.task} ended with status {status}:\n{process.tail(log)}")
            failure = msgspec.json.decode(report.read_bytes(), type=Failure)
            subject, detail = failure.symptoms[0]
            step.outcome = textwrap.shorten(f"fails ({subject}: {detail}", 100) + ")"
            return failure

    def _execute(self, command: Command, variables: dict[str, str]) -> int:
        env = {name: value for name, value in os.environ.items() if name not in _UNSET}
        with (
            (self._checkout.folder / "trial.log").open("wb") as log,
            subprocess.Popen(
                [sys.executable, "-Pm", "wheelyard", *command.words],
                cwd=self._checkout.root,
                env=env | variables | {symptoms.RETEST_VARIABLE: "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            ) as child,
        ):
            try:
                return child.wait(self._deadline - time.monotonic())
            except subprocess.TimeoutExpired as error:
                raise TimeIsUp from error
            finally:
                child.send_signal(signal.SIGINT)  # It stops Bazel's command in turn.

    def _save(self) -> None:
        files.replace_file(self._store, msgspec.json.encode(self.state))
