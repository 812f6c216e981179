"""Run I/O-bound work in threads."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def parallel_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], at_once: int
) -> list[_Result]:
    """Map in order. After a failure no item starts, and it is raised when the running ones end.

    Unlike with an executor, an interrupt does not wait for a transfer of gigabytes.
    """
    waiting, lock = iter(enumerate(items)), threading.Lock()
    results: dict[int, _Result] = {}
    failures: list[BaseException] = []

    def work_through() -> None:
        while not failures:
            with lock:
                taken = next(waiting, None)
            if taken is None:
                return
            try:
                results[taken[0]] = work(taken[1])
            except BaseException as error:  # pylint: disable=broad-exception-caught
                failures.append(error)

    workers = [threading.Thread(target=work_through, daemon=True) for _ in items[:at_once]]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    except BaseException as interrupt:
        failures.append(interrupt)
        raise
    if failures:
        raise failures[0]
    return [results[number] for number in range(len(items))]
