"""Choose the published version that a release is compared with, and fetch its wheels."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from packaging.version import Version

from wheelyard.core import files
from wheelyard.core.errors import CheckError
from wheelyard.release.compare.inputs import Input
from wheelyard.release.publish import manifest
from wheelyard.release.publish.catalog import Catalog, File, Release
from wheelyard.release.publish.storage import Storage


def finals(catalog: Catalog) -> dict[Version, Release]:
    """The live final versions that have wheels."""
    with_wheels = (release for release in catalog.live if _wheels(release))
    found = {Version(release.version): release for release in with_wheels}
    return {version: one for version, one in found.items() if not version.is_prerelease}


def choose(catalog: Catalog, version: Version, *, or_equal: bool = False) -> Release | None:
    """The newest below `version`. 1.1+cu12 is a variant of 1.1+cu13, and does not precede it."""
    own, candidates = Version(version.public), finals(catalog)
    ranks = {
        (public, one.local == version.local, one): release
        for one, release in candidates.items()
        if (public := Version(one.public)) < own or (or_equal and public == own)
    }
    return ranks[max(ranks)] if ranks else None


def wheels_of(storage: Storage, release: Release, *, only_built: bool = False) -> list[Input]:
    """`only_built` leaves out those that `--include` added to wheelyard's own."""
    described = manifest.read(storage, release.version)
    listed = {file.name: file for file in described.files} if described else {}
    built = {name for name, file in listed.items() if file.toolchain}
    return [
        Input(
            file.name,
            partial(_downloaded, storage, release, file),
            file.requires_python,
            file.cuda,
            file.gpu_archs,
            listed[file.name].compiled_modules if file.name in listed else {},
        )
        for file in _wheels(release)
        if file.name in built or not (only_built and built)
    ]


def _wheels(release: Release) -> list[File]:
    return [file for file in release.files if file.name.endswith(".whl")]


@contextmanager
def _downloaded(storage: Storage, release: Release, file: File) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="wheelyard-compare-") as folder:
        path = Path(folder, file.name)
        if entry := storage.stat(release.path(file)):
            with path.open("wb") as copy:
                storage.download(entry, copy.write)
        if not entry or files.sha256_of(path) != file.sha256:
            raise CheckError("it is missing or has changed; run `wheelyard releases.repair`")
        yield path
