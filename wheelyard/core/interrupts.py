"""Ctrl-C, and the signals with which CI cancels a job."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

_SIGNALS = [signal.SIGINT, signal.SIGTERM] + ([] if sys.platform == "win32" else [signal.SIGHUP])


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    # Only the main thread may handle signals. One that is ignored, as under nohup, stays so.
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [n for n in _SIGNALS if in_main_thread and signal.getsignal(n) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def as_keyboard_interrupt() -> AbstractContextManager[None]:
    """Make a cancelled job clean up as Ctrl-C does."""
    return _handled_by(signal.default_int_handler)


@contextmanager
def postponed() -> Iterator[None]:
    """Finish the block before an interrupt takes effect. A second one takes effect at once."""
    received: list[int] = []

    def note(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        if len(received) > 1:
            raise KeyboardInterrupt

    with _handled_by(note):
        yield
    if received:
        raise KeyboardInterrupt
