"""Work that waits on a network or a disk, side by side."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def parallel_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], at_once: int
) -> list[_Result]:
    """After a failure nothing more starts, and it is raised once the rest have ended.

    Unlike with an executor, an interrupt does not wait for a transfer of gigabytes.
    """
    waiting, lock = iter(enumerate(items)), threading.Lock()
    results: dict[int, _Result] = {}
    failures: list[BaseException] = []

    def serve() -> None:
        while not failures:
            with lock:
                taken = next(waiting, None)
            if taken is None:
                return
            try:
                results[taken[0]] = work(taken[1])
            except BaseException as error:  # pylint: disable=broad-exception-caught
                failures.append(error)

    servers = [threading.Thread(target=serve, daemon=True) for _ in items[:at_once]]
    try:
        for server in servers:
            server.start()
        for server in servers:
            server.join()
    except BaseException as interrupt:
        failures.append(interrupt)
        raise
    if failures:
        raise failures[0]
    return [results[number] for number in range(len(items))]
