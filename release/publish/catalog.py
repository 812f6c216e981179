"""`catalog.json`: the one object that decides what a destination holds."""

from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum
from typing import Annotated

import msgspec
from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from wheelyard.core import tables
from wheelyard.core.errors import PublishError
from wheelyard.release import dist_files
from wheelyard.release.publish.layout import CATALOG
from wheelyard.release.publish.storage import ABSENT, Conflict, Storage, Unsettled

# Each format only adds fields. Its number keeps a wheelyard that would drop them from rewriting it.
_FORMAT = 3
MAX_CONFLICTS = 100

FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[^/\\]*$")]


class State(StrEnum):
    """Where a version stands."""

    CLAIMED = "claimed"
    LIVE = "live"
    YANKED = "yanked"
    PRUNED = "pruned"


class File(msgspec.Struct, frozen=True, omit_defaults=True):
    """A file in a version's folder."""

    name: FileName
    size: int
    sha256: str
    requires_python: str | None = None
    cuda: str | None = None
    gpu_archs: tuple[str, ...] | None = None
    """With `cuda`, as the manifest has them, so that a page needs no other object."""


class Release(msgspec.Struct, frozen=True, omit_defaults=True):
    """A version, and the attempt whose staged files it is made of."""

    version: str
    state: State
    attempt: FileName
    files: tuple[File, ...]
    published: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    commit: str | None = None
    needs_no_index: bool = False
    """Format 2's way to say that every project is `standalone`."""
    standalone: tuple[str, ...] = ()
    """The projects whose wheels depend on nothing outside this release."""
    yank_reason: str = ""

    @property
    def distributions(self) -> dict[str, File]:
        """The wheels and sdists."""
        return {file.name: file for file in self.files if file.name.endswith(dist_files.SUFFIXES)}

    @property
    def is_served(self) -> bool:
        return self.state in (State.LIVE, State.YANKED)

    def needs_index(self, project: str) -> bool:
        return not (self.needs_no_index or project in self.standalone)

    def path(self, file: File) -> str:
        return f"{self.version}/{file.name}"


class Catalog(msgspec.Struct, frozen=True):
    """Every version that was ever claimed, oldest claim first."""

    format: int = _FORMAT
    prereleases_can_be_latest: bool = False
    releases: tuple[Release, ...] = ()
    fenced: tuple[str, ...] = ()
    """Abandoned attempts, which may no longer claim, because their files are being deleted."""
    foreign: dict[str, str] = {}
    """The generation of each file that was among the changing ones before the first claim."""

    def find(self, version: Version) -> Release | None:
        """1.0 and 1.0.0 are one version, as they are to pip."""
        return next((known for known in self.releases if Version(known.version) == version), None)

    @property
    def newest_first(self) -> list[Release]:
        return sorted(self.releases, key=lambda release: Version(release.version), reverse=True)

    @property
    def live(self) -> list[Release]:
        return [release for release in self.newest_first if release.state == State.LIVE]

    @property
    def served(self) -> list[Release]:
        return [release for release in self.newest_first if release.is_served]

    @property
    def latest(self) -> Release | None:
        """The highest version. As with pip, a pre-release counts only while there is no other."""
        live = self.live
        final = [release for release in live if not Version(release.version).is_prerelease]
        return next(iter(live if self.prereleases_can_be_latest else final or live), None)

    def claiming(self, release: Release) -> "Catalog":
        """The first claim of a version wins."""
        if release.attempt in self.fenced or self.find(Version(release.version)):
            return self
        return replace(self, releases=(*self.releases, release))

    def finishing(self, claim: Release) -> "Catalog":
        return self.replacing([replace(claim, state=State.LIVE)] * (claim in self.releases))

    def replacing(self, changed: Iterable[Release]) -> "Catalog":
        by_version = {release.version: release for release in changed}
        releases = (by_version.get(release.version, release) for release in self.releases)
        return replace(self, releases=tuple(releases))


def projects_in(releases: Iterable[Release]) -> list[str]:
    names = (name for release in releases for name in release.distributions)
    return sorted({dist_files.identify(name)[0] for name in names})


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
    return replace(catalog, format=_FORMAT), generation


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
    raise Unsettled(storage.location)
