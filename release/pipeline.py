"""The stages of a release, in order. Each task, and the build backend, runs a slice of them."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelyard.core import background, cores, instruments
from wheelyard.core import project as projects
from wheelyard.core.background import Background
from wheelyard.core.config_tables import Publish
from wheelyard.core.project import Policy
from wheelyard.release import coverage
from wheelyard.release.audit import stage as audit
from wheelyard.release.build import bazel_tests, collect, packing, version_check
from wheelyard.release.build.builder import Builder
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.dist import merge, output
from wheelyard.release.dist.files import DistFile, with_variants
from wheelyard.release.dist.record import Check
from wheelyard.release.gate import api_check, included
from wheelyard.release.gate import rules as gate
from wheelyard.release.gate.candidate import Candidate
from wheelyard.release.gate.target import Destination, Target
from wheelyard.release.job import Job
from wheelyard.release.preflight import Preflight
from wheelyard.release.provenance.ledger import Strictness
from wheelyard.release.publish.catalog import lookup
from wheelyard.release.publish.catalog.model import projects_in
from wheelyard.release.publish.publisher import Outcome
from wheelyard.release.publish.storage.interface import Storage
from wheelyard.release.publish.symbols import stage as with_symbols
from wheelyard.release.repair import stage as repair
from wheelyard.release.repair import symbols
from wheelyard.release.run import Request, Run, open_run
from wheelyard.release.sbom import stage as sbom
from wheelyard.release.sdist import stage as sdist
from wheelyard.release.testing import junit
from wheelyard.release.testing import stage as wheel_test
from wheelyard.release.toolchain.interface import Toolchain
from wheelyard.release.toolchain.locked import LockedToolchain
from wheelyard.release.wheel import zip_reader

if TYPE_CHECKING:
    from wheelyard.release.publish.pypi.index import Uploaded


@dataclass(frozen=True)
class Published:
    """What was published, and where. An upload has no `outcome`, a promotion no `dist_files`."""

    outcome: Outcome | None
    uploaded: "Uploaded | None"
    api: Comparison | None
    dist_files: Sequence[DistFile] = ()


@dataclass(frozen=True)
class Tested:
    """The Bazel tests of each platform, any instrumented wheels, and what their tests reached."""

    tests: Mapping[str, Check]
    wheels: Sequence[DistFile]
    covered: coverage.Coverage | None


def release(request: Request, target: Target) -> Published:
    preflight = Preflight.open(request, target)
    destination, project = preflight.destination, request.project
    version = choose_version(preflight)
    others = included.load(request.included, project.config.external_libraries)
    if version:
        gate.require_includable(others, version, project)
    strictness = Strictness.CLEAN if destination.must_be_clean else Strictness.WHEELS
    with open_run(request, strictness) as run:
        wheels = _make_wheels(run, version, with_tests=True)
        if version is None:  # The config has none, so the project's own wheel supplies it.
            first = next(wheels)
            preflight.check_version(first[1].release)
            gate.require_includable(others, first[1].release, project)
            wheels = itertools.chain([first], wheels)
        built = _check_and_keep(run, wheels, request.out, with_tests=True)
    # A failure inside `open_run` clears dist/. Wheels that still need a GPU test must stay there.
    others = included.with_origin(others, built, project.root)
    return _finish_files([*built, *others], destination)


def release_built(request: Request, target: Target, folder: Path) -> Published:
    """The last job of a split release. The destination may have changed since its preflight."""
    project = request.project
    preflight = Preflight.open(replace(request, included=[*request.included, folder]), target)
    built = merge.load(folder, project, preflight.origin.commit)
    preflight.check_built(built[0])
    others = included.load(request.included, project.config.external_libraries)
    gate.require_includable(others, built[0].release, project)
    others = included.with_origin(others, built, project.root)
    return _finish_files([*built, *others], preflight.destination)


def publish(
    path: Path,
    target: Target,
    start: Path = Path(),
    *,
    partial: bool,
    more: Sequence[Path] = (),
    external: Sequence[str] = (),
) -> Published:
    """The project is looked for at `start`, and then where the files are."""
    destination = target.open()
    others = included.load(more, external)
    named = {one.path.resolve() for one in others}
    own = [one for one in included.load([path], external) if one.path.resolve() not in named]
    gate.require_whole_folder(path, own, others, partial=partial)
    policy = projects.policy_of([start, path], {one.project for one in (*own, *others)})
    if policy is None:
        policy = Policy()
        with_symbols.require_none(own)
    others = included.with_origin(others, own, policy.root or start)
    return _finish_files([*own, *others], replace(destination, policy=policy), partial=partial)


def promote(source: Storage, version: str, target: Target, start: Path = Path()) -> Published:
    destination = target.open()
    destination.require_other_than(source)
    staged = lookup.require_live(source, version)
    # With no config to decide, the copy has the symbols that the source has.
    default = Policy(Publish(symbols=bool(staged.symbols)))
    policy = projects.policy_of([start], projects_in([staged])) or default
    return _finish(Candidate.of_stored(source, staged), replace(destination, policy=policy))


def upload(storage: Storage, version: str, target: Target, start: Path = Path()) -> "Uploaded":
    destination = replace(target.open(storage), has_release=True)
    stored = lookup.require_live(storage, version)
    policy = projects.policy_of([start], projects_in([stored])) or Policy()
    result = _finish(Candidate.of_stored(storage, stored), replace(destination, policy=policy))
    assert result.uploaded
    return result.uploaded


def build(request: Request, version: Version | None, *, with_tests: bool) -> list[DistFile]:
    with open_run(request, Strictness.WHEELS) as run:
        wheels = _make_wheels(run, version, with_tests=with_tests)
        return _check_and_keep(run, wheels, request.out, with_tests=with_tests)


def rebuild(request: Request, version: Version) -> list[DistFile]:
    """The bytes of a release, without its tests and checks."""
    with open_run(request, Strictness.WHEELS) as run:
        return output.move(run.stamp(_pack_all(run, version)), request.out)


def list_files(request: Request, version: Version | None) -> dict[str, list[str]]:
    """By wheel, for the first build of each distribution."""
    with open_run(request, Strictness.WHEELS) as run:
        wheels = (_make_wheel(one, one.jobs[0], version) for one in run.builders)
        return {wheel.path.name: zip_reader.names_in(wheel.path) for wheel in wheels}


def test(request: Request, version: Version | None, targets: Sequence[str]) -> Tested:
    with open_run(request, Strictness.TESTS) as run:
        tests = bazel_tests.run_all(run.platforms, version, run.report, targets)
        return Tested(tests, (), _coverage(request, run))


def build_instrumented(request: Request, version: Version | None, *, with_tests: bool) -> Tested:
    """Its wheels are for the wheel test alone. They would fail the audit, and so any `publish`."""
    with open_run(request, Strictness.WHEELS) as run:
        tests = bazel_tests.run_all(run.platforms, version, run.report) if with_tests else {}
        wheels = []
        for builder in run.builders:
            for job in builder.jobs:
                result = tests.get(bazel_tests.title(job), bazel_tests.skipped(job))
                wheels.append(packing.describe(job, _make_wheel(builder, job, version), result))
        pairs = zip(run.jobs, wheels, strict=True)
        tested = [wheel_test.run(job, wheel, wheels, run.report) for job, wheel in pairs]
        return Tested(tests, output.move(tested, request.out), _coverage(request, run))


def for_installer(toolchain: Toolchain, version: Version | None) -> Path:
    """The build backend's wheel. It lasts while the caller holds the project's lock."""
    return audit.run(*_only_wheel(toolchain, version)).path


def choose_version(preflight: Preflight) -> Version | None:
    """Without a clean commit, only the files can tell a repeated release from a post-release."""
    version = preflight.newest_version()
    if version is None or not preflight.may_need_post_release(version):
        return version
    packed = []
    if preflight.needs_files_to_compare(version):
        with open_run(preflight.request, Strictness.WHEELS) as run:
            packed = _pack_all(run, version)
    return preflight.repeated_or_next(version, packed)


def _coverage(request: Request, run: Run) -> coverage.Coverage | None:
    is_wanted = request.instrument == instruments.COVERAGE
    return coverage.report(run.project, run.builders) if is_wanted else None


def _make_wheel(builder: Builder, job: Job, version: Version | None) -> DistFile:
    contents = collect.run(builder, job, version)
    contents = repair.run(job, contents)
    contents = version_check.add(job, contents)
    contents = sbom.run(job, contents)
    return packing.run(builder, job, contents)


def _only_wheel(toolchain: Toolchain, version: Version | None) -> tuple[Job, DistFile]:
    builder = Builder(toolchain)
    (job,) = builder.jobs
    toolchain.install(for_wheels=True)
    return job, _make_wheel(builder, job, version)


def _make_wheels(
    run: Run, version: Version | None, *, with_tests: bool
) -> Iterator[tuple[Job, DistFile]]:
    """One after another, as the next build overwrites the outputs that repair and pack read.

    A platform's wheels follow its Bazel tests, while Bazel still has their analysis.
    """
    first = None
    for builder, jobs in run.platforms:
        tests = bazel_tests.skipped(jobs[0])
        if with_tests:
            tests = bazel_tests.run_one(builder, jobs[0], version, run.report)
        for job in jobs:
            wheel = _make_wheel(builder, job, version)
            wheel = packing.describe(job, wheel, tests)
            wheel = symbols.run(job, wheel)
            gate.require_same_release(first := first or wheel, wheel, run.project)
            yield job, wheel


def _pack_all(run: Run, version: Version) -> list[DistFile]:
    wheels = [wheel for _, wheel in _make_wheels(run, version, with_tests=False)]
    return [*wheels, *(sdist.pack(*pair, run.ledger) for pair in run.with_sdists(wheels))]


def _check_and_keep(
    run: Run, made: Iterable[tuple[Job, DistFile]], out: Path, *, with_tests: bool
) -> list[DistFile]:
    """Audit and test each wheel beside the next build, and beside the sdist's."""
    packed: dict[Job, DistFile] = {}
    audited, tested = dict[Job, Future[DistFile]](), dict[Job, Future[DistFile]]()

    def start_test(job: Job, siblings: Sequence[DistFile]) -> None:
        report = run.report.part()
        tested[job] = beside.submit(
            lambda: wheel_test.run(job, audited[job].result(), siblings, report)
        )

    awaited = run.last_build_before_wheel_tests(with_tests=with_tests)
    with background.running(cores.usable() if run.tests_may_overlap else 1) as beside:
        for job, wheel in made:
            packed[job] = wheel
            audited[job] = beside.submit(functools.partial(audit.run, job, wheel))
            if awaited not in packed:
                continue
            if len(run.project.names) > 1:
                beside.wait()  # A sibling that fails its audit would fail another wheel's test.
            for waiting in [one for one in packed if one not in tested]:
                start_test(waiting, list(packed.values()))
        wheels = list(packed.values())
        sdists = [_make_sdist(run, *pair, wheels, beside) for pair in run.with_sdists(wheels)]
    return output.move(run.stamp([*(tested[job].result() for job in run.jobs), *sdists]), out)


def _make_sdist(
    run: Run, builder: Builder, wheel: DistFile, wheels: Sequence[DistFile], beside: Background
) -> DistFile:
    job, packed = builder.jobs[0], sdist.pack(builder, wheel, run.ledger)
    if sdist.is_proven(packed, wheel):
        return sdist.passed(packed, wheel, cached=True)
    with sdist.unpacked(packed, job, wheel) as distribution:
        toolchain = LockedToolchain(distribution, [job.plan], job.toolchain.bazel_arguments)
        own_job, rebuilt = _only_wheel(toolchain, wheel.release)
        again, differing = sdist.compare(wheel, rebuilt.path)
        if again.record.sha256 != wheel.record.sha256:
            beside.wait()  # A fault of both wheels is not the sdist's.
            audit.run(own_job, rebuilt)
        if differing:  # A build may stamp the commit or the time. That wheel must pass on its own.
            wheel_test.run(job, again, wheels, junit.Report())
    return sdist.passed(packed, wheel, differing)


def _finish_files(
    dist_files: Sequence[DistFile], destination: Destination, *, partial: bool = False
) -> Published:
    dist_files = with_variants(dist_files)
    gate.require_one_release(dist_files, partial=partial)
    return replace(_finish(Candidate.of_files(dist_files), destination), dist_files=dist_files)


def _finish(candidate: Candidate, destination: Destination) -> Published:
    """Nothing reaches a destination or an index in any other way."""
    api = api_check.run(candidate, destination)
    bundle = candidate.bundle(api)
    gate.require_publishable(bundle, candidate.records, destination)
    outcome = None
    if not destination.has_release:
        publisher = destination.checked_publisher(projects_in([bundle.claim]))
        outcome = with_symbols.publish(publisher, bundle, candidate.debug_files(publisher))
    return Published(outcome, destination.upload(bundle.claim), api)
