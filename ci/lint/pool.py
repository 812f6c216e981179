"""Distribute files among worker processes."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import Self

from wheelyard.ci.lint.protocol import (
    CrossCheck,
    Lint,
    LintResult,
    MakePlan,
    Open,
    Parse,
    Plan,
    Source,
)
from wheelyard.ci.lint.worker import Worker
from wheelyard.core import console
from wheelyard.core.errors import LintError, WheelyardError

OnResult = Callable[[Source, LintResult], None]


class WorkQueues:
    """Gives each worker neighbouring files, which share imports. An idle one steals work.

    Large files go first, so that no worker is left alone with one at the end.
    """

    def __init__(self, sizes: Mapping[Source, int], workers: int) -> None:
        self._sizes = sizes
        self._lock = threading.Lock()
        self._bytes_left = [0] * workers
        groups: list[list[Source]] = [[] for _ in range(workers)]
        total, offset = sum(sizes.values()) + 1, 0
        for source, size in sizes.items():
            worker = (offset + size // 2) * workers // total
            groups[worker].append(source)
            self._bytes_left[worker] += size + 1
            offset += size
        self._queues = [deque(sorted(group, key=sizes.__getitem__)) for group in groups]

    def take(self, worker: int) -> Source | None:
        with self._lock:
            fullest = self._bytes_left.index(max(self._bytes_left))
            queue = worker if self._queues[worker] else fullest
            if not self._queues[queue]:
                return None
            source = self._queues[queue].pop()
            self._bytes_left[queue] -= self._sizes[source] + 1
            return source


class Pool:
    """Starts workers only when there is work, and leaves none behind."""

    def __init__(self, launch: Callable[[], Worker], jobs: int) -> None:
        self._launch = launch
        self._jobs = jobs
        self._lock = threading.Lock()
        self._stopped = False
        self._running: set[Worker] = set()
        self._unopened: list[Worker] = []
        self._opened: list[Worker] = []
        self._printed: dict[str, None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        for worker in list(self._running):
            self._close_worker(worker)
        # The error's advice already quotes a failed worker's last output.
        quoted = error.advice.splitlines() if isinstance(error, WheelyardError) else []
        if lines := "\n".join(line for line in self._printed if line not in quoted):
            console.say(lines)

    def make_plan(self, files: Sequence[str]) -> Plan:
        self._unopened = [self._start_worker() for _ in range(min(self._jobs, len(files)))]
        plan: Plan = self._unopened[-1].call(MakePlan(files), "listing the files")
        return plan

    def lint_serially(self, plan: Plan, on_result: OnResult) -> None:
        worker = self._open_worker(plan, serial=True)
        for source in plan.sources:
            worker.call(Parse(source), f"parsing {source.path}")
        for source in plan.sources:
            on_result(source, worker.call(Lint(source), f"linting {source.path}")[0])
        self._opened.append(worker)

    def lint(self, plan: Plan, sizes: Mapping[Source, int], on_result: OnResult) -> None:
        workers = min(self._jobs, len(sizes))
        queues = WorkQueues(sizes, workers)
        with ThreadPoolExecutor(workers) as threads:
            try:
                drain = partial(self._drain, plan, queues, on_result)
                for future in as_completed([threads.submit(drain, n) for n in range(workers)]):
                    future.result()
            except BaseException:
                with self._lock:
                    self._stopped = True
                    for worker in self._running:
                        worker.kill()
                raise

    def cross_check(self, plan: Plan, request: CrossCheck) -> LintResult:
        worker = self._opened.pop() if self._opened else self._open_worker(plan)
        result: LintResult = worker.call(request, "comparing the files")
        return result

    def _drain(self, plan: Plan, queues: WorkQueues, on_result: OnResult, number: int) -> None:
        worker = None
        while source := queues.take(number):
            worker = worker or self._open_worker(plan)
            result, too_large = worker.call(Lint(source), f"linting {source.path}")
            on_result(source, result)
            if too_large or result.crashed:  # A crash leaves the checkers midway through a file.
                self._close_worker(worker)
                worker = None
        with self._lock:
            if worker and not self._opened:
                self._opened.append(worker)  # Keep one for the cross-file checks.
                return
        if worker:
            self._close_worker(worker)

    def _start_worker(self) -> Worker:
        with self._lock:
            if self._stopped:
                raise LintError("the run was stopped")
            worker = self._launch()
            self._running.add(worker)
            return worker

    def _open_worker(self, plan: Plan, serial: bool = False) -> Worker:
        with self._lock:
            worker = self._unopened.pop() if self._unopened else None
        worker = worker or self._start_worker()
        worker.call(Open(plan, serial), "opening its checkers")
        return worker

    def _close_worker(self, worker: Worker) -> None:
        with self._lock:
            self._running.remove(worker)
        # Each worker prints the same warnings about the config.
        self._printed.update(dict.fromkeys(worker.close().splitlines()))
