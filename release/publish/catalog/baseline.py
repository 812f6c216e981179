"""Choose the published version that a release is compared with, and fetch its wheels."""

from functools import partial

from packaging.version import Version

from wheelyard.core.errors import CheckError
from wheelyard.release.compare.inputs import Input
from wheelyard.release.publish.catalog import manifest
from wheelyard.release.publish.catalog.model import Catalog, Release
from wheelyard.release.publish.storage.interface import Storage


def finals(catalog: Catalog) -> dict[Version, Release]:
    """The live final versions that have wheels."""
    found = {Version(release.version): release for release in catalog.live if release.wheels}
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
    damaged = CheckError("it is missing or has changed; run `wheelyard releases.repair`")
    return [
        Input(
            file.name,
            partial(storage.checked_copy, release.path(file), file.sha256, damaged),
            file.requires_python,
            file.cuda,
            file.gpu_archs,
            listed[file.name].compiled_modules if file.name in listed else {},
            file.ptx,
            file.cpu,
            file.variant,
        )
        for file in release.wheels
        if file.name in built or not (only_built and built)
    ]
