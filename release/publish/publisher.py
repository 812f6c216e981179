"""Publishes a release in four steps: stage, claim, copy, mirror."""

import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace
from packaging.version import Version

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish import claims, foreign_files, layout, mirror, pages, yank
from wheelyard.release.publish.bundle import Bundle
from wheelyard.release.publish.catalog import Catalog, File, Release, State
from wheelyard.release.publish.storage import ABSENT, Conflict, Storage


@dataclass(frozen=True)
class Outcome:
    """What became of a release."""

    result: Literal["published", "already published", "dry run"]
    version: str
    destination: str
    latest: str | None
    install: str | None
    """The pip command for all of its projects, if there is something to install."""
    install_each: dict[str, str]
    """The pip command for each project by itself."""
    uploads: list[File]
    """What this run added to the version's folder, or would add."""
    warnings: list[str]


@dataclass(frozen=True)
class Publisher:
    """With `dry_run` it only reads. With no pre-release policy, the destination keeps its own."""

    storage: Storage
    dry_run: bool = False
    prereleases_can_be_latest: bool | None = None

    def check_destination(self, projects: Collection[str]) -> Catalog:
        with console.step(f"Check {self.storage.location}") as step:
            catalog = self._look(projects).catalog
            if self.dry_run:
                step.outcome = "readable; a dry run does not test writing"
                return catalog
            name = claims.staging_of(uuid.uuid4().hex) + "write-test"
            with interrupts.postponed():
                with suppress(Conflict):
                    self.storage.write(name, b"", ABSENT)
                self.storage.each(self.storage.delete, self.storage.entries(name).values())
            return catalog

    def publish(self, bundle: Bundle) -> Outcome:
        ours, version = bundle.claim, Version(bundle.claim.version)
        with console.step(f"Publish {version} to {self.storage.location}") as step:
            view = self._look(catalogs.projects_in([ours]))
            is_new = view.catalog.find(version) is None
            warnings = self._check_folder(ours) if is_new else []
            if self.dry_run:
                step.outcome = "not run, as this is a dry run"
                planned = self._claiming(view.catalog, ours, view).finishing(ours)
                view = mirror.look(self.storage, assuming=lambda _: planned)
            else:
                if is_new:
                    self._stage(bundle, step)
                # From the claim on, stopping would leave the release half-made.
                with interrupts.postponed():
                    view = self._complete(bundle, view, step, warnings)
            catalog = view.catalog
            winner = self._winner(catalog, ours)
        warnings += foreign_files.in_mirror(self.storage, view)
        for warning in warnings:
            console.say(f"warning: {warning}")
        won = winner.attempt == ours.attempt
        projects, sources = catalogs.projects_in([winner]), self._pages_for(winner, view)
        return Outcome(
            "dry run" if self.dry_run else "published" if won else "already published",
            winner.version,
            self.storage.location,
            catalog.latest.version if catalog.latest else None,
            None if self.dry_run else pages.install_command(winner, projects, sources),
            {} if self.dry_run else pages.install_commands(winner, sources),
            list(ours.files) if won else [],
            warnings,
        )

    def _look(self, projects: Collection[str]) -> mirror.View:
        view = mirror.look(self.storage)
        yank.require_current_catalog(self.storage, view)
        others = catalogs.projects_in(view.catalog.releases)
        if others and projects and not set(others) & set(projects):
            raise PublishError(
                f"{self.storage.location} holds the releases of {', '.join(others)}",
                "Give each project its own destination: there is one `latest` in each.",
            )
        return view

    def _check_folder(self, ours: Release) -> list[str]:
        """Refuse a claim that another tool's file would keep from being finished."""
        stored = self.storage.entries(f"{ours.version}/")
        version = Version(ours.version)
        if not stored or catalogs.read(self.storage)[0].find(version):
            return []
        for file in ours.files:
            if entry := stored.pop(ours.path(file), None):
                sha256 = self.storage.sha256_of(entry)
                # The same bytes can stay and serve, unless pruning would one day delete them.
                if sha256 != file.sha256 or version.is_devrelease:
                    raise PublishError(
                        f"{self.storage.location} holds {entry.name}, which wheelyard did not "
                        f"publish: it has sha256 {sha256}, and yours has {file.sha256}",
                        "Raise the version, or move the file. "
                        + foreign_files.how_to_move(self.storage, entry.name),
                    )
        return foreign_files.kept(self.storage, sorted(stored), "but no page or manifest lists it")

    def _stage(self, bundle: Bundle, step: console.Step) -> None:
        ours, done = bundle.claim, list[int]()
        total = sum(file.size for file in ours.files)

        def stage(file: File) -> None:
            name = claims.staging_of(ours.attempt) + file.name
            # No one else knows this name, so a conflict is our own write after a lost reply.
            with suppress(Conflict):
                self.storage.write(name, bundle.contents[file.sha256], ABSENT)
            done.append(file.size)
            step.advance(sum(done), total)
            if file.name in ours.distributions:
                step.show(f"uploaded {file.name}")

        try:
            self.storage.each(stage, sorted(ours.files, key=lambda file: -file.size))
            staged = claims.staged_files(self.storage, ours)
            if lacking := [file.name for file in ours.files if file.sha256 not in staged]:
                raise PublishError(f"{lacking[0]} did not arrive", "Run the command again.")
        except BaseException:
            with suppress(PublishError):
                claims.discard(self.storage, lambda attempt: attempt == ours.attempt)
            raise

    def _claiming(self, catalog: Catalog, ours: Release, view: mirror.View) -> Catalog:
        if catalog == Catalog():
            catalog = replace(catalog, foreign=mirror.generations(view.stored.values()))
        catalog = catalog.claiming(ours)
        winner = catalog.find(Version(ours.version))
        if self.prereleases_can_be_latest is None or not winner or differences(winner, ours):
            return catalog
        return replace(catalog, prereleases_can_be_latest=self.prereleases_can_be_latest)

    def _complete(
        self, bundle: Bundle, view: mirror.View, step: console.Step, warnings: list[str]
    ) -> mirror.View:
        ours, storage = bundle.claim, self.storage
        catalog = catalogs.update(storage, lambda old: self._claiming(old, ours, view))
        step.show("copying into place")
        warnings += claims.finish_all(storage, catalog, bundle.contents)
        earlier = catalog.find(Version(ours.version))
        is_repeat = earlier and earlier.is_served and not differences(earlier, ours)
        if earlier and is_repeat and (lacking := claims.fill(storage, earlier, bundle.contents)):
            raise PublishError(
                f"{storage.location} is damaged: {earlier.path(lacking[0])} is missing or changed",
                "Run `wheelyard releases.repair`.",
            )
        step.show("updating latest and the pages")
        settled = mirror.settle(storage)
        claimed = {release.attempt for release in settled.catalog.releases}
        spent = claims.spent_attempts(settled.catalog) | ({ours.attempt} - claimed)
        claims.discard(storage, spent.__contains__)
        return settled

    def _winner(self, catalog: Catalog, ours: Release) -> Release:
        winner = catalog.find(Version(ours.version))
        where = f"{ours.version} in {self.storage.location}"
        if winner is None:
            problem = f"the upload of {where} took so long that it was pruned as abandoned"
            raise PublishError(problem, "Run the command again.")
        if found := differences(winner, ours):
            raise PublishError(
                "\n".join([f"{where} is published with other wheels, and never changes:", *found]),
                'Raise the version, or set publish.if-version-taken = "post-release".',
            )
        require_not_withdrawn(winner, self.storage)
        if winner.state == State.CLAIMED and not self.dry_run:
            raise PublishError(
                f"{where} is claimed, and cannot be finished: a staged file is gone, or another "
                "file stands in its place",
                "`wheelyard releases.verify` names the file. If it is gone, raise the version.",
            )
        return winner

    def _pages_for(self, release: Release, view: mirror.View) -> list[str]:
        """Pages that list all of its files, and that no other tool's file hides."""
        choices = [[layout.PAGE]]
        if release == view.catalog.latest:
            choices.append([layout.LATEST + layout.PAGE])
        projects = catalogs.projects_in([release])
        choices.append([f"{layout.SIMPLE}{name}/{layout.PAGE}" for name in projects])
        served = (names for names in choices if view.foreign.keys().isdisjoint(names))
        return [self.storage.link(name) for name in next(served, choices[0])]


def require_not_withdrawn(release: Release, storage: Storage) -> None:
    if release.state in (State.YANKED, State.PRUNED):
        undo = ", or run `wheelyard releases.yank --undo`" * (release.state == State.YANKED)
        problem = f"{release.version} in {storage.location} is {release.state}"
        raise PublishError(problem, f"Raise the version{undo}.")


def differences(published: Release, ours: Release | Mapping[str, str]) -> list[str]:
    """Each of our files, or sha256 by name, that is not among the published ones."""
    if isinstance(ours, Release):
        ours = {name: file.sha256 for name, file in ours.distributions.items()}
    theirs = published.distributions
    return [
        f"{name} has sha256 {theirs[name].sha256} there, and {sha256} here"
        if name in theirs
        else f"{name} is not among its files"
        for name, sha256 in ours.items()
        if name not in theirs or theirs[name].sha256 != sha256
    ]
