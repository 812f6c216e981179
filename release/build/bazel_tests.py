"""Run the Bazel tests on each platform, and count their cases."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from wheelyard.bazel import failed_tests, failures
from wheelyard.bazel.events import TestRun
from wheelyard.core import console, secrets
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import ALL_TESTS
from wheelyard.core.errors import BuildError, ConfigError
from wheelyard.core.platforms import host_arch
from wheelyard.release.build.builder import Builder
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.job import Job
from wheelyard.release.testing import junit
from wheelyard.toolchains.cxx import exec_hook

NONE_LISTED = Check("tests", Status.NOT_RUN, "the config lists no Bazel tests")
SKIPPED = Check("tests", Status.NOT_RUN, "built without --test")


def run_all(
    builders: Sequence[Builder], version: Version | None, report: junit.Report
) -> dict[str, Check]:
    """Run the tests once on each platform, with its first Python. The keys are their titles."""
    results = {}
    for builder in builders:
        for job in builder.jobs:
            if (title := job.distribution.title(job.plan.build.platform)) not in results:
                results[title] = _run(builder, job, version, report)
    return results


def _run(builder: Builder, wheel_job: Job, version: Version | None, report: junit.Report) -> Check:
    distribution, build = builder.distribution, wheel_job.plan.build
    if not (patterns := distribution.config.tests_on(build.platform)):
        return NONE_LISTED
    where, logs = distribution.title(build.platform), distribution.logs(build.platform)
    shutil.rmtree(logs, ignore_errors=True)
    with wheel_job.step("Test", subject=build.platform) as step:
        job = builder.prepare(build, version, logs, step)
        job = replace(job, flags=[*builder.py_test_flags(build), *job.flags])
        runs = builder.bazel.test(job, patterns, step).tests
        if not runs and patterns != ALL_TESTS:
            problem = f"matches no test on {where}"
            raise ConfigError(f"{KEY}.tests", problem, "Correct it, or set it to [].")
        tally, failed = junit.Tally(), []
        for number, one in enumerate(runs):
            if (
                build.platform.arch != host_arch()
                and one.passed
                and (reason := _why_not_emulated(one))
            ):
                console.warn(f"{one.label} is not run on {where}: {reason}")
                tally += report.add_not_run(f"{where} {one.label}", reason)
                continue
            if not one.passed:
                kept = logs / f"failed-test-{number}.log"
                log = secrets.copy_redacted(one.log, kept) if one.log and one.log.exists() else None
                failed.append(failed_tests.describe(one, where, log))
            tally += report.add(
                f"{where} {one.label}", one.report, "" if one.passed else str(failed[-1])
            )
        if failed:
            summary = failed_tests.summarise(failed)
            raise BuildError(summary, f"{failures.advice(summary)}Bazel's log is {job.log}")
        step.outcome = str(tally) or "the workspace has no Bazel tests"
    return Check(
        "tests", Status.PASSED if tally.passed else Status.NOT_RUN, step.outcome, tally.not_run
    )


def _why_not_emulated(run: TestRun) -> str:
    """A test that expects a failure would pass if its program could not even start."""
    warnings, log = (
        one.read_text(encoding="utf-8", errors="replace") if one and one.exists() else ""
        for one in (run.warnings, run.log)
    )
    if found := re.search(f"{exec_hook.NOT_EMULATED}(.*)", warnings):
        return f"it starts {found[1]}, a static program that cannot start emulated ones"
    return "a program could not start under qemu" if "Exec format error" in log else ""
