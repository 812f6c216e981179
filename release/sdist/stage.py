"""The sdist stage: pack the sources, and require that they give one of the release's wheels."""

import re
import shutil
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from wheelyard.bazel.inputs import Inputs
from wheelyard.bazel.workspace_files import MODULE_LOCK
from wheelyard.core import console, files, sdist_marker
from wheelyard.core.errors import CheckError, WheelyardError
from wheelyard.core.plans import Plan
from wheelyard.core.project import Distribution
from wheelyard.release import workdir
from wheelyard.release.audit.problems import short_list
from wheelyard.release.build import static_metadata
from wheelyard.release.build.builder import Builder
from wheelyard.release.dist_files import Sdist, dist_info_of
from wheelyard.release.job import WheelJob
from wheelyard.release.provenance.ledger import Ledger
from wheelyard.release.record import Check, Status, Wheel
from wheelyard.release.sdist import archive, needed, workspace
from wheelyard.release.testing import junit
from wheelyard.release.testing import stage as wheel_test

Rebuild = Callable[[Distribution, Plan, Version], Path]
"""Builds and audits a wheel, in a project whose lock the caller holds."""

_ADDED = re.compile(r"[^/]+\.(libs/|dist-info/licenses/third-party/)")
_ADVICE = (
    "The sdist holds the tracked files that are not `export-ignore`. From outside the project's "
    "folder it holds only those that the targets or the config name."
)


def pack_all(
    builders: Sequence[Builder], wheels: Sequence[Wheel], ledger: Ledger
) -> list[tuple[Sdist, WheelJob, Wheel]]:
    """Each sdist, with the first wheel of its distribution."""
    found, remaining = [], iter(wheels)
    for builder in builders:
        wheel, *_ = (next(remaining) for _ in builder.jobs)
        if builder.distribution.config.sdist:
            found.append((_pack(builder, wheel, ledger), builder.jobs[0], wheel))
    return found


def _pack(builder: Builder, wheel: Wheel, ledger: Ledger) -> Sdist:
    job, project = builder.jobs[0], builder.distribution.project
    built, outside = (
        dist_info_of(wheel.path),
        needed.outside_root(builder, job.plan.build, wheel.version),
    )
    with console.step(f"Pack the sdist of {wheel.project}"):
        static_metadata.require_agreement(job, built)
        dist_info = static_metadata.dist_info(job.distribution, wheel.version) or built
        entries = archive.entries_of(job.distribution, dist_info, outside)
        for name, content in entries.items():
            if isinstance(content, Path) and content.name == MODULE_LOCK:
                entries[name] = ledger.as_at_start(content)  # Bazel rewrites it, as for a mirror.
        ledger.add_folders([project.root])
        ledger.add_inputs(Inputs({one for one in entries.values() if isinstance(one, Path)}))
        return Sdist.unrecorded(archive.write(entries, dist_info, workdir.scratch(project)))


def prove(
    sdist: Sdist, job: WheelJob, wheel: Wheel, release: Sequence[Wheel], rebuild: Rebuild
) -> Sdist:
    key = files.digest(sdist.record.sha256, wheel.record.sha256)
    proven = files.cache_folder() / "wheel-tests" / f"sdist-{key}"
    check = Check("sdist", Status.PASSED, f"gives {wheel.path.name}", cached=proven.exists())
    if check.cached:
        return sdist.with_record(checks=(check,))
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
            return sdist.with_record(checks=(replace(check, warnings=(warning,)),))
    except WheelyardError as error:
        problem = f"{sdist.path.name} does not give a working wheel: {error}"
        raise CheckError(problem, f"{_ADVICE}\n{error.advice}") from error
    proven.mkdir(parents=True, exist_ok=True)
    return sdist.with_record(checks=(check,))


def _build_from(sdist: Sdist, job: WheelJob, rebuild: Rebuild) -> Path:
    scratch = workdir.external_scratch(job.distribution.project) / sdist.path.name
    archive.unpack(sdist.path, scratch)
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
