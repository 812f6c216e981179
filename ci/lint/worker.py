"""Start one worker process, and exchange requests and replies with it."""

import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import wheelyard
from wheelyard.ci.lint.protocol import Configure, Request
from wheelyard.core.errors import LintError, UsageError

_SCRIPT = Path(__file__).parent / "engine/start.py"
_TAIL_LINES = 20
_EXIT_TIMEOUT_SECONDS = 5


class Worker:
    """A pylint process. It reads its config in the background, and the first call waits for it."""

    def __init__(self, python: Path, folder: Path, configure: Configure) -> None:
        import_folders = [str(Path(wheelyard.__file__).parents[1]), *filter(None, sys.path)]
        self._resources = ExitStack()
        self._output = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = self._resources.enter_context(
            subprocess.Popen(
                [python, _SCRIPT, *import_folders],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
            )
        )
        self._configured = False
        self._send(configure)

    def call(self, request: Request, action: str) -> Any:
        if not self._configured:
            try:
                self._receive("reading its config")
            except LintError as error:
                if self._process.returncode < 0:
                    raise
                hint = "pylint cannot read TOML that starts with a byte-order mark."
                is_at_start = "(at line 1, column 1)" in error.advice
                advice = f"{error.advice}\n{hint}" if is_at_start else error.advice
                raise UsageError(str(error), advice) from error
            self._configured = True
        self._send(request)
        return self._receive(action)

    def kill(self) -> None:
        """Kill the process, which is quicker than letting Python free millions of objects."""
        self._process.kill()

    def close(self) -> str:
        """Kill the process, and return what pylint and its plugins printed."""
        self.kill()
        printed = self._read_output()
        with suppress(BrokenPipeError):
            self._resources.close()
        return printed

    def _send(self, request: Request) -> None:
        assert self._process.stdin
        with suppress(OSError):  # `_receive` reports why the process died.
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def _receive(self, action: str) -> Any:
        assert self._process.stdout
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError) as error:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_TIMEOUT_SECONDS)
            self.kill()
            status = self._process.wait()
            tail = "\n".join(self._read_output().splitlines()[-_TAIL_LINES:])
            self._output.truncate(0)
            if status >= 0:
                raise LintError(f"pylint stopped while {action}", tail) from error
            if -status == signal.SIGKILL:
                tail += "\nIf memory ran out, use fewer --jobs."
            cause = f"signal {-status} ({signal.strsignal(-status)})"
            raise LintError(f"pylint was killed by {cause} while {action}", tail.strip()) from error

    def _read_output(self) -> str:
        self._output.seek(0)
        return self._output.read().decode(errors="replace").strip()
