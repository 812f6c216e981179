"""The stages of a release, in order. Each task, and the build backend, runs a slice of them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from packaging.version import Version

from wheelyard.core.plans import Plan
from wheelyard.core.project import Distribution
from wheelyard.release import api_check, gate, output, publishing, workdir
from wheelyard.release.audit import stage as audit
from wheelyard.release.build import bazel_tests, collect
from wheelyard.release.build.builder import Builder
from wheelyard.release.build.native import NativeBuilder
from wheelyard.release.dist_files import DistFile
from wheelyard.release.job import NativeJob
from wheelyard.release.preflight import Preflight
from wheelyard.release.publish import pypi_rules
from wheelyard.release.record import Check, Wheel
from wheelyard.release.repair import stage as repair
from wheelyard.release.run import Request, Run, open_run
from wheelyard.release.sbom import stage as sbom
from wheelyard.release.sdist import output as sdist_output
from wheelyard.release.sdist import stage as sdist
from wheelyard.release.testing import junit
from wheelyard.release.testing import stage as wheel_test


def release(request: Request, target: publishing.Target) -> publishing.PublishResult:
    index, settings = publishing.open_index(target), request.project.config.publish
    preflight = Preflight.open(request, target.to, dry_run=target.dry_run)
    version = preflight.choose_version(partial(pack_only, request))
    included = publishing.audit_all(request.included)  # The files from --include.
    if version:
        gate.require_includable(included, version, request.project)
        if publishing.goes_to_pypi(version, index, settings):
            pypi_rules.require_public_version(version)
    with open_run(request) as run:
        wheels = _build_and_pack(run, version, with_tests=True)
        if version is None:  # The config has none, so the project's own wheel supplies it.
            preflight.check_version(wheels[0].version)
            gate.require_includable(included, wheels[0].version, request.project)
        built = _audit_and_test(run, wheels, request)
    # A failure inside `open_run` clears dist/. Wheels that still need a GPU test must stay there.
    files = [*built, *included]
    api = api_check.run(preflight, files)
    gate.require_releasable(files, partial=False, settings=settings)
    return publishing.publish_files(preflight.publisher, files, index, settings, api)


def build(request: Request, version: Version | None, *, with_tests: bool) -> list[DistFile]:
    with open_run(request) as run:
        wheels = _build_and_pack(run, version, with_tests=with_tests)
        return _audit_and_test(run, wheels, request)


def test(request: Request, version: Version | None) -> dict[str, Check]:
    with open_run(request, makes_wheels=False) as run:
        return bazel_tests.run_all(run.builders, version, run.report)


def pack_only(request: Request, version: Version) -> list[DistFile]:
    """Pack only to compare the hashes with published ones. The files are not kept."""
    with open_run(request) as run:
        wheels = _build_and_pack(run, version, with_tests=False)
        return [*wheels, *sdist.pack_all(run.jobs, wheels)]


def for_installer(builder: Builder, version: Version | None) -> Path:
    """The build backend's wheel, for a build of the matrix."""
    run = Run(builder.distribution.project, [builder], junit.Report(), commit=None)
    builder.store.install(builder.components(for_wheels=True))
    return audit.run(run.jobs[0], _build_and_pack(run, version, with_tests=False)[0]).path


def for_this_machine(builder: NativeBuilder, job: NativeJob, version: Version | None) -> Path:
    """The build backend's wheel, outside the matrix."""
    contents = sbom.run(job, repair.run_native(job, collect.run(builder, job, version)))
    path = contents.pack(job.plan, workdir.scratch(job.distribution.project))
    audit.run_native(job, path)
    return path


def _build_and_pack(run: Run, version: Version | None, *, with_tests: bool) -> list[Wheel]:
    tests = bazel_tests.run_all(run.builders, version, run.report) if with_tests else {}
    wheels: list[Wheel] = []
    for builder in run.builders:
        for job in builder.jobs:
            contents = collect.run(builder, job, version)
            with job.step("Pack", f"as {contents.dist_info.version}"):
                contents = sbom.run(job, repair.run(job, contents))
                path = contents.pack(job.plan, run.scratch)
            wheels.append(run.record(builder, job, path, tests))
            gate.require_same_release(wheels[0], wheels[-1], run.project)
    return wheels


def _audit_and_test(run: Run, packed: Sequence[Wheel], request: Request) -> list[DistFile]:
    def rebuild(unpacked: Distribution, plan: Plan, version: Version) -> Path:
        return for_installer(Builder(unpacked, [plan], request.bazel_arguments), version)

    audited = [audit.run(*pair) for pair in zip(run.jobs, packed, strict=True)]
    tested = [
        wheel_test.run(*pair, audited, run.report) for pair in zip(run.jobs, audited, strict=True)
    ]
    sdists = sdist.run(run.jobs, tested, rebuild)
    return [*output.move(tested, request.out), *sdist_output.move(sdists, tested, request.out)]
