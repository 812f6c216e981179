"""Run programs, and stop them when wheelyard is stopped."""

import os
import shlex
import signal
import subprocess
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from wheelyard.core.errors import WheelyardError
from wheelyard.core.secrets import redact, redact_argument

Command = Sequence[str | Path]

_SECONDS_TO_STOP = 30
_TAIL_LINES = 40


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
    done = subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True, check=False)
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
        with subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=results or subprocess.PIPE,
            stderr=subprocess.PIPE if results else subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as child:
            try:
                for line in child.stdout or child.stderr or ():
                    file.write(redact(line))
                    show(line.rstrip("\n"))
                return child.wait()
            except BaseException:
                file.write(redact(_stop(child)))
                raise


def tail(log: Path) -> str:
    with log.open(encoding="utf-8", errors="replace") as lines:
        return "".join(deque(lines, _TAIL_LINES)).rstrip()


def _stop(child: "subprocess.Popen[str]") -> str:
    """Interrupt the program and what it started, and return its remaining output."""
    try:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGINT)
        return "".join(filter(None, child.communicate(timeout=_SECONDS_TO_STOP)))
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        return ""
