"""One run of pylint over some files, in three cached steps: plan, lint each, conclude."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from wheelyard.ci.lint import seals
from wheelyard.ci.lint.cache import Cache
from wheelyard.ci.lint.pool import Pool
from wheelyard.ci.lint.protocol import Conclude, Configure, Finding, Inputs, Outcome, Plan, Source
from wheelyard.ci.lint.setting import Setting
from wheelyard.ci.lint.snapshot import Snapshot
from wheelyard.ci.lint.worker import Worker
from wheelyard.core import console
from wheelyard.core.errors import UsageError

_LARGEST_FILE_MB = 10
_PLAN, _CONCLUSION = "the plan", "the conclusion"


@dataclass(frozen=True)
class Analysis:
    """Findings are in the order of a serial run."""

    plan: Plan
    findings: Sequence[Finding]
    statements: int
    crashed_on: Sequence[str]
    reused: int


@dataclass(frozen=True)
class Analyser:
    """It caches in `home`, if there is one. A `mirror` stands in for the repository."""

    setting: Setting
    jobs: int
    home: Path | None
    mirror: Path | None = None

    def run(self, files: Sequence[str]) -> Analysis:
        setting = self.setting
        mirror = (str(setting.repository.root), str(self.mirror)) if self.mirror else None
        launch = partial(Worker, setting.python, setting.folder, Configure(setting.words, mirror))
        results = Cache(self.home, "base" if mirror else "head")
        with Pool(launch, self.jobs) as pool:
            plan, snapshot = _plan(pool, results, setting, files)
            serial = self.jobs == 1 and not self.home
            if not serial and (reason := _why_serial(plan)):
                console.say(f"One worker and no cache, because {reason}.")
                serial, results = True, Cache(None, "")
            outcomes = _reusable(results, snapshot, plan)
            reused = len(outcomes)
            if stale := [source for source in plan.sources if source not in outcomes]:
                where = " at the base" if mirror else ""
                with console.step(f"Lint {len(stale)} of {len(plan.sources)} files{where}") as step:
                    outcomes |= _lint(pool, results, plan, None if serial else stale, step)
            outcomes = {source: outcomes[source] for source in plan.sources}
            conclusion = _conclude(pool, results, plan, snapshot, outcomes)
        # pylint parses every file before it lints one.
        in_turn = [*sorted(outcomes.values(), key=lambda outcome: outcome.parsed), conclusion]
        return Analysis(
            plan,
            [finding for outcome in in_turn for finding in outcome.findings],
            sum(outcome.statements for outcome in in_turn),
            [source.path for source, outcome in outcomes.items() if outcome.crashed],
            reused,
        )


def _plan(
    pool: Pool, results: Cache, setting: Setting, files: Sequence[str]
) -> tuple[Plan, Snapshot]:
    if kept := results.get(_PLAN):
        snapshot = Snapshot(kept.result)
        if kept.seal == seals.of_plan(snapshot, setting, files).digest:
            return kept.result, snapshot
    plan = pool.survey(files)
    snapshot = Snapshot(plan)
    if not plan.runs_init_hook:  # There is no telling what the hook's `sys.path` rests on.
        results.put(_PLAN, seals.of_plan(snapshot, setting, files), plan)
    return plan, snapshot


def _why_serial(plan: Plan) -> str | None:
    if plan.serial_checkers:
        return f"{', '.join(plan.serial_checkers)} must see every file"
    for source in plan.sources:
        # Imports get whichever of the two pylint loads first.
        if Path(plan.search.folder, source.path.removesuffix(".py"), "__init__.py").is_file():
            return f"{source.path} and the package beside it have one name"
    return None


def _reusable(results: Cache, snapshot: Snapshot, plan: Plan) -> dict[Source, Outcome]:
    return {
        source: replace(kept.result, inputs=Inputs())
        for source in plan.sources
        if (kept := results.get(source.path))
        and kept.seal == seals.of_outcome(snapshot, source, kept.result).digest
    }


def _lint(
    pool: Pool, results: Cache, plan: Plan, stale: Sequence[Source] | None, step: console.Step
) -> dict[Source, Outcome]:
    """In parallel the `stale` files, or else all of them exactly as a serial run does."""
    sizes = {source: _size_of(plan, source) for source in stale or plan.sources}
    outcomes: dict[Source, Outcome] = {}

    def done(source: Source, outcome: Outcome) -> None:
        outcomes[source] = _compact(outcome)
        if sys.stderr.isatty():
            step.show(f"{len(outcomes)} done, the last {source.path}")

    try:
        if stale:
            pool.lint(plan, sizes, done)
        else:
            pool.lint_serially(plan, done)
    finally:
        _keep(results, plan, outcomes)
    return outcomes


def _keep(results: Cache, plan: Plan, outcomes: Mapping[Source, Outcome]) -> None:
    if not results:
        return
    after = Snapshot(plan)  # An earlier one would not show what was edited meanwhile.
    still_there = cache(os.path.exists)
    for source, outcome in outcomes.items():
        if not outcome.crashed and all(map(still_there, outcome.parsed_files)):
            seal = seals.of_outcome(after, source, outcome)
            results.put(source.path, seal, replace(outcome, parsed_files=()))


def _conclude(
    pool: Pool, results: Cache, plan: Plan, snapshot: Snapshot, outcomes: Mapping[Source, Outcome]
) -> Outcome:
    linted = [source for source, outcome in outcomes.items() if outcome.parsed]
    if not linted:
        return Outcome((), crashed=False)
    request = Conclude([outcomes[source].shared for source in linted], linted[-1])
    seal = seals.of_conclusion(snapshot, request)
    kept = results.get(_CONCLUSION)
    if kept and kept.seal == seal.digest:
        conclusion: Outcome = kept.result
    else:
        conclusion = pool.conclude(plan, request)
        results.put(_CONCLUSION, seal, conclusion)
    return conclusion


def _compact(outcome: Outcome) -> Outcome:
    """Each outcome lists much the same thousand names."""
    names = outcome.inputs.modules, outcome.inputs.files, outcome.parsed_files
    modules, files, parsed_files = (tuple(map(sys.intern, listed)) for listed in names)
    return replace(outcome, inputs=Inputs(modules, files), parsed_files=parsed_files)


def _size_of(plan: Plan, source: Source) -> int:
    size = Path(plan.search.folder, source.path).stat().st_size
    if size > _LARGEST_FILE_MB * 10**6:
        advice = "Add it to pylint's `ignore-paths`."
        raise UsageError(f"{source.path} is over the limit of {_LARGEST_FILE_MB} MB", advice)
    return size
