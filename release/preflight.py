"""Finds where a project's release goes, and whether its version may be published there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelyard.core import console, files, git
from wheelyard.core.config import DEFAULT_DESTINATION, KEY
from wheelyard.core.errors import UsageError
from wheelyard.core.project import Project
from wheelyard.release import provenance
from wheelyard.release import version as versions
from wheelyard.release.publish.catalog import Catalog
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Publisher, require_not_withdrawn
from wheelyard.release.publish.storage import Storage


@dataclass(frozen=True)
class Cleared:
    """What the jobs of a release are to build. `version` is None where a wheel will tell."""

    version: str | None
    destination: str


@dataclass(frozen=True)
class Preflight:
    """Refuses a version as soon as it is known, which for most projects is before the build."""

    project: Project
    publisher: Publisher
    included: Sequence[Path]
    nightly: bool

    @classmethod
    def of(
        cls,
        project: Project,
        to: str | None,
        included: Sequence[Path],
        *,
        nightly: bool,
        dry_run: bool,
    ) -> "Preflight":
        storage = _destination_of(project, to, nightly, dry_run)
        policy = project.config.publish.prereleases_can_be_latest
        return cls(project, Publisher(storage, dry_run, policy), included, nightly)

    @property
    def renumbers(self) -> bool:
        return self.project.config.publish.if_version_taken == "post-release" and not self.nightly

    def clear(self, version: Version, catalog: Catalog) -> Version:
        storage = self.publisher.storage
        if not self.nightly:
            provenance.require_agreeing_tag(self.project, version)
        if storage.is_bucket and not version.is_prerelease:
            provenance.require_clean(self.project, version, self.included)
        if self.renumbers:
            taken = (Version(published.version) for published in catalog.releases)
            return versions.newest_of_series(version, taken)
        if published := catalog.find(version):
            require_not_withdrawn(published, storage)
            provenance.require_same_commit(git.commit_of(self.project.checkout), published, storage)
            console.say(f"note    {version} is published, so only the same wheels will be accepted")
        return version


def clear(project: Project, to: str | None, *, nightly: bool) -> Cleared:
    """The first job of a release that is split over machines."""
    preflight = Preflight.of(project, to, (), nightly=nightly, dry_run=False)
    storage = preflight.publisher.storage
    if not storage.is_bucket and os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        raise UsageError(
            f"{storage.location} is a folder, which would be lost with this runner",
            f"Set {KEY}.publish.{'nightly-to' if nightly else 'to'} to gs://BUCKET/PREFIX.",
        )
    version = provenance.version_of(project, nightly=nightly)
    catalog = preflight.publisher.check_destination(project.names)
    if version is None:
        return Cleared(None, storage.location)
    version = preflight.clear(version, catalog)
    if preflight.renumbers and (published := catalog.find(version)):
        # There are no wheels to compare yet, so the commit stands for them.
        commit = git.commit_of(project.checkout)
        if commit and commit == published.commit and not commit.endswith(git.DIRTY):
            require_not_withdrawn(published, storage)
        else:
            version = versions.next_post_release(version)
    return Cleared(str(version), storage.location)


def _destination_of(project: Project, to: str | None, nightly: bool, dry_run: bool) -> Storage:
    settings = project.config.publish
    configured = settings.for_nightlies if nightly else settings.to
    storage = open_destination(to or configured, Path.cwd() if to else project.root)
    if nightly and storage.location == open_destination(settings.to, project.root).location:
        raise UsageError(
            f"{storage.location} is {KEY}.publish.to, and nightlies need their own",
            "Choose another with --to, or with publish.nightly-to.",
        )
    if not (to or dry_run) and configured.partition("/")[0] == DEFAULT_DESTINATION:
        files.make_output_folder(project.root / DEFAULT_DESTINATION)
    return storage
