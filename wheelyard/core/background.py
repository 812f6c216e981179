"""Run stages in threads beside the main one. The log reads as if they had run in turn."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from wheelyard.core import console, process

_Result = TypeVar("_Result")


class Background:
    """Work starts in the order given, so it may wait for the result of earlier work."""

    def __init__(self, workers: int) -> None:
        self._pool = ThreadPoolExecutor(workers, "background")
        self._logs: deque[console.HeldOutput] = deque()
        self.failures: list[BaseException] = []

    def submit(self, work: Callable[[], _Result]) -> Future[_Result]:
        self._logs.append(log := console.HeldOutput())
        future = self._pool.submit(self._run, work, log)
        future.add_done_callback(lambda _: log.close())
        return future

    def wait(self) -> None:
        """Show each one's output as it comes, until all have ended."""
        while self._logs:
            self._logs[0].show()
            self._logs.popleft()
        process.raise_if_stopped()

    def stop(self) -> None:
        process.stop_all()
        self._pool.shutdown(cancel_futures=True)
        process.resume()
        self.wait()

    def _run(self, work: Callable[[], _Result], log: console.HeldOutput) -> _Result:
        process.raise_if_stopped()
        try:
            with log.holding():
                return work()
        except Exception as error:
            self.failures.append(error)
            process.stop_all()
            raise


@contextmanager
def running(workers: int) -> Iterator[Background]:
    """A failure in any thread stops the others, and is the one that is raised."""
    background = Background(workers)
    try:
        yield background
        background.wait()
    except process.Stopped:
        raise background.failures[0] from background.failures[0].__cause__
    finally:
        background.stop()
