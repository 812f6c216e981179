"""Refuse a release before its build: a bad destination, wrong tag, dirty tree or taken version."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from wheelyard.core import console, files
from wheelyard.core.config import DEFAULT_DESTINATION, KEY
from wheelyard.core.errors import PublishError, UsageError
from wheelyard.core.project import Project
from wheelyard.release import gate
from wheelyard.release import version as versions
from wheelyard.release.dist_files import DistFile
from wheelyard.release.provenance.origin import Origin, bare
from wheelyard.release.publish import manifest, pypi_rules, symbols_destination
from wheelyard.release.publish.catalog import Catalog, Release
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Publisher, differences, require_not_withdrawn
from wheelyard.release.publish.storage import Storage
from wheelyard.release.run import Request
from wheelyard.release.symbols import collect as symbols
from wheelyard.release.target import Destination, Target

PackWheels = Callable[[Version], Sequence[DistFile]]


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
        index, dry_run = target.open_index(), target.dry_run
        storage, project = _open_destination(request, target.to, dry_run), request.project
        on_runner = os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
        settings = project.config.publish
        symbols.require_stripping(project)
        symbols_to = symbols_destination.choose(storage, settings, project.root)
        by_key = {"nightly-to" if request.nightly else "to": storage, "symbols": symbols_to}
        for key, one in by_key.items():
            if for_later_jobs and on_runner and one and not one.is_bucket:
                raise UsageError(
                    f"{one.location} is a folder, which would be lost with this runner",
                    f"Set {KEY}.publish.{key} to gs://BUCKET/PREFIX.",
                )
        publisher = Publisher(storage, dry_run, settings.prereleases_can_be_latest, symbols_to)
        destination = Destination(target, storage, publisher, index, project.policy)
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
        publisher = self.destination.publisher
        return publisher.symbols_to.location if publisher and publisher.symbols_to else None

    @property
    def makes_post_releases(self) -> bool:
        return self.request.project.config.publish.makes_post_releases and not self.request.nightly

    def choose_version(self, pack_wheels: PackWheels) -> Version | None:
        """Check the project's version, and return the version to publish."""
        project, nightly = self.request.project, self.request.nightly
        if stated := versions.choose(project, nightly=nightly):
            self.check_version(stated)
        if not self.makes_post_releases:
            return stated
        return versions.choose(
            project,
            published=[Version(release.version) for release in self.catalog.releases],
            is_repeat=lambda version: self._is_repeat(version, pack_wheels),
        )

    def check_version(self, version: Version) -> None:
        request, storage = self.request, self.destination.storage
        if not request.nightly:
            require_agreeing_tag(request.project, version)
        if self.destination.goes_to_pypi(version):
            pypi_rules.require_public_version(version)
        if not self.makes_post_releases and (published := self.catalog.find(version)):
            require_not_withdrawn(published, storage)
            _require_same_commit(self.origin.commit, published, storage)
            console.note(f"{version} is published, so only the same wheels will be accepted")

    def _is_repeat(self, version: Version, pack_wheels: PackWheels) -> bool:
        """Compare commits if the tree is clean. Otherwise pack the wheels and compare hashes."""
        published, commit = self.catalog.find(version), self.origin.commit
        assert published
        if not self.origin.dirty:
            is_repeat = commit == _commit_of(published, self.destination.storage)
        else:
            console.note(
                f"the tree is dirty or not in git, so wheels are compared with {version}'s"
            )
            hashes = {wheel.record.wheel: wheel.record.sha256 for wheel in pack_wheels(version)}
            is_repeat = not differences(published, hashes)
        if is_repeat:
            require_not_withdrawn(published, self.destination.storage)
        return is_repeat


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
    theirs, ours = bare(_commit_of(published, storage)), bare(commit)
    if theirs and ours and theirs != ours:
        raise PublishError(
            f"{published.version} is published in {storage.location} from the commit "
            f"{theirs[:12]}, and this is {ours[:12]}",
            f"Raise the version. To finish that release, run `git checkout {theirs[:12]}` first.",
        )


def _commit_of(published: Release, storage: Storage) -> str:
    """In an older catalog, only the version's manifest has the commit."""
    described = published if published.commit else manifest.read(storage, published.version)
    return (described.commit if described else None) or ""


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
