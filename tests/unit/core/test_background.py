"""Stages in threads: one log in order, and one failure that stops them all."""

import json
import os
import signal
import threading
from contextlib import suppress

import pytest

from wheelyard.core import background, console, process, timeline
from wheelyard.core.errors import BuildError, CheckError


def sleep(folder, started):
    """Only a signal ends it within the tests' timeout."""
    with console.step("Sleep"):
        command = ["sh", "-c", "echo started; exec sleep 5000"]
        process.run_logged(command, folder / "log", lambda _: started.set(), cwd=folder, env={})


def fail_after(started, error):
    started.wait()
    with console.step("Fail"):
        raise error


def words_of(capsys):
    return [" ".join(line.split()[:2]) for line in capsys.readouterr().err.splitlines()]


def test_output_is_in_the_order_of_submission_and_groups_never_nest(capsys, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    second_is_done = threading.Event()

    def first():
        with console.step("First") as step:
            second_is_done.wait()
            step.show("one")

    def second():
        with console.step("Second") as step:
            step.show("two")
        console.warn("late")
        second_is_done.set()
        return 2

    with background.running(2) as beside, console.step("Main"):
        beside.submit(first)
        assert beside.submit(second).result() == 2
    assert words_of(capsys) == [
        *("::group::Main", "::endgroup::", "ok Main"),
        *("::group::First", "one", "::endgroup::", "ok First"),
        *("::group::Second", "two", "::endgroup::", "ok Second", "warning: late"),
    ]


def test_a_threads_failure_stops_the_main_program_and_the_waiting_work(tmp_path, capsys):
    started, ran = threading.Event(), []

    def work():
        with background.running(1) as beside:
            beside.submit(lambda: fail_after(started, CheckError("own")))
            beside.submit(lambda: ran.append(1))
            sleep(tmp_path, started)

    with pytest.raises(CheckError, match="own"):
        work()
    assert words_of(capsys) == ["start Sleep", "stopped Sleep", "start Fail", "FAILED Fail"]
    assert not ran
    assert process.run(["true"]).returncode == 0


@pytest.mark.parametrize("error", [BuildError("own"), KeyboardInterrupt()])
@pytest.mark.parametrize("captured", [False, True])
def test_the_main_threads_failure_stops_the_others(tmp_path, error, captured):
    started = threading.Event()

    def quietly():
        started.set()
        process.output_of(["sleep", "5000"], CheckError, "not its own")

    def work():
        with background.running(1) as beside:
            beside.submit(quietly if captured else lambda: sleep(tmp_path, started))
            fail_after(started, error)

    with pytest.raises(type(error)) as raised:
        work()
    assert raised.value is error


def test_a_later_failure_does_not_wait_for_earlier_work(tmp_path):
    started = threading.Event()

    def work():
        with background.running(2) as beside:
            beside.submit(lambda: sleep(tmp_path, started))
            beside.submit(lambda: fail_after(started, CheckError("own")))

    with pytest.raises(CheckError, match="own"):
        work()


def test_the_trace_has_each_threads_steps_also_after_a_failure(tmp_path):
    started = threading.Event()

    def work():
        with timeline.traced(tmp_path / "trace.json"), background.running(1) as beside:
            beside.submit(lambda: fail_after(started, CheckError("own")))
            sleep(tmp_path, started)

    with pytest.raises(CheckError):
        work()
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slept, failed = [one for one in events if one["ph"] == "X"][-2:]
    assert (slept["args"], failed["args"]) == ({"verdict": "stopped"}, {"verdict": "FAILED"})
    assert slept["tid"] != failed["tid"]
    assert slept["ts"] < failed["ts"] < slept["ts"] + slept["dur"]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_server_in_its_own_session_holds_nothing_up(tmp_path, is_stopped):
    server = "setsid sh -c 'echo $$ > pid; exec sleep 5000' & until [ -s pid ]; do :; done"
    rest, lines = "exec sleep 5000" if is_stopped else "(sleep 0.3; echo late) &", []

    def show(line):
        lines.append(line)
        if is_stopped:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        command = ["sh", "-c", f"{server}; echo started; {rest}"]
        process.run_logged(command, tmp_path / "log", show, cwd=tmp_path, env=os.environ)
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    assert lines == ["started"] + ["late"] * (not is_stopped)
