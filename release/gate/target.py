"""Where a release goes, as the command line gives it and once it is opened."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelyard.core.errors import UsageError
from wheelyard.core.project import Policy
from wheelyard.release.publish.catalog import lookup
from wheelyard.release.publish.catalog.model import Catalog, Release
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.storage import git_clean
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import CONNECTIONS, Storage
from wheelyard.release.publish.symbols import symbols_destination

if TYPE_CHECKING:
    from wheelyard.release.publish.pypi.index import Index, Uploaded


@dataclass(frozen=True)
class Target:
    """The options of the tasks that publish. `index` is a package index to upload to afterwards."""

    to: str | None
    dry_run: bool = False
    index: str | None = None
    connections: int = CONNECTIONS
    allow_dirty: bool = False

    def open(self, storage: Storage | None = None) -> "Destination":
        """Call this first, to find missing credentials before anything is built or written."""
        index = None
        if self.index:
            from wheelyard.release.publish.pypi import index as indexes

            index = indexes.Index(self.index)
        if storage is None:
            assert self.to
            storage = open_destination(self.to, Path.cwd(), self.connections)
        return Destination(self, storage, index)


@dataclass(frozen=True)
class Destination:
    """An opened target, and the project's rules for it."""

    target: Target
    storage: Storage
    index: "Index | None"
    policy: Policy = field(default_factory=Policy)
    has_release: bool = False
    """The release is in `storage` already, and only goes to the index."""
    is_checked: bool = False

    @cached_property
    def publisher(self) -> Publisher:
        rules, dry_run = self.policy.publish, self.target.dry_run
        symbols_to = symbols_destination.choose(self.storage, rules, self.policy.root or Path.cwd())
        return Publisher(self.storage, dry_run, rules.prereleases_can_be_latest, symbols_to)

    def check(self, projects: Collection[str]) -> Catalog:
        """Test writing to it. This creates a folder, so first refuse what can be refused."""
        catalog = self.publisher.check_destination(projects)
        if self.policy.root and not self.target.dry_run:
            git_clean.protect(self.policy.publish, self.policy.root)
        return catalog

    def checked_publisher(self, projects: Collection[str]) -> Publisher:
        if not self.is_checked:
            self.check(projects)
        return self.publisher

    def require_other_than(self, source: Storage) -> None:
        if source.location == self.storage.location:
            raise UsageError(f"--at and --to are both {source.location}")

    def upload(self, release: Release) -> "Uploaded | None":
        """Upload the stored files, so that the index and the destination cannot differ."""
        if self.index is None:
            return None
        if not self.target.dry_run:
            release = lookup.require_live(self.storage, release.version)
        return self.index.upload(self.storage, release, dry_run=self.target.dry_run)

    @property
    def leaves_machine(self) -> bool:
        return self.index is not None or self.storage.is_bucket

    @property
    def must_be_clean(self) -> bool:
        return self.leaves_machine and not self.target.allow_dirty

    def goes_to_pypi(self, version: Version) -> bool:
        """Nightlies share `for-pypi` with releases, but go there only with --index."""
        if self.index:
            return self.index.is_pypi
        return self.policy.publish.for_pypi and not version.is_devrelease
