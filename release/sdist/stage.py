"""The sdist stage: pack the sources, and require that they give one of the release's wheels."""

import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from wheelyard.core import console, files, sdist_marker
from wheelyard.core.errors import CheckError, WheelyardError
from wheelyard.core.plans import Plan
from wheelyard.core.project import Distribution
from wheelyard.release import workdir
from wheelyard.release.audit.problems import short_list
from wheelyard.release.build import static_metadata
from wheelyard.release.dist_files import Sdist, dist_info_of
from wheelyard.release.job import WheelJob
from wheelyard.release.record import Check, Status, Wheel
from wheelyard.release.sdist import archive, workspace
from wheelyard.release.testing import junit
from wheelyard.release.testing import stage as wheel_test

Rebuild = Callable[[Distribution, Plan, Version], Path]
"""Builds and audits a wheel, in a project whose lock the caller holds."""

_ADDED = re.compile(r"[^/]+\.(libs/|dist-info/licenses/third-party/)")
_ADVICE = "The sdist holds the files of the workspace that git tracks. `git add` what it lacks."


def run(jobs: Sequence[WheelJob], wheels: Sequence[Wheel], rebuild: Rebuild) -> list[Sdist]:
    return [
        _prove(_pack(job, wheel), job, wheel, wheels, rebuild)
        for job, wheel in _first_wheels(jobs, wheels)
    ]


def pack_all(jobs: Sequence[WheelJob], wheels: Sequence[Wheel]) -> list[Sdist]:
    return [_pack(job, wheel) for job, wheel in _first_wheels(jobs, wheels)]


def _first_wheels(
    jobs: Sequence[WheelJob], wheels: Sequence[Wheel]
) -> list[tuple[WheelJob, Wheel]]:
    first: dict[str, tuple[WheelJob, Wheel]] = {}
    for job, wheel in zip(jobs, wheels, strict=True):
        if job.distribution.config.sdist:
            first.setdefault(wheel.project, (job, wheel))
    return list(first.values())


def _pack(job: WheelJob, wheel: Wheel) -> Sdist:
    distribution = job.distribution
    built, folder = dist_info_of(wheel.path), workdir.scratch(distribution.project)
    with console.step(f"Pack the sdist of {wheel.project}"):
        static_metadata.require_agreement(job, built)
        dist_info = static_metadata.dist_info(distribution, wheel.version) or built
        return Sdist.unrecorded(archive.write(distribution, dist_info, folder))


def _prove(
    sdist: Sdist, job: WheelJob, wheel: Wheel, release: Sequence[Wheel], rebuild: Rebuild
) -> Sdist:
    key = files.digest(sdist.record.sha256, wheel.record.sha256)
    proven = files.cache_folder() / "wheel-tests" / f"sdist-{key}"
    check = Check("sdist", Status.PASSED, f"gives {wheel.path.name}", cached=proven.exists())
    if check.cached:
        return sdist.with_check(check, wheel.record.commit)
    console.note(f"building {wheel.path.name} again, from {sdist.path.name}")
    try:
        path = _build_from(sdist, job, rebuild)
        expected, found = _checksums(wheel.path), _checksums(path)
        # What repair adds is named by its hash, and the wheel test notices if it is missing.
        if missing := sorted(
            one for one in expected.keys() - found.keys() if not _ADDED.match(one)
        ):
            raise CheckError(f"it lacks {short_list(missing)}")
        # A build may stamp the commit or the time. Such a wheel has to pass on its own.
        if differing := sorted(name for name in found if found[name] != expected.get(name)):
            again = Wheel(path, replace(wheel.record, sha256=files.sha256_of(path), checks=()))
            wheel_test.run(job, again, release, junit.Report())
            warning = f"a wheel built from it has other bytes in {short_list(differing)}"
            return sdist.with_check(replace(check, warnings=(warning,)), wheel.record.commit)
    except WheelyardError as error:
        problem = f"{sdist.path.name} does not give a working wheel: {error}"
        raise CheckError(problem, f"{_ADVICE}\n{error.advice}") from error
    proven.mkdir(parents=True, exist_ok=True)
    return sdist.with_check(check, wheel.record.commit)


def _build_from(sdist: Sdist, job: WheelJob, rebuild: Rebuild) -> Path:
    scratch = workdir.external_scratch(job.distribution.project) / sdist.path.name
    with tarfile.open(sdist.path) as packed:
        packed.extractall(scratch, filter="data")
    (unpacked,) = scratch.iterdir()
    marker = sdist_marker.read(unpacked)
    assert marker
    with workspace.copy_of(unpacked, marker) as project, workdir.locked(project, wait=True):
        own = next(one for one in project.distributions if one.may_be(sdist.project))
        return Path(shutil.move(rebuild(own, job.plan, sdist.version), scratch))


def _checksums(wheel: Path) -> dict[str, tuple[int, int]]:
    with zipfile.ZipFile(wheel) as packed:
        listed = (one for one in packed.infolist() if not one.filename.endswith("/RECORD"))
        return {one.filename: (one.CRC, one.file_size) for one in listed}
