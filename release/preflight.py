"""Refuse a release before its build: a bad destination, wrong tag, dirty tree or taken version."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from wheelyard.core import console, files
from wheelyard.core import version as versions
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import DEFAULT_DESTINATION
from wheelyard.core.errors import CheckError, PublishError, UsageError
from wheelyard.core.project import Project
from wheelyard.release.dist.files import DistFile
from wheelyard.release.gate import rules as gate
from wheelyard.release.gate.target import Destination, Target
from wheelyard.release.provenance.origin import Origin, bare
from wheelyard.release.publish.catalog import catalog_files, lookup
from wheelyard.release.publish.catalog.model import Catalog, Release
from wheelyard.release.publish.publisher import differences, require_not_withdrawn
from wheelyard.release.publish.pypi import rules as pypi_rules
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import Storage
from wheelyard.release.repair import symbols
from wheelyard.release.run import Request


@dataclass(frozen=True)
class Preflight:
    """A destination that can take the project's release, and what it holds now."""

    request: Request
    destination: Destination
    catalog: Catalog
    origin: Origin
    """Of the checkout as it is now. The build may find more that the commit lacks."""

    @classmethod
    def open(cls, request: Request, target: Target, *, for_later_jobs: bool = False) -> "Preflight":
        project = request.project
        storage = _open_destination(request, target.to, target.dry_run)
        destination = replace(target.open(storage), policy=project.policy)
        on_runner = os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
        symbols.require_stripping(project)
        symbols_to = destination.publisher.symbols_to
        by_key = {"nightly-to" if request.nightly else "to": storage, "symbols": symbols_to}
        for key, one in by_key.items():
            if for_later_jobs and on_runner and one and not one.is_bucket:
                raise UsageError(
                    f"{one.location} is a folder, which would be lost with this runner",
                    f"Set {KEY}.publish.{key} to gs://BUCKET/PREFIX.",
                )
        origin = request.ledger().origin
        if destination.must_be_clean:
            origin.require_clean()
        gate.require_buildable_sdist(project, destination)
        for metadata in project.metadata.values():
            gate.require_public_metadata(metadata.name, bytes(metadata.as_rfc822()), destination)
        catalog = destination.check(project.names)
        return cls(request, replace(destination, is_checked=True), catalog, origin)

    @property
    def symbols_location(self) -> str | None:
        symbols_to = self.destination.publisher.symbols_to
        return symbols_to.location if symbols_to else None

    @property
    def previous_commit(self) -> str | None:
        """That of the last version that was published here from another commit."""
        commits = (one.commit for one in reversed(self.catalog.releases) if one.is_published)
        return next((bare(one) for one in commits if one and one != self.origin.commit), None)

    @property
    def makes_post_releases(self) -> bool:
        return self.request.project.config.publish.makes_post_releases and not self.request.nightly

    def newest_version(self) -> Version | None:
        """Check the project's version. With post-releases, return the newest one of its series."""
        stated = self._stated_version()
        if stated is None:
            return None
        self.check_version(stated)
        published = [Version(release.version) for release in self.catalog.releases]
        return versions.newest_of_series(stated, published) if self.makes_post_releases else stated

    def may_need_post_release(self, version: Version) -> bool:
        return self.makes_post_releases and self.catalog.find(version) is not None

    def needs_files_to_compare(self, version: Version) -> bool:
        if self.origin.dirty:
            console.note(
                f"the tree is dirty or not in git, so wheels are compared with {version}'s"
            )
        return bool(self.origin.dirty)

    def repeated_or_next(self, version: Version, packed: Sequence[DistFile]) -> Version:
        """Keep the published version if it has these files or, without any, this commit."""
        published, storage = self.catalog.find(version), self.destination.storage
        assert published
        if packed:
            is_same = not differences(
                published, {one.path.name: one.record.sha256 for one in packed}
            )
        else:
            is_same = self.origin.commit == lookup.commit_of(storage, published)
        if not is_same:
            return versions.next_post_release(version)
        require_not_withdrawn(published, storage)
        return version

    def check_built(self, wheel: DistFile) -> None:
        """Check the version that other jobs built with."""
        version = wheel.release
        stated = self._stated_version() or version
        is_post_release = versions.newest_of_series(stated, [version]) == version
        if version != stated and not (self.makes_post_releases and is_post_release):
            raise CheckError(
                f"{wheel.path} has the version {version}, and this release is {stated}",
                "Build with the version that `wheelyard preflight` gives, and the same --nightly.",
            )
        self.check_version(stated)

    def _stated_version(self) -> Version | None:
        project, released = self.request.project, list[Version]()
        if self.request.nightly:
            # A release may have no tag. The nightly's credentials need not reach it, though.
            with suppress(PublishError):
                storage = open_destination(project.config.publish.to, project.root)
                released += (
                    Version(one.version) for one in catalog_files.read(storage)[0].releases
                )
        return versions.choose(project, nightly=self.request.nightly, released=released)

    def check_version(self, version: Version) -> None:
        request, storage = self.request, self.destination.storage
        if not request.nightly:
            require_agreeing_tag(request.project, version)
        config = request.project.config
        if config.labels and not config.default_variant:
            gate.require_default_variant(self.destination, version)
        if self.destination.goes_to_pypi(version):
            pypi_rules.require_public_version(version)
        if not self.makes_post_releases and (published := self.catalog.find(version)):
            require_not_withdrawn(published, storage)
            _require_same_commit(self.origin.commit, published, storage)
            console.note(f"{version} is published, so only the same wheels will be accepted")


def require_agreeing_tag(project: Project, version: Version) -> None:
    tags = versions.tags_at_head(project)
    if not tags and project.config.version_from_tags:
        example = f"{project.config.tag_prefix or 'v'}{version.base_version}"
        raise PublishError(
            "the version comes from a git tag, and this commit has none",
            f"Run `git tag {example}` or `git fetch --tags`, or add --nightly.",
        )
    # One tag may cover several builds, such as 1.2+cu12 and 1.2+cu13.
    if tags and not {version, Version(version.public)} & set(tags.values()):
        raise PublishError(
            f"the commit is tagged {', '.join(tags)}, but the project's version is {version}",
            f"Correct one of them. If the tag is another project's, set {KEY}.tag-prefix.",
        )


def _require_same_commit(commit: str | None, published: Release, storage: Storage) -> None:
    """A dirty tree at the same commit passes here. Publishing compares its wheels' hashes."""
    theirs, ours = bare(lookup.commit_of(storage, published)), bare(commit)
    if theirs and ours and theirs != ours:
        raise PublishError(
            f"{published.version} is published in {storage.location} from the commit "
            f"{theirs[:12]}, and this is {ours[:12]}",
            f"Raise the version. To finish that release, run `git checkout {theirs[:12]}` first.",
        )


def _open_destination(request: Request, to: str | None, dry_run: bool) -> Storage:
    root, settings = request.project.root, request.project.config.publish
    configured = settings.for_nightlies if request.nightly else settings.to
    storage = open_destination(to or configured, Path.cwd() if to else root)
    if request.nightly and storage.location == open_destination(settings.to, root).location:
        raise UsageError(
            f"{storage.location} is {KEY}.publish.to, and nightlies need their own destination",
            "Choose another with --to, or with publish.nightly-to.",
        )
    if not (to or dry_run) and configured.partition("/")[0] == DEFAULT_DESTINATION:
        files.make_output_folder(root / DEFAULT_DESTINATION)
    return storage
