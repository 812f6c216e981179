"""Runs a distribution's Bazel tests on one platform, and counts their cases."""

import shutil
from dataclasses import replace

from packaging.version import Version

from wheelyard.bazel import failed_tests, failures
from wheelyard.core import console
from wheelyard.core.config import ALL_TESTS, KEY
from wheelyard.core.errors import BuildError, ConfigError
from wheelyard.core.platforms import Build
from wheelyard.release.build.builder import Builder
from wheelyard.release.record import Check, Status
from wheelyard.release.testing import junit


def run(builder: Builder, build: Build, version: Version | None, report: junit.Report) -> Check:
    distribution = builder.distribution
    patterns, where = (
        distribution.config.tests_on(build.platform),
        distribution.title(build.platform),
    )
    logs = distribution.logs(build.platform)
    shutil.rmtree(logs, ignore_errors=True)
    with console.step(f"Test {where}") as step:
        job = builder.prepare(build, version, logs, step)
        job = replace(job, flags=[*builder.py_test_flags(build), *job.flags])
        runs = builder.bazel.test(job, patterns, step).tests
        if not runs and patterns != ALL_TESTS:
            problem = f"matches no test on {where}"
            raise ConfigError(f"{KEY}.tests", problem, "Correct it, or set it to [].")
        tally, failed = junit.Tally(), []
        for number, one in enumerate(runs):
            if not one.passed:
                kept = logs / f"failed-test-{number}.log"
                log = shutil.copyfile(one.log, kept) if one.log and one.log.exists() else None
                failed.append(failed_tests.describe(one, where, log))
            tally += report.add(
                f"{where} {one.label}", one.report, "" if one.passed else str(failed[-1])
            )
        if failed:
            summary = failed_tests.summarise(failed)
            raise BuildError(summary, f"{failures.advice(summary)}Bazel's log is {job.log}")
        step.outcome = str(tally) or "there are no tests"
    status = Status.PASSED if tally.passed else Status.NOT_RUN
    return Check("tests", status, step.outcome, tally.not_run)
