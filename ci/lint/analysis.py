"""Run pylint in three cached steps: plan, lint each file, run the cross-file checks."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from wheelyard.ci.lint import fingerprints
from wheelyard.ci.lint.cache import Cache
from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.pool import Pool
from wheelyard.ci.lint.protocol import (
    Configure,
    CrossCheck,
    Finding,
    Inputs,
    LintResult,
    Plan,
    Source,
)
from wheelyard.ci.lint.snapshot import Snapshot
from wheelyard.ci.lint.worker import Worker
from wheelyard.core import console
from wheelyard.core.errors import UsageError

_MAX_FILE_MB = 10
_PLAN_KEY, _CROSS_CHECK_KEY = "<plan>", "<cross-check>"  # The other cache keys are paths.


@dataclass(frozen=True)
class Analysis:
    """The results of all three steps. Findings are in the order of a serial run."""

    plan: Plan
    findings: Sequence[Finding]
    statements: int
    crashed_on: Sequence[str]
    cache_hits: int


@dataclass(frozen=True)
class Analyser:
    """Lints files in the working tree, or in `base_checkout` if that is set."""

    invocation: Invocation
    jobs: int
    cache_folder: Path | None
    base_checkout: Path | None = None

    def run(self, files: Sequence[str]) -> Analysis:
        invocation, checkout = self.invocation, self.base_checkout
        redirect = (str(invocation.repository.root), str(checkout)) if checkout else None
        configure = Configure(invocation.args, redirect)
        store = Cache(self.cache_folder, "base" if checkout else "head")
        start_worker = partial(Worker, invocation.python, invocation.folder, configure)
        with Pool(start_worker, self.jobs) as pool:
            plan, snapshot = _make_plan(pool, store, invocation, files)
            serial = self.jobs == 1 and not self.cache_folder
            if not serial and (reason := _why_serial(plan)):
                console.note(f"Using one worker and no cache, because {reason}.")
                serial, store = True, Cache(None, "")
            results = _cached_results(store, snapshot, plan)
            cache_hits = len(results)
            if stale := [source for source in plan.sources if source not in results]:
                where = " at the base" if checkout else ""
                with console.step(f"Lint {len(stale)} of {len(plan.sources)} files{where}") as step:
                    results |= _lint(pool, store, plan, stale, serial, step)
            results = {source: results[source] for source in plan.sources}
            cross_check = _cross_check(pool, store, plan, snapshot, results)
        # pylint parses every file before it lints any, so syntax errors come first.
        ordered = [*sorted(results.values(), key=lambda result: result.parsed), cross_check]
        return Analysis(
            plan,
            findings=[finding for result in ordered for finding in result.findings],
            statements=sum(result.statements for result in ordered),
            crashed_on=[source.path for source, result in results.items() if result.crashed],
            cache_hits=cache_hits,
        )


def _make_plan(
    pool: Pool, store: Cache, invocation: Invocation, files: Sequence[str]
) -> tuple[Plan, Snapshot]:
    if entry := store.get(_PLAN_KEY):
        snapshot = Snapshot(entry.value)
        if entry.digest == fingerprints.for_plan(snapshot, invocation, files).digest:
            return entry.value, snapshot
    plan = pool.make_plan(files)
    snapshot = Snapshot(plan)
    if not plan.runs_init_hook:  # A hook can compute `sys.path` from anything.
        store.put(_PLAN_KEY, fingerprints.for_plan(snapshot, invocation, files), plan)
    return plan, snapshot


def _why_serial(plan: Plan) -> str | None:
    if plan.serial_checkers:
        return f"{', '.join(plan.serial_checkers)} must see every file"
    for source in plan.sources:
        # Imports get whichever of the two pylint loads first.
        if Path(plan.search.folder, source.path.removesuffix(".py"), "__init__.py").is_file():
            return f"{source.path} and the package beside it have the same name"
    return None


def _cached_results(store: Cache, snapshot: Snapshot, plan: Plan) -> dict[Source, LintResult]:
    return {
        source: replace(entry.value, inputs=Inputs())
        for source in plan.sources
        if (entry := store.get(source.path))
        and entry.digest == fingerprints.for_file(snapshot, source, entry.value).digest
    }


def _lint(
    pool: Pool, store: Cache, plan: Plan, stale: Sequence[Source], serial: bool, step: console.Step
) -> dict[Source, LintResult]:
    """Lint the `stale` files. A `serial` run has no cache, so there every file is stale."""
    sizes = {source: _checked_size(plan, source) for source in stale}
    results: dict[Source, LintResult] = {}

    def on_result(source: Source, result: LintResult) -> None:
        results[source] = _intern_names(result)
        if sys.stderr.isatty():
            step.show(f"{len(results)} done, the last {source.path}")

    try:
        if serial:
            pool.lint_serially(plan, on_result)
        else:
            pool.lint(plan, sizes, on_result)
    finally:
        if store.folder:
            _save_results(store, plan, results)
    return results


def _save_results(store: Cache, plan: Plan, results: Mapping[Source, LintResult]) -> None:
    snapshot = Snapshot(plan)  # An earlier snapshot would miss edits made during the run.
    exists = cache(os.path.exists)
    for source, result in results.items():
        if not result.crashed and all(map(exists, result.parsed_files)):
            fingerprint = fingerprints.for_file(snapshot, source, result)
            store.put(source.path, fingerprint, replace(result, parsed_files=()))


def _cross_check(
    pool: Pool, store: Cache, plan: Plan, snapshot: Snapshot, results: Mapping[Source, LintResult]
) -> LintResult:
    linted = [source for source, result in results.items() if result.parsed]
    if not linted:
        return LintResult((), crashed=False)
    request = CrossCheck([results[source].map_data for source in linted], linted[-1])
    fingerprint = fingerprints.for_cross_check(snapshot, request)
    if (entry := store.get(_CROSS_CHECK_KEY)) and entry.digest == fingerprint.digest:
        result: LintResult = entry.value
    else:
        result = pool.cross_check(plan, request)
        store.put(_CROSS_CHECK_KEY, fingerprint, result)
    return result


def _intern_names(result: LintResult) -> LintResult:
    """Save memory: every result lists much the same thousand names."""
    lists = result.inputs.modules, result.inputs.files, result.parsed_files
    modules, files, parsed_files = (tuple(map(sys.intern, names)) for names in lists)
    return replace(result, inputs=Inputs(modules, files), parsed_files=parsed_files)


def _checked_size(plan: Plan, source: Source) -> int:
    size = Path(plan.search.folder, source.path).stat().st_size
    if size > _MAX_FILE_MB * 10**6:
        advice = "Add it to pylint's `ignore-paths`."
        raise UsageError(f"{source.path} is over the limit of {_MAX_FILE_MB} MB", advice)
    return size
