"""Where a release goes, as the command line gives it and once it is opened."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelyard.core.project import Policy
from wheelyard.release.publish import git_clean
from wheelyard.release.publish.catalog import Catalog
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.storage import CONNECTIONS, Storage

if TYPE_CHECKING:
    from wheelyard.release.publish.index import Index


@dataclass(frozen=True)
class Target:
    """The options of the tasks that publish. `index` is a package index to upload to afterwards."""

    to: str | None
    dry_run: bool = False
    index: str | None = None
    connections: int = CONNECTIONS
    allow_dirty: bool = False

    def open_index(self) -> "Index | None":
        """Call this first, to find missing credentials before anything is built or written."""
        if not self.index:
            return None
        from wheelyard.release.publish.index import Index  # pylint: disable=redefined-outer-name

        return Index(self.index)


@dataclass(frozen=True)
class Destination:
    """An opened target, and the project's rules for it."""

    target: Target
    storage: Storage
    publisher: Publisher | None
    """None if the release is in `storage` already, and only goes to the index."""
    index: "Index | None"
    policy: Policy
    is_checked: bool = False

    def check(self, projects: Collection[str]) -> Catalog:
        """Test writing to it. This creates a folder, so refuse what can be refused before."""
        assert self.publisher
        catalog = self.publisher.check_destination(projects)
        if self.policy.root and not self.target.dry_run:
            git_clean.protect(self.policy.publish, self.policy.root)
        return catalog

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
