"""The coordinator's end of one worker process."""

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
_LAST_LINES = 20
_SECONDS_TO_DIE = 5


class Worker:
    """It reads the config in the background, until it is first asked something."""

    def __init__(self, python: Path, folder: Path, configure: Configure) -> None:
        lent = [str(Path(wheelyard.__file__).parents[1]), *filter(None, sys.path)]
        self._resources = ExitStack()
        self._output = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = self._resources.enter_context(
            subprocess.Popen(
                [python, _SCRIPT, *lent],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
            )
        )
        self._configured = False
        self._send(configure)

    def ask(self, request: Request, doing: str) -> Any:
        if not self._configured:
            try:
                self._receive("reading its config")
            except LintError as error:
                if self._process.returncode < 0:
                    raise
                raise UsageError(str(error), error.advice) from error
            self._configured = True
        self._send(request)
        return self._receive(doing)

    def kill(self) -> None:
        """Quicker than letting Python free millions of objects."""
        self._process.kill()

    def close(self) -> str:
        """Returns what pylint and its plugins printed."""
        self.kill()
        printed = self._printed()
        with suppress(BrokenPipeError):
            self._resources.close()
        return printed

    def _send(self, request: Request) -> None:
        assert self._process.stdin
        with suppress(OSError):  # Receiving then says how it died.
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def _receive(self, doing: str) -> Any:
        assert self._process.stdout
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError) as error:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_DIE)
            self.kill()
            status = self._process.wait()
            last_words = "\n".join(self._printed().splitlines()[-_LAST_LINES:])
            self._output.truncate(0)
            if status >= 0:
                raise LintError(f"pylint stopped while {doing}", last_words) from error
            if -status == signal.SIGKILL:
                last_words += "\nIf memory ran out, use fewer --jobs."
            cause = f"signal {-status} ({signal.strsignal(-status)})"
            raise LintError(f"pylint died of {cause} while {doing}", last_words.strip()) from error

    def _printed(self) -> str:
        self._output.seek(0)
        return self._output.read().decode(errors="replace").strip()
