"""Publish a release in four steps: stage, claim, copy, mirror."""

import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from wheelyard.core import console, files, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import changes, claims
from wheelyard.release.publish.bundle import Bundle
from wheelyard.release.publish.catalog import catalog_files, debuginfo
from wheelyard.release.publish.catalog import model as catalogs
from wheelyard.release.publish.catalog.model import Catalog, File, Release, State
from wheelyard.release.publish.restore import Restorer
from wheelyard.release.publish.site import foreign_files, mirror, pages, variant_picker
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import RUN_AGAIN, Storage


class VersionTaken(PublishError):
    """The version is already published, with other files."""


class PublishStatus(StrEnum):
    """How a publish ended. The values appear in JSON."""

    PUBLISHED = "published"
    ALREADY_PUBLISHED = "already published"
    DRY_RUN = "dry run"


@dataclass(frozen=True)
class Symbols:
    """Where a release's symbols are. `url` is the value for DEBUGINFOD_URLS."""

    destination: str
    url: str
    files: list[File]


@dataclass(frozen=True)
class Outcome:
    """The `release` object in the JSON of the tasks that publish."""

    result: PublishStatus
    version: str
    destination: str
    latest: str | None
    install: str | None
    """One pip command for all of the release's projects. None in a dry run."""
    install_each: dict[str, str]
    uploads: list[File]
    """The files that this run added to the version's folder, or would add."""
    warnings: list[str]
    symbols: Symbols | None = None

    @property
    def is_dry_run(self) -> bool:
        return self.result == PublishStatus.DRY_RUN


@dataclass(frozen=True)
class Publisher:
    """Publishes to one destination, which keeps its own pre-release policy if none is given."""

    storage: Storage
    dry_run: bool = False
    prereleases_can_be_latest: bool | None = None
    symbols_to: Storage | None = None
    """`storage` itself, or a destination for symbols alone."""

    def check_destination(self, projects: Collection[str]) -> Catalog:
        catalog = self._check_access(projects)
        if self.symbols_to and self.symbols_to is not self.storage:
            if not (self.dry_run or self.symbols_to.is_bucket):
                # Out of commits and sdists. The check below explains a failure.
                with suppress(OSError):
                    files.make_output_folder(Path(self.symbols_to.location))
            symbols = Publisher(self.symbols_to, self.dry_run).check_destination(())
            if others := catalogs.projects_in(symbols.releases):
                raise PublishError(
                    f"{self.symbols_to.location} holds the wheels of {', '.join(others)}",
                    "Give publish.symbols a destination that holds only symbols.",
                )
        if self.symbols_to:  # A listing fails if `buildid` is a link or a plain file.
            self.symbols_to.stat(layout.debuginfo("0"))
        return catalog

    def _check_access(self, projects: Collection[str]) -> Catalog:
        with console.step(f"Check {self.storage.location}") as step:
            catalog = self._inspect(projects).catalog
            if self.dry_run:
                step.outcome = "readable; a dry run does not test writing"
                return catalog
            name = claims.staging_folder(uuid.uuid4().hex) + "write-test"
            with interrupts.postponed():
                self.storage.create(name, b"")
                self.storage.parallel(self.storage.delete, self.storage.entries(name).values())
            return catalog

    def publish(self, bundle: Bundle) -> Outcome:
        claim, version = bundle.claim, Version(bundle.claim.version)
        with console.step(f"Publish {version} to {self.storage.location}") as step:
            snapshot = self._inspect(catalogs.projects_in([claim]))
            is_new = snapshot.catalog.find(version) is None
            warnings = foreign_files.check_names(self.storage, claim)
            if is_new and (taken := debuginfo.foreign(self.storage, claim)):
                paths = list(map(claim.path, taken))
                warnings += foreign_files.warnings(self.storage, paths, "and served instead")
                claim = claim.with_symbols(file for file in claim.symbols if file not in taken)
                bundle = Bundle(claim, bundle.contents, bundle.metadata)
            if self.dry_run:
                step.outcome = "not run, as this is a dry run"
                planned = self._add_claim(snapshot.catalog, claim, snapshot)
                if is_new:
                    planned = planned.with_finished(planned.releases[-1])
                snapshot = mirror.inspect(self.storage, assume=lambda _: planned)
            else:
                if is_new:
                    self._stage(bundle, step)
                # From the claim on, stopping would leave the release half published.
                with interrupts.postponed():
                    snapshot = self._claim_and_finish(bundle, snapshot, step, warnings)
            release = self._require_published(snapshot.catalog, claim)
        warnings += foreign_files.mirror_warnings(self.storage, snapshot)
        warnings += _symbol_warnings(claim, release)
        for warning in warnings:
            console.warn(warning)
        won_claim = release.attempt == claim.attempt
        result = PublishStatus.PUBLISHED if won_claim else PublishStatus.ALREADY_PUBLISHED
        projects, links = pages.unlabelled_projects(release), self._find_links(release, snapshot)
        each = pages.install_commands(release, links)
        for label in release.variants:
            each |= variant_picker.pip_commands(release, label, self.storage.link)
        install = pages.install_command(release, projects, links) if projects else None
        return Outcome(
            PublishStatus.DRY_RUN if self.dry_run else result,
            release.version,
            self.storage.location,
            snapshot.catalog.latest_version,
            None if self.dry_run else install or next(iter(each.values()), ""),
            {} if self.dry_run else each,
            list(release.files) if won_claim else [],
            warnings,
            self._symbols_of(release),
        )

    def _symbols_of(self, release: Release) -> Symbols | None:
        if not release.symbols:
            return None
        storage = self.storage
        url = storage.link("").rstrip("/") if storage.is_bucket else Path(storage.location).as_uri()
        return Symbols(storage.location, url, list(release.symbols))

    def _inspect(self, projects: Collection[str]) -> mirror.Snapshot:
        snapshot = changes.inspect(self.storage)
        existing = catalogs.projects_in(snapshot.catalog.releases)
        if existing and projects and set(existing).isdisjoint(projects):
            raise PublishError(
                f"{self.storage.location} holds the releases of {', '.join(existing)}",
                "Give each project its own destination: there is one `latest` in each.",
            )
        if projects and snapshot.catalog.releases and not existing:
            problem = f"{self.storage.location} holds only symbols"
            raise PublishError(problem, "Give the wheels another destination.")
        return snapshot

    def _stage(self, bundle: Bundle, step: console.Step) -> None:
        claim, uploaded_sizes = bundle.claim, list[int]()
        to_stage = claims.files_to_stage(claim)
        folder, total = claims.staging_folder(claim.attempt), sum(file.size for file in to_stage)

        def upload(file: File) -> None:
            # No one else knows this name, so a conflict is our own write after a lost reply.
            self.storage.create(folder + file.name, bundle.contents[file.sha256])
            uploaded_sizes.append(file.size)
            step.advance(sum(uploaded_sizes), total)
            if file.name in claim.dist_files:
                step.show(f"uploaded {file.name}")

        try:
            self.storage.parallel(upload, sorted(to_stage, key=lambda file: -file.size))
            staged = claims.staged_files(self.storage, claim)
            if missing := [file.name for file in to_stage if file.sha256 not in staged]:
                raise PublishError(f"{missing[0]} did not arrive", RUN_AGAIN)
        except BaseException:
            with suppress(PublishError):
                claims.delete_staged(self.storage, {claim.attempt})
            raise

    def _add_claim(self, catalog: Catalog, claim: Release, snapshot: mirror.Snapshot) -> Catalog:
        if catalog == Catalog():
            catalog = replace(catalog, foreign=mirror.generations(snapshot.stored.values()))
        catalog = catalog.with_claim(claim)
        winner = catalog.find(Version(claim.version))
        if self.prereleases_can_be_latest is None or not winner or differences(winner, claim):
            return catalog
        return replace(catalog, prereleases_can_be_latest=self.prereleases_can_be_latest)

    def _claim_and_finish(
        self, bundle: Bundle, snapshot: mirror.Snapshot, step: console.Step, warnings: list[str]
    ) -> mirror.Snapshot:
        claim, storage = bundle.claim, self.storage
        catalog = catalog_files.update(storage, lambda old: self._add_claim(old, claim, snapshot))
        step.show("copying into place")
        unfinished = claims.finish_all(storage, catalog, bundle.contents)
        winner = catalog.find(Version(claim.version))
        if winner and (winner.is_published or unfinished):
            self._restore(bundle)
        if unfinished:
            warnings += claims.finish_all(storage, catalog_files.read(storage)[0], bundle.contents)
        step.show("updating latest and the pages")
        synced = mirror.sync(storage)
        lost = {claim.attempt} - synced.catalog.attempts
        claims.delete_staged(storage, synced.catalog.closed_attempts | lost)
        return synced

    def _restore(self, bundle: Bundle) -> None:
        """Put back what the version has lost, if these are its files."""
        claim, storage, done = bundle.claim, self.storage, list[str]()
        new_manifest = storage.bytes_of(bundle.contents[claim.manifest.sha256])
        restorer = Restorer(storage, done, bundle.contents, new_manifest)

        def attempt() -> None:
            stored = storage.entries(f"{claim.version}/")
            release = catalog_files.read(storage)[0].find(Version(claim.version))
            if release is None or release.state == State.PRUNED or differences(release, claim):
                return
            if lost := restorer.restore(release, stored):
                way_out = "yank the version"
                if release.state == State.CLAIMED:
                    way_out = f"run `wheelyard releases.repair --abandon {release.version}`"
                raise PublishError(
                    "\n".join([f"{storage.location} is damaged:", *lost]),
                    f"Publish again with the files that had those bytes. Without them, {way_out}.",
                )

        try:
            storage.retry_on_conflict(attempt)
        finally:
            for line in done:
                console.note(line)

    def _require_published(self, catalog: Catalog, claim: Release) -> Release:
        """Return the release that holds the claimed version, if it serves the claimed files."""
        winner = catalog.find(Version(claim.version))
        where = f"{claim.version} in {self.storage.location}"
        if winner is None:
            problem = f"the upload of {where} took so long that it was pruned as abandoned"
            raise PublishError(problem, RUN_AGAIN)
        if found := differences(winner, claim):
            raise VersionTaken(
                "\n".join([f"{where} is published with other wheels, and never changes:", *found]),
                'Raise the version. With publish.if-version-taken = "post-release", `release` '
                "gives a new commit the next post-release.",
            )
        require_not_withdrawn(winner, self.storage)
        if winner.state == State.CLAIMED and not self.dry_run:
            raise PublishError(
                f"{where} is claimed, and cannot be finished: a staged file is gone, or another "
                "file has taken its name",
                f"`wheelyard releases.verify` names the file. {claims.how_to_finish(winner)}",
            )
        return winner

    def _find_links(self, release: Release, snapshot: mirror.Snapshot) -> list[str]:
        """Choose pages for pip that list the release's files, and that no foreign file blocks."""
        choices = [[layout.PAGE]]
        if release == snapshot.catalog.latest:
            choices.append([layout.LATEST + layout.PAGE])
        projects = catalogs.projects_in([release])
        choices.append([f"{layout.SIMPLE}{name}/{layout.PAGE}" for name in projects])
        usable = (names for names in choices if snapshot.foreign.keys().isdisjoint(names))
        return [self.storage.link(name) for name in next(usable, choices[0])]


def _symbol_warnings(claim: Release, published: Release) -> list[str]:
    stored, warnings = {file.name: file for file in published.symbols}, []
    if any(file.name not in stored for file in claim.symbols):
        warnings.append(f"{published.version} lacks some of these symbols, and never changes")
    if changed := [file.name for file in claim.symbols if stored.get(file.name, file) != file]:
        ids = ", ".join(changed)
        warnings.append(f"other symbols are published for these build ids, and are kept: {ids}")
    return warnings


def require_not_withdrawn(release: Release, storage: Storage) -> None:
    if release.state in (State.YANKED, State.PRUNED):
        undo = ", or run `wheelyard releases.yank --undo`" if release.state == State.YANKED else ""
        problem = f"{release.version} in {storage.location} is {release.state}"
        raise PublishError(problem, f"Raise the version{undo}.")


def differences(published: Release, ours: Release | Mapping[str, str]) -> list[str]:
    """Describe each of our files that is not published. A mapping is from name to sha256."""
    if isinstance(ours, Release):
        ours = {name: file.sha256 for name, file in ours.dist_files.items()}
    theirs = published.dist_files
    return [
        f"{name} has sha256 {theirs[name].sha256} there, and {sha256} here"
        if name in theirs
        else f"{name} is not among its files"
        for name, sha256 in ours.items()
        if name not in theirs or theirs[name].sha256 != sha256
    ]
