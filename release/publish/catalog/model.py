"""The catalog: the one value that decides what a destination holds."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from wheelyard.core import tables
from wheelyard.release.compare.changes import Summary
from wheelyard.release.dist.files import SUFFIXES, identify
from wheelyard.release.publish.storage import layout

# Each format only adds fields. The number stops an older wheelyard from rewriting and losing them.
FORMAT = 5

FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[^/\\]*$")]


class State(StrEnum):
    """The state of a version. The values appear in JSON."""

    CLAIMED = "claimed"
    LIVE = "live"
    YANKED = "yanked"
    PRUNED = "pruned"


class File(msgspec.Struct, frozen=True, omit_defaults=True):
    """A file in a version's folder, or a debug file, whose name is its build id."""

    name: FileName
    size: int
    sha256: str
    requires_python: str | None = None
    cuda: str | None = None
    gpu_archs: tuple[str, ...] | None = None
    ptx: str | None = None
    cpu: str | None = None
    variant: str = ""
    built_against: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    """From `cuda` on, these are copied from the manifest, so that pages need only the catalog."""

    @classmethod
    def of(cls, name: str, content: bytes) -> "File":
        return cls(name, len(content), hashlib.sha256(content).hexdigest())


class SymbolList(msgspec.Struct, frozen=True):
    """`symbols.json`, which lists a version's debug files in case the catalog is lost."""

    format: Literal[1]
    files: tuple[File, ...]


class Release(msgspec.Struct, frozen=True, omit_defaults=True):
    """A version. `attempt` identifies the run that claimed it, and names its staging folder."""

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
    symbols: tuple[File, ...] = ()
    api: Summary | None = None
    replaced_manifests: tuple[str, ...] = ()
    """The sha256 of each manifest that was lost and replaced, oldest first."""

    def __post_init__(self) -> None:
        Version(self.version)  # Decoding reports an invalid version as damage.

    @property
    def dist_files(self) -> dict[str, File]:
        return {file.name: file for file in self.files if file.name.endswith(SUFFIXES)}

    @property
    def wheels(self) -> list[File]:
        return [file for file in self.files if file.name.endswith(".whl")]

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(file.variant for file in self.files if file.variant))

    @property
    def unlabelled(self) -> dict[str, File]:
        """The files for `simple/` and other indexes: those of the default variant, or of none."""
        return {
            name: file
            for name, file in self.dist_files.items()
            if not (file.variant and identify(name)[1].local)
        }

    def of_variant(self, label: str) -> dict[str, File]:
        """Its wheels, and those of projects with no variants. An sdist would build another."""
        own = {file.name: file for file in self.wheels if file.variant == label}
        varied = {identify(file.name)[0] for file in self.wheels if file.variant}
        shared = {one.name: one for one in self.wheels if identify(one.name)[0] not in varied}
        return own | shared if own else {}

    @property
    def manifest(self) -> File:
        return next(file for file in self.files if file.name == layout.MANIFEST)

    @property
    def manifest_hashes(self) -> tuple[str, ...]:
        """The sha256 of each manifest that the version has had, oldest first."""
        return tuple(dict.fromkeys((*self.replaced_manifests, self.manifest.sha256)))

    @property
    def is_published(self) -> bool:
        return self.state in (State.LIVE, State.YANKED)

    def needs_index(self, project: str) -> bool:
        return not (self.needs_no_index or project in self.standalone)

    @property
    def all_files(self) -> tuple[File, ...]:
        return self.files + self.symbols

    @property
    def symbol_list(self) -> bytes:
        return tables.encode_stored(SymbolList(1, self.symbols))

    def path(self, file: File) -> str:
        if file in self.symbols:
            return layout.debuginfo(file.name)
        return f"{self.version}/{file.name}"

    def with_symbols(self, symbols: Iterable[File]) -> "Release":
        """Replace the debug files, and the `symbols.json` that lists them."""
        new = replace(self, symbols=tuple(sorted(symbols, key=lambda file: file.name)))
        files = [file for file in self.files if file.name != layout.SYMBOLS]
        if new.symbols:
            files.append(File.of(layout.SYMBOLS, new.symbol_list))
        return replace(new, files=tuple(files))


class Catalog(msgspec.Struct, frozen=True):
    """Every version that was ever claimed, oldest claim first."""

    format: int = FORMAT
    revision: int = 0
    """Counts changes, so that an older catalog is recognised. Before format 4 it is 0."""
    pages_revision: int = msgspec.field(default=0, name="served_revision")
    """The last revision that changed the pages. index.html states it too."""
    prereleases_can_be_latest: bool = False
    releases: tuple[Release, ...] = ()
    fenced: tuple[str, ...] = ()
    """Abandoned attempts, which may no longer claim, because their files are being deleted."""
    foreign: dict[str, str] = {}
    """The generation of each file that was in the mirror before the first claim."""

    def find(self, version: Version) -> Release | None:
        """Find a release. As in pip, 1.0 and 1.0.0 are one version."""
        return next((known for known in self.releases if Version(known.version) == version), None)

    @property
    def newest_first(self) -> list[Release]:
        return sorted(self.releases, key=lambda release: Version(release.version), reverse=True)

    @property
    def live(self) -> list[Release]:
        return [release for release in self.newest_first if release.state == State.LIVE]

    @property
    def published(self) -> list[Release]:
        return [release for release in self.newest_first if release.is_published]

    @property
    def variants(self) -> list[str]:
        return sorted({label for release in self.releases for label in release.variants})

    @property
    def open_claims(self) -> list[Release]:
        return [release for release in self.releases if release.state == State.CLAIMED]

    @property
    def attempts(self) -> set[str]:
        return {release.attempt for release in self.releases}

    @property
    def closed_attempts(self) -> set[str]:
        """The finished and the fenced attempts, whose staged files are no longer needed."""
        return {*self.fenced, *(one.attempt for one in self.releases if one.state != State.CLAIMED)}

    @property
    def symbols_in_use(self) -> dict[str, File]:
        """The debug files of the versions that are not pruned, by build id."""
        users = (release for release in self.releases if release.state != State.PRUNED)
        return {file.name: file for release in users for file in release.symbols}

    @property
    def latest(self) -> Release | None:
        """The highest live version. As in pip, a pre-release counts only if there is no other."""
        live = self.live
        for release in live:
            if self.prereleases_can_be_latest or not Version(release.version).is_prerelease:
                return release
        return live[0] if live else None

    @property
    def latest_version(self) -> str | None:
        return self.latest.version if self.latest else None

    def with_claim(self, claim: Release) -> "Catalog":
        """Add a claim, unless its version is taken or its attempt is fenced."""
        if claim.attempt in self.fenced or self.find(Version(claim.version)):
            return self
        if claim.symbols:  # A build id keeps its first bytes while any version uses it.
            in_use = self.symbols_in_use
            claim = claim.with_symbols(in_use.get(file.name, file) for file in claim.symbols)
        return replace(self, releases=(*self.releases, claim))

    def with_finished(self, claim: Release) -> "Catalog":
        """Mark a claim live, unless another run has finished it, and perhaps yanked it since."""
        is_open = claim in self.releases
        return self.with_updated([replace(claim, state=State.LIVE)]) if is_open else self

    def with_updated(self, changed: Iterable[Release]) -> "Catalog":
        by_version = {release.version: release for release in changed}
        releases = (by_version.get(release.version, release) for release in self.releases)
        return replace(self, releases=tuple(releases))


def projects_in(releases: Iterable[Release]) -> list[str]:
    names = (name for release in releases for name in release.dist_files)
    return sorted({identify(name)[0] for name in names})
