"""Record when each step ran, for a trace that opens in Perfetto and for a line of the summary."""

import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from wheelyard.core.errors import UsageError

_KINDS_SHOWN, _LEAST_SECONDS = 4, 0.05


class _Span(NamedTuple):
    title: str
    kind: str
    verdict: str
    thread: str
    start: float
    end: float


_started, _spans = time.monotonic(), list[_Span]()


def add(title: str, kind: str, verdict: str, start: float) -> None:
    thread = threading.current_thread().name
    _spans.append(_Span(title, kind, verdict, thread, start, time.monotonic()))


@contextmanager
def traced(path: Path) -> Iterator[None]:
    """Write the Trace Event Format's JSON, also after a failed step."""
    from wheelyard.core import files  # Slow to import, and every command imports this module.

    has_run = True
    try:
        yield
    except UsageError:
        has_run = False  # Another task may be at work in the project.
        raise
    finally:
        if has_run and _spans:
            files.make_output_folder(path.parent)
            files.replace_file(path, json.dumps({"traceEvents": list(_events())}).encode())


def summary() -> str:
    """Steps run beside each other, so their sum can exceed the total."""
    seconds: dict[str, float] = {}
    for span in _spans:
        seconds[span.kind] = seconds.get(span.kind, 0) + span.end - span.start
    longest = Counter(seconds).most_common(_KINDS_SHOWN)
    parts = [f"{kind} {count:.1f} s" for kind, count in longest if count >= _LEAST_SECONDS]
    total = f"Took {time.monotonic() - _started:.1f} s"
    return f"{total}: {', '.join(parts)}." if parts else f"{total}."


def _events() -> Iterator[dict[str, object]]:
    threads = sorted({span.thread for span in _spans})
    for number, name in enumerate(threads, 1):
        yield {"ph": "M", "name": "thread_name", "pid": 1, "tid": number, "args": {"name": name}}
    for span in sorted(_spans, key=lambda one: one.start):
        start, end = (round((one - _started) * 1e6) for one in (span.start, span.end))
        yield {
            "ph": "X",
            "name": span.title,
            "cat": span.kind,
            "pid": 1,
            "tid": threads.index(span.thread) + 1,
            "ts": start,
            "dur": end - start,
            "args": {"verdict": span.verdict},
        }
