"""Load the wheels and sdists that another job or tool made, and check where they came from."""

import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from wheelyard.core import git
from wheelyard.core.checkout import Checkout
from wheelyard.release.audit import stage as audit
from wheelyard.release.dist import files as dist_files
from wheelyard.release.dist.files import DistFile, checked_metadata
from wheelyard.release.provenance import copies
from wheelyard.release.provenance.origin import Origin, bare
from wheelyard.release.wheel import pack, zip_reader


def load(paths: Sequence[Path], external: Iterable[str] = ()) -> list[DistFile]:
    """The wheels, audited, and the sdists at each file or folder."""
    found: list[DistFile] = []
    for path in paths:
        for one in dist_files.find(path):
            audited = audit.run_alone(one, external=list(external)) if one.is_wheel else None
            found.append(_noting_lost_record(audited) if audited else one)
    return found


def with_origin(others: Sequence[DistFile], own: Sequence[DistFile], start: Path) -> list[DistFile]:
    """Compare each sdist of another tool with the commit that the `own` files were built from."""
    commit = next((bare(one.record.commit) for one in own if one.record.commit), None)
    return [
        _compared(one, commit, start)
        if commit and not one.is_wheel and not one.record.is_built_by_us
        else one
        for one in others
    ]


def _compared(sdist: DistFile, commit: str, start: Path) -> DistFile:
    name = sdist.path.name
    if git.is_absent(start) or git.query(start, "cat-file", "-e", commit) is None:
        dirty = [f"{name} cannot be compared with {commit[:12]} here. Publish from a checkout"]
    else:
        checked_metadata(sdist)  # It names the cause if the archive is damaged.
        foreign = copies.foreign_to(sdist.path, Checkout(start, commit))
        fix = "Make the sdist again, from a clean checkout"
        dirty = [f"{member} in {name} is not from {commit[:12]}. {fix}" for member in foreign]
    origin = Origin.of(commit, dirty)
    return sdist.with_record(commit=origin.commit, dirty=origin.dirty)


def _noting_lost_record(wheel: DistFile) -> DistFile:
    """`build` makes only these tags. For the others, the build backend is the only way."""
    is_releasable = all(tag.platform.startswith(("manylinux", "any")) for tag in wheel.tags)
    if wheel.record.is_built_by_us or not is_releasable:
        return wheel
    with zipfile.ZipFile(wheel.path) as archive:
        text = zip_reader.read_text_file(archive, zip_reader.find_in_dist_info(archive, "WHEEL"))
    if pack.GENERATOR.encode() not in text:
        return wheel
    fix = "Bring its .build.json along, or make it with `wheelyard build`"
    return wheel.with_record(dirty=(f"{wheel.path.name} has no build record. {fix}",))
