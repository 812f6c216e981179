"""The stages of a release, in order. Each task, and the build backend, runs a slice of them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel.inputs import Inputs
from wheelyard.core.plans import Plan
from wheelyard.core.project import Distribution
from wheelyard.release import gate, included, output, publishing, workdir
from wheelyard.release.audit import stage as audit
from wheelyard.release.build import bazel_tests, collect
from wheelyard.release.build.builder import Builder
from wheelyard.release.build.native import NativeBuilder
from wheelyard.release.dist_files import DistFile, Sdist
from wheelyard.release.job import NativeJob, WheelJob
from wheelyard.release.preflight import Preflight
from wheelyard.release.provenance.ledger import Strictness
from wheelyard.release.record import Check, Wheel
from wheelyard.release.repair import stage as repair
from wheelyard.release.run import Request, Run, open_run
from wheelyard.release.sbom import stage as sbom
from wheelyard.release.sdist import output as sdist_output
from wheelyard.release.sdist import stage as sdist
from wheelyard.release.target import Target
from wheelyard.release.testing import stage as wheel_test


def release(request: Request, target: Target) -> publishing.PublishResult:
    preflight = Preflight.open(request, target)
    destination, project = preflight.destination, request.project
    version = preflight.choose_version(partial(pack_only, request))
    others = included.load(request.included)
    if version:
        gate.require_includable(others, version, project)
    strictness = Strictness.CLEAN if destination.must_be_clean else Strictness.WHEELS
    with open_run(request, strictness) as run:
        wheels = _build_and_pack(run, version, with_tests=True)
        if version is None:  # The config has none, so the project's own wheel supplies it.
            preflight.check_version(wheels[0].version)
            gate.require_includable(others, wheels[0].version, project)
        built = _audit_and_test(run, wheels, request)
    # A failure inside `open_run` clears dist/. Wheels that still need a GPU test must stay there.
    others = included.with_origin(others, built, project.root)
    return publishing.finish_files([*built, *others], destination)


def build(request: Request, version: Version | None, *, with_tests: bool) -> list[DistFile]:
    with open_run(request, Strictness.WHEELS) as run:
        wheels = _build_and_pack(run, version, with_tests=with_tests)
        return _audit_and_test(run, wheels, request)


def test(request: Request, version: Version | None) -> dict[str, Check]:
    with open_run(request, Strictness.TESTS) as run:
        return bazel_tests.run_all(run.builders, version, run.report)


def pack_only(request: Request, version: Version) -> list[DistFile]:
    """Pack only to compare the hashes with published ones. The files are not kept."""
    with open_run(request, Strictness.WHEELS) as run:
        wheels = _build_and_pack(run, version, with_tests=False)
        return [*wheels, *(one[0] for one in sdist.pack_all(run.builders, wheels, run.ledger))]


def for_installer(builder: Builder, version: Version | None) -> Path:
    """The build backend's wheel, for a build of the matrix."""
    builder.store.install(builder.components(for_wheels=True))
    return audit.run(builder.jobs[0], _make_wheel(builder, builder.jobs[0], version)).path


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
            wheels.append(run.record(builder, job, _make_wheel(builder, job, version), tests))
            gate.require_same_release(wheels[0], wheels[-1], run.project)
    return wheels


def _make_wheel(builder: Builder, job: WheelJob, version: Version | None) -> Wheel:
    project, contents = job.distribution.project, collect.run(builder, job, version)
    with job.step("Pack", f"as {contents.dist_info.version}"):
        contents = sbom.run(job, repair.run(job, contents))
        prebuilt = (one for one in contents.bundled_from if one.is_relative_to(project.workspace))
        builder.tracer.add_inputs(
            Inputs({one for one in prebuilt if project.artifacts not in one.parents})
        )
        return Wheel.unrecorded(contents.pack(job.plan, workdir.scratch(project)))


def _audit_and_test(run: Run, packed: Sequence[Wheel], request: Request) -> list[DistFile]:
    def rebuild(unpacked: Distribution, plan: Plan, version: Version) -> Path:
        return for_installer(Builder(unpacked, [plan], request.bazel_arguments), version)

    audited = [audit.run(*pair) for pair in zip(run.jobs, packed, strict=True)]
    tested = [
        wheel_test.run(*pair, audited, run.report) for pair in zip(run.jobs, audited, strict=True)
    ]
    packed_sdists = sdist.pack_all(run.builders, tested, run.ledger)
    stamped = run.stamp([*tested, *(sdist.prove(*one, tested, rebuild) for one in packed_sdists)])
    wheels = [one for one in stamped if isinstance(one, Wheel)]
    sdists = [one for one in stamped if isinstance(one, Sdist)]
    return [*output.move(wheels, request.out), *sdist_output.move(sdists, wheels, request.out)]
