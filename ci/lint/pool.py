"""Shares files out among workers."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Self

from wheelyard.ci.lint.protocol import Begin, Conclude, Lint, Outcome, Parse, Plan, Source, Survey
from wheelyard.ci.lint.worker import Worker
from wheelyard.core import console
from wheelyard.core.errors import LintError, WheelyardError

OnOutcome = Callable[[Source, Outcome], None]


class Shares:
    """Each worker starts on neighbouring files, which import alike, and then helps the others.

    Large files go first, so that no worker is left alone with one at the end.
    """

    def __init__(self, sizes: Mapping[Source, int], workers: int) -> None:
        self._sizes = sizes
        self._lock = threading.Lock()
        self._left = [0] * workers
        shares: list[list[Source]] = [[] for _ in range(workers)]
        total, before = sum(sizes.values()) + 1, 0
        for source, size in sizes.items():
            worker = (before + size // 2) * workers // total
            shares[worker].append(source)
            self._left[worker] += size + 1
            before += size
        self._queues = [deque(sorted(share, key=sizes.__getitem__)) for share in shares]

    def take(self, worker: int) -> Source | None:
        with self._lock:
            share = worker if self._queues[worker] else self._left.index(max(self._left))
            if not self._queues[share]:
                return None
            source = self._queues[share].pop()
            self._left[share] -= self._sizes[source] + 1
            return source


class Pool:
    """Starts workers only when there is work, and leaves none behind."""

    def __init__(self, launch: Callable[[], Worker], jobs: int) -> None:
        self._launch = launch
        self._jobs = jobs
        self._lock = threading.Lock()
        self._stopped = False
        self._running: set[Worker] = set()
        self._fresh: list[Worker] = []
        self._begun: list[Worker] = []
        self._printed: dict[str, None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        for worker in list(self._running):
            self._retire(worker)
        told = error.advice.splitlines() if isinstance(error, WheelyardError) else []
        if lines := "\n".join(line for line in self._printed if line not in told):
            console.say(lines)

    def survey(self, files: Sequence[str]) -> Plan:
        self._fresh = [self._start() for _ in range(min(self._jobs, len(files)))]
        plan: Plan = self._fresh[-1].ask(Survey(files), "listing the files")
        return plan

    def lint_serially(self, plan: Plan, done: OnOutcome) -> None:
        worker = self._begin(plan, serial=True)
        for source in plan.sources:
            worker.ask(Parse(source), f"parsing {source.path}")
        for source in plan.sources:
            done(source, worker.ask(Lint(source), f"linting {source.path}")[0])
        self._begun.append(worker)

    def lint(self, plan: Plan, sizes: Mapping[Source, int], done: OnOutcome) -> None:
        workers = min(self._jobs, len(sizes))
        shares = Shares(sizes, workers)
        with ThreadPoolExecutor(workers) as threads:
            try:
                drivers = [
                    threads.submit(self._drive, plan, shares, n, done) for n in range(workers)
                ]
                for driver in as_completed(drivers):
                    driver.result()
            except BaseException:
                with self._lock:
                    self._stopped = True
                    for worker in self._running:
                        worker.kill()
                raise

    def conclude(self, plan: Plan, request: Conclude) -> Outcome:
        worker = self._begun.pop() if self._begun else self._begin(plan)
        outcome: Outcome = worker.ask(request, "comparing the files")
        return outcome

    def _drive(self, plan: Plan, shares: Shares, number: int, done: OnOutcome) -> None:
        worker = None
        while source := shares.take(number):
            worker = worker or self._begin(plan)
            outcome, spent = worker.ask(Lint(source), f"linting {source.path}")
            done(source, outcome)
            if spent or outcome.crashed:  # A crash leaves the checkers half way through a file.
                self._retire(worker)
                worker = None
        with self._lock:
            if worker and not self._begun:
                self._begun.append(worker)  # One stays, to conclude.
                return
        if worker:
            self._retire(worker)

    def _start(self) -> Worker:
        with self._lock:
            if self._stopped:
                raise LintError("the run was stopped")
            worker = self._launch()
            self._running.add(worker)
            return worker

    def _begin(self, plan: Plan, serial: bool = False) -> Worker:
        with self._lock:
            worker = self._fresh.pop() if self._fresh else None
        worker = worker or self._start()
        worker.ask(Begin(plan, serial), "opening its checkers")
        return worker

    def _retire(self, worker: Worker) -> None:
        with self._lock:
            self._running.remove(worker)
        # Each worker prints the same warnings about the config.
        self._printed.update(dict.fromkeys(worker.close().splitlines()))
