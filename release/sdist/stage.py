"""The sdist stage: pack the sources, and require that they give one of the release's wheels."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from wheelyard.bazel import workdir
from wheelyard.bazel.inputs import Inputs
from wheelyard.bazel.workspace_files import MODULE_LOCK
from wheelyard.core import console, files, sdist_marker
from wheelyard.core.config import KEY
from wheelyard.core.errors import CheckError, ConfigError, WheelyardError
from wheelyard.core.project import Distribution
from wheelyard.release.audit.problems import short_list
from wheelyard.release.build import static_metadata
from wheelyard.release.build.builder import Builder
from wheelyard.release.dist.files import DistFile, dist_info_of
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.job import Job
from wheelyard.release.provenance.ledger import Ledger
from wheelyard.release.sdist import archive, needed, workspace

_ADDED = re.compile(r"[^/]+\.(libs/|dist-info/licenses/third-party/)")
_ADVICE = (
    "The sdist holds the tracked files that are not `export-ignore`. From outside the project's "
    "folder it holds only those that the targets or the config name."
)


def pack(builder: Builder, wheel: DistFile, ledger: Ledger) -> DistFile:
    job, project = builder.jobs[0], builder.distribution.project
    built = dist_info_of(wheel.path)
    outside = needed.outside_root(builder, job.plan.build, wheel.release)
    with console.step(f"Pack the sdist of {wheel.project}"):
        static_metadata.require_agreement(job, built)
        dist_info = static_metadata.dist_info(job.distribution, wheel.release) or built
        if dist_info.version != wheel.release:
            problem = "of a variant's adopted wheel needs a complete [project] table"
            raise ConfigError(f"{KEY}.sdist", problem, "Complete it, or set default-variant.")
        entries = archive.entries_of(job.distribution, dist_info, outside)
        for name, content in entries.items():
            if isinstance(content, Path) and content.name == MODULE_LOCK:
                entries[name] = ledger.as_at_start(content)  # Bazel rewrites it, as for a mirror.
        ledger.add_folders([project.root], for_sdist=True)
        ledger.add_inputs(Inputs({one for one in entries.values() if isinstance(one, Path)}))
        return DistFile.unrecorded(archive.write(entries, dist_info, workdir.scratch(project)))


def is_proven(sdist: DistFile, wheel: DistFile) -> bool:
    return _proof(sdist, wheel).exists()


@contextmanager
def unpacked(sdist: DistFile, job: Job, wheel: DistFile) -> Iterator[Distribution]:
    """The sdist's project, locked, as an installer would see it. Any failure is blamed on it."""
    console.note(f"building {wheel.path.name} again, from {sdist.path.name}")
    scratch = workdir.external_scratch(job.distribution.project) / sdist.path.name
    try:
        archive.unpack(sdist.path, scratch)
        (top,) = scratch.iterdir()
        marker = sdist_marker.read(top)
        assert marker
        with (
            workspace.copy_of(top, marker, move=True) as project,
            workdir.locked(project, wait=True),
        ):
            named = (one for one in project.distributions if one.may_be(sdist.project))
            own, *_ = (one for one in named if one.config.variant == wheel.record.variant)
            yield own
    except WheelyardError as error:
        problem = f"{sdist.path.name} does not give a working wheel: {error}"
        raise CheckError(problem, f"{_ADVICE}\n{error.advice}") from error


def compare(wheel: DistFile, rebuilt: Path) -> tuple[DistFile, list[str]]:
    """Return the wheel that the sdist gave, and its members that have other bytes."""
    expected, found = _checksums(wheel.path), _checksums(rebuilt)
    # What repair adds is named by its hash, and the wheel test notices if it is missing.
    if missing := sorted(one for one in expected.keys() - found.keys() if not _ADDED.match(one)):
        raise CheckError(f"it lacks {short_list(missing)}")
    again = DistFile(rebuilt, replace(wheel.record, sha256=files.sha256_of(rebuilt), checks=()))
    return again, sorted(name for name in found if found[name] != expected.get(name))


def passed(
    sdist: DistFile, wheel: DistFile, differing: Sequence[str] = (), *, cached: bool = False
) -> DistFile:
    check = Check("sdist", Status.PASSED, f"gives {wheel.path.name}", cached=cached)
    if differing:
        warning = f"a wheel built from it has other bytes in {short_list(differing)}"
        return sdist.with_record(checks=(replace(check, warnings=(warning,)),))
    _proof(sdist, wheel).mkdir(parents=True, exist_ok=True)
    return sdist.with_record(checks=(check,))


def _proof(sdist: DistFile, wheel: DistFile) -> Path:
    key = files.digest(sdist.record.sha256, wheel.record.sha256)
    return files.cache_folder() / "wheel-tests" / f"sdist-{key}"


def _checksums(wheel: Path) -> dict[str, tuple[int, int]]:
    with zipfile.ZipFile(wheel) as packed:
        listed = (one for one in packed.infolist() if not one.filename.endswith("/RECORD"))
        return {one.filename: (one.CRC, one.file_size) for one in listed}
