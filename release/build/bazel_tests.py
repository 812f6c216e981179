"""Run the Bazel tests on each platform, and count their cases."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel import failed_tests, failures
from wheelyard.bazel.events import TestRun
from wheelyard.bazel.invocation import Invocation
from wheelyard.core import console, process, secrets
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import ALL_TESTS
from wheelyard.core.errors import BuildError, ConfigError, UsageError
from wheelyard.core.platforms import host_arch
from wheelyard.core.symptoms import LINES_SEARCHED, Symptom
from wheelyard.release.build.builder import Builder
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.job import Job
from wheelyard.release.testing import findings, junit
from wheelyard.toolchains.cxx import exec_hook

NONE_LISTED = Check("tests", Status.NOT_RUN, "the config lists no Bazel tests")
SKIPPED = Check("tests", Status.NOT_RUN, "built without --test")


def title(job: Job) -> str:
    return job.distribution.title(job.plan.build.platform)


def skipped(job: Job) -> Check:
    return SKIPPED if job.distribution.config.tests_on(job.plan.build.platform) else NONE_LISTED


def run_all(
    platforms: Sequence[tuple[Builder, Sequence[Job]]],
    version: Version | None,
    report: junit.Report,
    targets: Sequence[str] = (),
) -> dict[str, Check]:
    """Run the tests once on each platform, with its first Python. The keys are their titles.

    `targets` replace the config's.
    """
    return {
        title(jobs[0]): run_one(builder, jobs[0], version, report, targets)
        for builder, jobs in platforms
    }


def run_one(
    builder: Builder,
    wheel_job: Job,
    version: Version | None,
    report: junit.Report,
    targets: Sequence[str] = (),
) -> Check:
    distribution, build = builder.distribution, wheel_job.plan.build
    if not (patterns := _patterns(distribution.config.tests_on(build.platform), targets)):
        return NONE_LISTED
    where, logs = title(wheel_job), distribution.logs(build.platform)
    shutil.rmtree(logs, ignore_errors=True)
    with wheel_job.step("Test", subject=build.platform, kind="Bazel tests") as step:
        job = builder.prepare(build, version, logs, step)
        job = replace(job, flags=[*builder.py_test_flags(build), *job.flags])
        runs = builder.bazel.test(job, patterns, step).tests
        if not runs and targets:
            raise UsageError(f"{' '.join(targets)} matches no test on {where}")
        if not runs and patterns != ALL_TESTS:
            problem = f"matches no test on {where}"
            raise ConfigError(f"{KEY}.tests", problem, "Correct it, or set it to [].")
        tally = _report(runs, job, where, report)
        builder.counters += (one.log.with_name("test.outputs") for one in runs if one.log)
        flaky = tuple(
            f"{one.label} is flaky: it passed on attempt {one.attempts}"
            for one in runs
            if one.attempts > 1
        )
        for warning in flaky:
            console.warn(f"on {where}, {warning}")
        step.outcome = str(tally) or "the workspace has no Bazel tests"
    return Check(
        "tests",
        Status.PASSED if tally.passed else Status.NOT_RUN,
        step.outcome,
        tally.not_run,
        warnings=flaky,
    )


def _report(
    runs: Sequence[TestRun], job: Invocation, where: str, report: junit.Report
) -> junit.Tally:
    """Raise if a test failed."""
    tally, failed, symptoms = junit.Tally(), [], list[Symptom]()
    is_emulated = job.build.platform.arch != host_arch()
    for number, one in enumerate(runs):
        name = f"{where} {one.label}"
        if is_emulated and one.passed and (reason := _why_not_emulated(one)):
            console.warn(f"{one.label} is not run on {where}: {reason}")
            tally += report.add_not_run(name, reason)
            continue
        if not one.passed:
            kept = job.logs / f"failed-test-{number}.log"
            log = secrets.copy_redacted(one.log, kept) if one.log and one.log.exists() else None
            failed.append(_describe(one, where, log))
            symptoms += _symptoms(one, failed[-1])
        tally += report.add(name, one.report, "" if one.passed else str(failed[-1]), one.attempts)
    if failed:
        summary = failed_tests.summarise(failed)
        error = BuildError(summary, f"{failures.advice(summary)}Bazel's log is {job.log}")
        error.symptoms = symptoms
        raise error
    return tally


def _symptoms(run: TestRun, failure: failed_tests.Failure) -> list[Symptom]:
    if cases := junit.failed_cases(run.report):
        return [Symptom(run.label, case) for case in cases]
    if failure.is_finding:  # A sanitizer's report starts with its kind.
        return [Symptom.of(run.label, failure.output)]
    has_log = run.log and run.log.exists()
    output = process.tail(run.log, LINES_SEARCHED) if run.log and has_log else failure.output
    return Symptom.of_test(run.label, f"{failure.status} {failure.exit_code}", output)


def _patterns(configured: Sequence[str], given: Sequence[str]) -> Sequence[str]:
    """Patterns that only subtract do so from the config's."""
    if all(one.startswith("-") for one in given):
        return (*configured, *given) if configured else ()
    return given


def _describe(run: TestRun, where: str, log: Path | None) -> failed_tests.Failure:
    failure = failed_tests.describe(run, where, log)
    finding = findings.first_in(log.read_text(encoding="utf-8", errors="replace")) if log else ""
    return replace(failure, output=finding, is_finding=True) if finding else failure


def _why_not_emulated(run: TestRun) -> str:
    """A test that expects a failure would pass if its program could not even start."""
    warnings, log = (
        one.read_text(encoding="utf-8", errors="replace") if one and one.exists() else ""
        for one in (run.warnings, run.log)
    )
    if found := re.search(f"{exec_hook.NOT_EMULATED}(.*)", warnings):
        return f"it starts {found[1]}, a static program that cannot start emulated ones"
    return "a program could not start under qemu" if "Exec format error" in log else ""
