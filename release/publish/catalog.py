"""`catalog.json`: the one object that decides what a destination holds."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import msgspec
from packaging.version import InvalidVersion, Version

from wheelyard.core import tables
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.layout import CATALOG
from wheelyard.release.publish.storage import ABSENT, Conflict, Storage

_FORMAT = 1
MAX_CONFLICTS = 100

_FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[^/\\]*$")]


class State(StrEnum):
    """Where a version stands."""

    CLAIMED = "claimed"
    LIVE = "live"
    YANKED = "yanked"
    PRUNED = "pruned"


class File(msgspec.Struct, frozen=True, omit_defaults=True):
    """A file in a version's folder."""

    name: _FileName
    size: int
    sha256: str
    requires_python: str | None = None


class Release(msgspec.Struct, frozen=True):
    """A version, and the attempt whose staged files it is made of."""

    version: str
    state: State
    attempt: _FileName
    files: tuple[File, ...]

    @property
    def wheels(self) -> dict[str, File]:
        return {file.name: file for file in self.files if file.name.endswith(".whl")}


class Catalog(msgspec.Struct, frozen=True):
    """Every version that was ever claimed, oldest claim first."""

    format: int = _FORMAT
    prereleases_can_be_latest: bool = False
    releases: tuple[Release, ...] = ()

    def find(self, version: Version) -> Release | None:
        """1.0 and 1.0.0 are one version, as they are to pip."""
        return next((known for known in self.releases if Version(known.version) == version), None)

    @property
    def live(self) -> list[Release]:
        """Newest first."""
        live = (release for release in self.releases if release.state == State.LIVE)
        return sorted(live, key=lambda release: Version(release.version), reverse=True)

    @property
    def latest(self) -> Release | None:
        """The highest version. As with pip, a pre-release counts only while there is no other."""
        live = self.live
        final = [release for release in live if not Version(release.version).is_prerelease]
        return next(iter(live if self.prereleases_can_be_latest else final or live), None)

    def claiming(self, release: Release) -> "Catalog":
        """The first claim of a version wins."""
        if self.find(Version(release.version)):
            return self
        return msgspec.structs.replace(self, releases=(*self.releases, release))

    def finishing(self, claim: Release) -> "Catalog":
        live = msgspec.structs.replace(claim, state=State.LIVE)
        releases = tuple(live if release == claim else release for release in self.releases)
        return msgspec.structs.replace(self, releases=releases)


def read(storage: Storage) -> tuple[Catalog, int]:
    """The catalog and its generation."""
    content, generation = storage.read(CATALOG)
    if generation == ABSENT:
        return Catalog(), ABSENT
    where = f"{storage.location}/{CATALOG}"
    catalog = tables.decode_stored(content, Catalog, _FORMAT, where, PublishError)
    try:
        for release in catalog.releases:
            Version(release.version)
    except InvalidVersion as error:
        raise PublishError(f"{where} is damaged: {error}", "Restore it from a copy.") from error
    return catalog, generation


def update(storage: Storage, change: Callable[[Catalog], Catalog]) -> Catalog:
    """Compare and swap. `change` must leave alone a catalog that already has its change."""
    for _ in range(MAX_CONFLICTS):
        catalog, generation = read(storage)
        changed = change(catalog)
        try:
            if changed != catalog:
                storage.write(CATALOG, tables.encode_stored(changed), generation)
            return changed
        except Conflict:
            continue
    raise PublishError(f"{storage.location} keeps changing", "Run the command again.")
