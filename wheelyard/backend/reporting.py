"""Make a hook's output read well inside an installer's: the cause first, and no traceback."""

import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stderr

from wheelyard.backend import settings
from wheelyard.core import console, git, interrupts, secrets
from wheelyard.core.errors import WheelyardError

_INTERRUPTED = 130


@contextmanager
def reporting(given: Mapping[str, settings.Given] | None) -> Iterator[settings.ConfigSettings]:
    """Unless somebody is watching, progress is held back, and shown only after a success."""
    held = io.StringIO()
    try:
        secrets.hide_environment()
        chosen = settings.parse(given)
        is_live = chosen.verbose or sys.stderr.isatty()
        console.set_verbosity("verbose" if is_live else "normal")
        git.leave_hook_environment()
        # pip isolates a build with this variable, which would also reach Bazel's Python tools.
        os.environ.pop("PYTHONPATH", None)
        with (
            nullcontext() if is_live else redirect_stderr(held),
            interrupts.as_keyboard_interrupt(),
        ):
            yield chosen
    except (WheelyardError, OSError) as error:
        console.say(f"error: {error}\n{getattr(error, 'advice', '')}".rstrip())
        for line in held.getvalue().splitlines():
            if line.startswith(("note ", "warning: ")):
                console.say(line)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED) from None
    sys.stderr.write(held.getvalue())
