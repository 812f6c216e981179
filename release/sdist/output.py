"""Move sdists into the output folder, and collect them from the jobs of a split release."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import files, tables
from wheelyard.core.errors import CheckError
from wheelyard.release.dist_files import Sdist, find_sdists
from wheelyard.release.provenance.origin import bare
from wheelyard.release.record import Wheel, record_path


def move(sdists: Sequence[Sdist], wheels: Sequence[Wheel], folder: Path) -> list[Sdist]:
    """An earlier sdist of these wheels' projects goes, unless another tool made it."""
    for earlier in _built_in(folder):
        if any(earlier.project == wheel.project for wheel in wheels):
            earlier.path.unlink()
            record_path(earlier.path).unlink()
    moved = [Sdist(folder / sdist.path.name, sdist.record) for sdist in sdists]
    for sdist, target in zip(sdists, moved, strict=True):
        partial = Path(shutil.move(sdist.path, target.path.with_suffix(".partial")))
        files.replace_file(record_path(target.path), tables.encode_stored(target.record))
        partial.replace(target.path)
    return moved


def merge(folder: Path, wheels: Sequence[Wheel]) -> list[Sdist]:
    """One sdist for each of the wheels' projects. Every job made it, from the wheels' commit."""
    folders = (folder, *sorted(filter(Path.is_dir, folder.iterdir())))
    found, merged = [sdist for one in folders for sdist in _built_in(one)], []
    for wheel in {one.project: one for one in wheels}.values():
        key = wheel.project, wheel.version, bare(wheel.record.commit)
        copies = [
            one for one in found if (one.project, one.version, bare(one.record.commit)) == key
        ]
        if not copies:
            problem = f"{folder} has no sdist of {wheel.project} {wheel.version} from this commit"
            raise CheckError(problem, "Bring the one that `build` made, with its .build.json.")
        if other := next((c for c in copies if c.record.sha256 != copies[0].record.sha256), None):
            problem = f"{copies[0].path} and {other.path} differ"
            raise CheckError(problem, "Keep the build from changing tracked files.")
        merged.append(copies[0])
    return merged


def _built_in(folder: Path) -> list[Sdist]:
    recorded = (path for path in sorted(folder.glob("*.tar.gz")) if record_path(path).exists())
    return [sdist for path in recorded for sdist in find_sdists(path) if sdist.record.checks]
