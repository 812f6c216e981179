"""Run programs, and stop them when wheelyard is stopped."""

import io
import math
import os
import select
import shlex
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from wheelyard.core.errors import WheelyardError
from wheelyard.core.secrets import redact, redact_argument

Command = Sequence[str | Path]

_SECONDS_TO_STOP = 30
_SECONDS_TO_POLL, _SECONDS_TO_DRAIN = 0.2, 5
_TAIL_LINES = 40

# A child holds every open file until it has started, and Linux cannot run a file that is open for
# writing. So no thread starts a program while another does.
_starting = threading.Lock()
_senders: dict["subprocess.Popen[Any]", Callable[[int], None]] = {}
"""For each child that `stop_all` stops, the function that sends it a signal."""
_stopping = threading.Event()


class Stopped(KeyboardInterrupt):
    """Another thread has called `stop_all`."""


def stop_all() -> None:
    """Interrupt every thread's programs, and start no more until `resume`."""
    with _starting:
        senders = {} if _stopping.is_set() else _senders.copy()
        _stopping.set()

    def send(number: int) -> None:
        for child in senders.keys() & _senders.copy():
            with suppress(ProcessLookupError):
                senders[child](number)

    send(signal.SIGINT)
    killer = threading.Timer(_SECONDS_TO_STOP, lambda: send(signal.SIGKILL))
    killer.daemon = True
    killer.start()


def resume() -> None:
    _stopping.clear()


def raise_if_stopped() -> None:
    if _stopping.is_set():
        raise Stopped


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    can_be_stopped: bool = True,
) -> "subprocess.CompletedProcess[bytes]":
    """Run a short program, and capture its output. One that cleans up must not be stopped."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with _started(command, can_be_stopped, cwd=cwd, env=env, **pipes) as child:
        try:
            output = child.communicate(stdin)
        except BaseException:
            child.kill()
            raise
    return subprocess.CompletedProcess(command, child.returncode, *output)


def output_of(
    command: Command,
    error: type[WheelyardError],
    failure: str,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
) -> bytes:
    """The standard output of a short program. If it fails, `failure` says what was not done."""
    done = run(command, cwd=cwd, env=env, stdin=stdin)
    if done.returncode != 0:
        raise error(f"{failure}:\n{done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def run_logged(
    command: Command,
    log: Path,
    show: Callable[[str], None],
    *,
    cwd: Path,
    env: Mapping[str, str],
    results: IO[bytes] | None = None,
) -> int:
    """Run a long program, add its output to `log`, and return its exit status.

    With `results`, its standard output goes there instead.
    """
    with log.open("a", encoding="utf-8", errors="replace", buffering=1) as file:
        file.write(redact(f"$ {shlex.join(redact_argument(str(word)) for word in command)}\n"))
        # In a session of its own, the program gets one interrupt from us, not a second one from
        # the terminal. Bazel takes repeated interrupts as an order to kill its server.
        with _started(
            command,
            True,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=results or subprocess.PIPE,
            stderr=subprocess.PIPE if results else subprocess.STDOUT,
            start_new_session=True,
        ) as child:
            try:
                for line in _lines_of(child):
                    file.write(redact(line))
                    show(line.rstrip("\n"))
                return child.wait()
            except BaseException:
                file.write(redact(_stop(child)))
                raise


def tail(log: Path, count: int = _TAIL_LINES) -> str:
    with log.open(encoding="utf-8", errors="replace") as lines:
        return "".join(deque(lines, count)).rstrip()


@contextmanager
def _started(
    command: Command, can_be_stopped: bool, **options: Any
) -> Iterator["subprocess.Popen[Any]"]:
    with _starting:
        if can_be_stopped:
            raise_if_stopped()
        child = subprocess.Popen(command, **options)  # pylint: disable=consider-using-with
        if can_be_stopped:
            is_leader = options.get("start_new_session")
            _senders[child] = partial(os.killpg, child.pid) if is_leader else child.send_signal
    try:
        with child:
            yield child
    finally:
        _senders.pop(child, None)
    if can_be_stopped:
        raise_if_stopped()  # Its status says nothing about the project.


class _Output(io.RawIOBase):
    """A program's output. A server that it left in another session may keep the pipe open."""

    def __init__(self, child: "subprocess.Popen[bytes]", seconds: float) -> None:
        pipe = child.stdout or child.stderr
        assert pipe
        self._child, self._pipe = child, pipe.fileno()
        self._deadline = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while time.monotonic() < self._deadline:
            if has_ended := self._child.poll() is not None and not _has_group(self._child):
                self._deadline = min(self._deadline, time.monotonic() + _SECONDS_TO_DRAIN)
            if select.select([self._pipe], [], [], 0 if has_ended else _SECONDS_TO_POLL)[0]:
                return os.readv(self._pipe, [buffer])
            if has_ended:
                break
        return 0


def _lines_of(child: "subprocess.Popen[bytes]", seconds: float = math.inf) -> Iterator[str]:
    output = io.BufferedReader(_Output(child, seconds))
    with io.TextIOWrapper(output, encoding="utf-8", errors="replace") as lines:
        yield from lines


def _has_group(child: "subprocess.Popen[bytes]") -> bool:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, 0)
        return True
    return False


def _stop(child: "subprocess.Popen[bytes]") -> str:
    """Interrupt the program and what it started, and return its remaining output."""
    _senders.pop(child, None)
    said, deadline = "", time.monotonic() + _SECONDS_TO_STOP
    with suppress(ProcessLookupError, subprocess.TimeoutExpired, KeyboardInterrupt):
        os.killpg(child.pid, signal.SIGINT)
        said = "".join(_lines_of(child, _SECONDS_TO_STOP))
        child.wait(max(deadline - time.monotonic(), 0))
        if time.monotonic() < deadline:
            return said
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    return said
