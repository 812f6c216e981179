"""Publishes a release in four steps: stage, claim, copy, mirror."""

import shlex
import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from packaging.version import Version

from wheelyard.core import console, interrupts
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import bundle, layout, mirror, pages
from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish.catalog import Release, State
from wheelyard.release.publish.storage import ABSENT, Conflict, Storage
from wheelyard.release.record import Wheel


@dataclass(frozen=True)
class Outcome:
    """What became of a release."""

    result: Literal["published", "already published", "dry run"]
    version: str
    destination: str
    latest: str | None
    install: str | None
    """The pip command, if there is something to install."""


@dataclass(frozen=True)
class Publisher:
    """With `dry_run` it only reads."""

    storage: Storage
    dry_run: bool = False

    def check_destination(self, projects: Collection[str]) -> None:
        with console.step(f"Check {self.storage.location}") as step:
            # Listed first: a publisher writes the catalog before any of these.
            taken = mirror.changing_objects(self.storage)
            catalog, generation = catalogs.read(self.storage)
            if taken and generation == ABSENT:
                raise PublishError(
                    f"{self.storage.location} holds {min(taken)}, which wheelyard would overwrite",
                    "Move it away, or publish to a folder of its own.",
                )
            others = pages.projects_in(catalog.releases)
            if others and not set(others) & set(projects):
                raise PublishError(
                    f"{self.storage.location} holds the releases of {', '.join(others)}",
                    "Give each project its own destination: there is one `latest` in each.",
                )
            if self.dry_run:
                step.outcome = "readable; a dry run does not test writing"
                return
            attempt = uuid.uuid4().hex
            with interrupts.postponed():
                self._stage(attempt, "write-test", b"")
                self._discard(attempt)

    def versions(self) -> list[Version]:
        return [Version(release.version) for release in catalogs.read(self.storage)[0].releases]

    def holds_other_wheels(self, wheels: Sequence[Wheel]) -> bool:
        """Whether their version is taken, by other bytes."""
        existing = catalogs.read(self.storage)[0].find(wheels[0].version)
        return existing is not None and bool(_differences(existing, wheels))

    def publish(self, wheels: Sequence[Wheel]) -> Outcome:
        version, files = wheels[0].version, bundle.make(wheels)
        with console.step(f"Publish {version} to {self.storage.location}") as step:
            catalog = catalogs.read(self.storage)[0]
            ours = Release(str(version), State.CLAIMED, uuid.uuid4().hex, tuple(files.contents))
            if catalog.find(version) is None:
                self._require_free_folder(ours)
            if self.dry_run:
                step.outcome = "not run, as this is a dry run"
                catalog = catalog.claiming(ours).finishing(ours)
            else:
                catalog = self._publish(ours, files, step, is_new=catalog.find(version) is None)
            winner = catalog.find(version) or ours
            self._require_same(winner, wheels)
        install = None if self.dry_run else self._install_command(winner, files.has_dependencies)
        won = winner.attempt == ours.attempt
        return Outcome(
            "dry run" if self.dry_run else "published" if won else "already published",
            winner.version,
            self.storage.location,
            catalog.latest.version if catalog.latest else None,
            install,
        )

    def _publish(
        self, ours: Release, files: bundle.Bundle, step: console.Step, *, is_new: bool
    ) -> catalogs.Catalog:
        if is_new:
            try:
                self._upload(ours, files, step)
            except BaseException:
                with suppress(PublishError):
                    self._discard(ours.attempt)
                raise
        # From the claim on, stopping would leave the release half-made.
        with interrupts.postponed():
            catalog = catalogs.update(
                self.storage, lambda old: old.claiming(ours) if is_new else old
            )
            # Any claim may be finished by anyone, so a killed run is completed by the next.
            for claim in catalog.releases:
                if claim.state == State.CLAIMED:
                    step.show(f"completing {claim.version}")
                    self._finish(claim)
            self._discard(ours.attempt)
            step.show("updating latest and the pages")
            return mirror.settle(self.storage)

    def _upload(self, ours: Release, files: bundle.Bundle, step: console.Step) -> None:
        total, done = sum(file.size for file in ours.files), 0
        for file, content in files.contents.items():
            step.show(f"uploading {file.name}")
            step.advance(done, total)
            self._stage(ours.attempt, file.name, content)
            done += file.size
        if lacking := self._lacking(ours, _staging(ours.attempt)):
            raise PublishError(f"{lacking[0]} changed while it was uploaded", "Publish again.")

    def _stage(self, attempt: str, name: str, content: bundle.Content) -> None:
        # No one else knows this name, so a conflict is our own write after a lost reply.
        with suppress(Conflict):
            self.storage.write(_staging(attempt) + name, content, ABSENT)

    def _finish(self, claim: Release) -> None:
        folder = f"{claim.version}/"
        # The manifest says that the folder is whole, so it waits until the rest is checked.
        for names in ({file.name for file in claim.files} - {layout.MANIFEST}, {layout.MANIFEST}):
            for name in names.intersection(self._lacking(claim, folder)):
                with suppress(Conflict):  # Another publisher is finishing the same claim.
                    self.storage.copy(_staging(claim.attempt) + name, folder + name, ABSENT)
            if wrong := names.intersection(self._lacking(claim, folder)):
                raise PublishError(
                    f"{self.storage.location}/{folder}{min(wrong)} is missing or has other bytes "
                    f"than the claim of {claim.version}",
                    f"Put the claimed file into {_staging(claim.attempt)}, remove a wrong one from "
                    f"{folder}, and run the command again.",
                )
        catalogs.update(self.storage, lambda catalog: catalog.finishing(claim))
        self._discard(claim.attempt)

    def _lacking(self, release: Release, folder: str) -> list[str]:
        stored = {name: entry.sha256 for name, entry in self.storage.entries(folder).items()}
        return [
            file.name for file in release.files if stored.get(folder + file.name) != file.sha256
        ]

    def _discard(self, attempt: str) -> None:
        for name, entry in self.storage.entries(_staging(attempt)).items():
            self.storage.delete(name, entry.generation)

    def _require_free_folder(self, release: Release) -> None:
        stored = self.storage.entries(f"{release.version}/")
        if stored and catalogs.read(self.storage)[0].find(Version(release.version)) is None:
            raise PublishError(
                f"{self.storage.location} holds {min(stored)}, which wheelyard did not publish",
                "Raise the version, or move that folder away.",
            )

    def _require_same(self, existing: Release, wheels: Sequence[Wheel]) -> None:
        where = f"{existing.version} in {self.storage.location}"
        if differences := _differences(existing, wheels):
            raise PublishError(
                f"{where} is published with other wheels, and never changes: {differences}",
                'Raise the version, or set publish.if-version-taken = "post-release".',
            )
        if existing.state in (State.YANKED, State.PRUNED):
            raise PublishError(f"{where} is {existing.state}", "Raise the version.")
        if not self.dry_run and (lacking := self._lacking(existing, f"{existing.version}/")):
            problem = f"{where} is damaged: {lacking[0]} is missing or has changed"
            raise PublishError(problem, "Restore the file from a copy.")

    def _install_command(self, release: Release, has_dependencies: bool) -> str:
        # With no index, pip cannot pick a stranger's package of the same name.
        index = [] if has_dependencies else ["--no-index"]
        pins = [f"{project}=={release.version}" for project in pages.projects_in([release])]
        links = ["--find-links", self.storage.link(layout.PAGE)]
        return shlex.join(["pip", "install", *index, *links, *pins])


def _staging(attempt: str) -> str:
    return f"{layout.STAGING}{attempt}/"


def _differences(existing: Release, wheels: Sequence[Wheel]) -> str:
    theirs = {(file.name, file.sha256) for file in existing.wheels.values()}
    ours = {(wheel.record.wheel, wheel.record.sha256) for wheel in wheels}
    return ", ".join(sorted({name for name, _ in theirs ^ ours}))
