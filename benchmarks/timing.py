"""Measures against a peer, and prints the table."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable

Row = tuple[str, str, str, bool]


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def compare(
    rounds: int, ours: Callable[[], float], peer: Callable[[], float]
) -> tuple[float, float, str]:
    """Both medians, and a description. The two take turns, so that drift hits each alike."""
    pairs = [(ours(), peer()) for _ in range(rounds)]
    our_median, peer_median = map(statistics.median, zip(*pairs, strict=True))
    ratios = [first / second for first, second in pairs]
    figure = (
        f"{our_median:.3g} s against {peer_median:.3g} s: {our_median / peer_median:.2f}x "
        f"({rounds} rounds, {min(ratios):.2f} to {max(ratios):.2f})"
    )
    return our_median, peer_median, figure


def report(rows: Iterable[Row]) -> None:
    print("| What | Measured | Target | Met |\n|---|---|---|---|")
    status = 0
    for *cells, met in rows:
        print("|", " | ".join([*cells, "yes" if met else "NO"]), "|", flush=True)
        status |= not met
    sys.exit(status)


def with_edit(source: str, number: int) -> str:
    """A line of C++ that the linker must keep, or the wheel's bytes would not change."""
    body = f"static volatile int n; n = n + {number};"
    return f"{source}\n[[gnu::constructor]] static void edited() {{ {body} }}\n"
