"""The wheel test stage: test a wheel on each of its builds, with its sibling wheels at hand."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from packaging.metadata import parse_email
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelyard.bazel import workdir
from wheelyard.core import console, git, process, symptoms
from wheelyard.core.checkout import Checkout
from wheelyard.core.config import KEY
from wheelyard.core.errors import CheckError, UsageError
from wheelyard.core.matrix import Build
from wheelyard.core.plans import Plan
from wheelyard.core.platforms import PYTHONS
from wheelyard.core.project import Distribution, Project
from wheelyard.core.symptoms import Symptom
from wheelyard.release.dist import files as dist_files
from wheelyard.release.dist.files import DistFile, require_no_failure
from wheelyard.release.dist.record import WORST_FIRST, Check, Status
from wheelyard.release.job import Job
from wheelyard.release.provenance.origin import Origin, bare
from wheelyard.release.testing import junit
from wheelyard.release.testing.wheel_test import CASES, LOG, TestOnBuild, source_files
from wheelyard.release.toolchain.locked import LockedToolchain


def run(job: Job, wheel: DistFile, release: Sequence[DistFile], report: junit.Report) -> DistFile:
    """Raise if the wheel fails. An earlier pass with the same inputs is reused."""
    reuse = symptoms.RETEST_VARIABLE not in os.environ
    tested, last_build = _test(job, wheel, release, report, reuse=reuse)
    if tested.record.failures:
        tested.save_record()
    logs = job.distribution.logs(last_build)
    try:
        require_no_failure([tested], f"The whole log is {logs / LOG}")
    except CheckError as error:
        cases = junit.failed_cases(logs / CASES)
        if cases:
            error.symptoms = [Symptom("command", one) for one in cases]
        elif (failed := tested.record.failures[0]).name == "command":
            output = process.tail(logs / LOG, symptoms.LINES_SEARCHED)
            error.symptoms = Symptom.of_test("command", failed.detail.partition("\n")[0], output)
        raise
    return tested


def retest(project: Project, path: Path, *, sanitizes_cuda: bool = False) -> list[DistFile]:
    """The `try` task: test wheels again, and save the results, failures too, in their records."""
    wheels, tested = dist_files.find(path, wheels_only=True), []
    if wheels[0].project not in project.names:
        project = project.for_nightly()
    # A wheel that is named alone may need a sibling from the same folder.
    release = (
        wheels
        if path.is_dir() or not project.config.wheels
        else dist_files.find(path.parent, wheels_only=True)
    )
    jobs = [_job_for(wheel, project, release) for wheel in wheels]
    with workdir.locked(project), junit.collecting(project) as report:
        for job, wheel in zip(jobs, wheels, strict=True):
            wheel = _with_origin_of_tests(wheel, job.distribution)
            tested.append(
                _test(job, wheel, release, report, reuse=False, sanitizes_cuda=sanitizes_cuda)[0]
            )
            tested[-1].save_record()
    return tested


def _with_origin_of_tests(wheel: DistFile, distribution: Distribution) -> DistFile:
    """A pass of other tests than the commit's must not count for it."""
    project, commit = distribution.project, bare(wheel.record.commit)
    if not commit or git.is_absent(project.root) or not git.has_commit(project.root):
        return wheel
    fix = "Build it again, and run `wheelyard try` on a clean checkout of its commit"
    if git.query(project.root, "cat-file", "-e", commit) is None:
        found = [f"{wheel.path.name} was tested in a clone without its commit. {fix}"]
    else:
        checkout = Checkout(project.root, commit)
        paths = {project.root / "pyproject.toml", *source_files(distribution).values()}
        for name in distribution.config.wheel_test.sources:
            paths.update(checkout.files_below((project.root / name).resolve()))
        changed = sorted(path for path in map(Path.resolve, paths) if checkout.compare(path))
        names = (os.path.relpath(path, checkout.top) for path in changed)
        found = [f"{wheel.path.name} was tested with an uncommitted {one}. {fix}" for one in names]
    if not found or wheel.record.dirty:
        return wheel
    origin = Origin.of(commit, found)
    return wheel.with_record(commit=origin.commit, dirty=origin.dirty)


def _test(
    job: Job,
    wheel: DistFile,
    release: Sequence[DistFile],
    report: junit.Report,
    *,
    reuse: bool,
    sanitizes_cuda: bool = False,
) -> tuple[DistFile, Build]:
    """Stop at the first build that fails. Also return the last build that was tested."""
    assert isinstance(job.toolchain, LockedToolchain), "only wheels of the matrix are tested"
    results, compiled = {}, wheel.record.compiled_modules
    last = job.plan.build
    packages, tools = dict(wheel.record.test_packages), job.toolchain.tools
    tools.install(part for build in job.plan.builds for part in tools.components.to_run(build))
    modes = ("", *job.distribution.config.wheel_test.versions)
    for build, versions in itertools.product(job.plan.builds, modes):
        rest = versions and f"with the {versions} dependencies"
        name = f"{build} {rest}".rstrip()
        with job.step("Test wheel", rest, subject=build) as step:
            siblings = _siblings(wheel, build, job.distribution.project, release)
            result = TestOnBuild(
                job.distribution, tools, build, wheel, siblings, report, versions, sanitizes_cuda
            ).run(step, reuse=reuse)
            last = build
            results[name], compiled = result.checks, result.compiled_modules | compiled
            packages[name] = result.packages
            step.failed = any(check.status == Status.FAILED for check in results[name])
        if step.failed:
            break
    tested = DistFile(wheel.path, wheel.record.with_checks(_checks(job, wheel, results)))
    tested = tested.with_record(compiled_modules=compiled, test_packages=packages)
    tested.show_warnings()
    return tested.plus_seconds(sum(job.step_seconds)), last


def _checks(job: Job, wheel: DistFile, results: Mapping[str, Sequence[Check]]) -> list[Check]:
    imported, *others = _merge_builds(results)
    warnings = (*imported.warnings, *_untested_pythons(job, wheel))
    return [msgspec.structs.replace(imported, warnings=warnings), *others]


def _untested_pythons(job: Job, wheel: DistFile) -> list[str]:
    """Code that runs on one Python usually runs on later ones, but not on earlier ones."""
    oldest = min(Version(build.python_version) for build in job.plan.builds)
    required = parse_email(dist_files.wheel_metadata(wheel.path))[0].get("requires_python")
    older = [one for one in PYTHONS if not one.endswith("t") and Version(one) < oldest]
    is_for_any = any(tag.interpreter == "py3" for tag in wheel.tags)
    if not (required and is_for_any and (older := list(SpecifierSet(required).filter(older)))):
        return []
    return [
        f"it installs on Python {older[0]}, and was tested only from {oldest} on. "
        f"Add that to {KEY}.pythons, or raise requires-python."
    ]


def _job_for(wheel: DistFile, project: Project, release: Sequence[DistFile]) -> Job:
    named = [one for one in project.distributions if one.may_be(wheel.project)]
    distribution = next((one for one in named if _is_variant(wheel, one)), None)
    if named and distribution is None:
        problem = f"{wheel.path.name} is of no variant of the project"
        raise UsageError(problem, f"Its labels are {', '.join(project.config.labels)}.")
    if distribution is None:
        advice = "Run `try` in the project whose tests belong to the wheel."
        names = " or ".join(sorted(project.names))
        raise UsageError(f"{wheel.path.name} is not a wheel of {names}", advice)
    if (plan := _plan_of(wheel, distribution)) is None:
        tags = ", ".join(plan.tags[-1] for plan in distribution.config.plans)
        problem = f"{wheel.path.name} fits no build of the project"
        raise UsageError(problem, f"Its wheels are tagged {tags}.")
    builds = _builds_with_siblings(wheel, plan.builds, project, release)
    plan = replace(plan, builds=builds)
    return Job(LockedToolchain(distribution, [plan]), plan)


def _is_variant(wheel: DistFile, distribution: Distribution) -> bool:
    config, label = distribution.config, wheel.record.variant or wheel.version.local
    return not config.variant or (config.variant == label if label else config.is_default)


def _builds_with_siblings(
    wheel: DistFile, builds: tuple[Build, ...], project: Project, release: Sequence[DistFile]
) -> tuple[Build, ...]:
    """A CI job's folder has every pure wheel, but the compiled ones of only one architecture."""
    compiled = (one.config for one in project.distributions if one.config.abi != "pure")
    archs = {platform.arch for config in compiled for platform in config.target_platforms}
    tags = {tag.platform for one in release for tag in one.tags}
    absent = {arch for arch in archs if not any(tag.endswith(arch) for tag in tags)}
    kept = tuple(build for build in builds if build.platform.arch not in absent) or builds
    if left_out := ", ".join(str(build) for build in builds if build not in kept):
        console.note(
            f"{wheel.path.name} is not tested on {left_out}, whose other wheels are not here"
        )
    return kept


def _plan_of(wheel: DistFile, distribution: Distribution) -> Plan | None:
    tags = set(map(str, wheel.tags))
    return next((plan for plan in distribution.config.plans if tags & set(plan.tags)), None)


def _siblings(
    wheel: DistFile, build: Build, project: Project, release: Sequence[DistFile]
) -> list[DistFile]:
    """Each other distribution's wheel for the build's Python. The same platform is preferred."""
    found = []
    for distribution in (one for one in project.distributions if not one.may_be(wheel.project)):
        fitting = [
            (one.platform != build.platform, one.platform, number)
            for number, other in enumerate(release)
            if (other.project, other.version) == (distribution.name, wheel.version)
            and (plan := _plan_of(other, distribution))
            for one in plan.builds
            if replace(one, platform=build.platform) == build
            and one.platform.arch == build.platform.arch
        ]
        if fitting:
            found.append(release[min(fitting)[-1]])
    return found


def _merge_builds(results: Mapping[str, Sequence[Check]]) -> Sequence[Check]:
    """One check of each name, with the worst result of any build."""
    *_, last = results.values()
    if len(results) == 1 or any(len(checks) != len(last) for checks in results.values()):
        return last  # It has a sanitizer's finding.
    merged = []
    for checks in zip(*results.values(), strict=True):
        status = min((check.status for check in checks), key=WORST_FIRST.index)
        pairs = zip(results, checks, strict=True)
        merged.append(
            Check(
                checks[0].name,
                status,
                "; ".join(f"{build}: {one.detail}" for build, one in pairs if one.status == status),
                sum(check.cases_not_run for check in checks),
                all(check.cached for check in checks),
                tuple(dict.fromkeys(warning for check in checks for warning in check.warnings)),
            )
        )
    return merged
