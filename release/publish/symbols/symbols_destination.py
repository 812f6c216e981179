"""A destination that holds only symbols, as `publish.symbols` may name.

It is an ordinary destination whose releases have no wheels. Each one's version ends in a hash of
the wheels that it belongs to, so a trial or a failed release never takes the real one's place.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelyard.core import files
from wheelyard.core import project as projects
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import Publish
from wheelyard.core.errors import UsageError
from wheelyard.release.publish.catalog import catalog_files, lookup
from wheelyard.release.publish.catalog.model import Catalog, Release, State
from wheelyard.release.publish.maintain import prune, verify
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import Storage


def version_for(release: Release) -> str:
    """Return the version under which a release's symbols are stored."""
    wheels = sorted(wheel.sha256 for wheel in release.wheels)
    separator = "." if Version(release.version).local else "+"
    return str(Version(f"{release.version}{separator}symbols.{files.digest(wheels)[:12]}"))


def choose(wheels: Storage, settings: Publish, root: Path) -> Storage | None:
    """Return where symbols go: to `wheels` itself, to another destination, or nowhere."""
    if isinstance(settings.symbols, bool):
        return wheels if settings.symbols else None
    advice = "Write true, false, or a folder or gs://bucket/prefix that holds no wheels."
    key = f"{KEY}.publish.symbols"
    if settings.symbols.strip().lower() in ("true", "false"):
        raise UsageError(f'{key} is the string "{settings.symbols}"', "Remove the quotes.")
    try:
        storage = open_destination(settings.symbols, root, wheels.connections)
    except UsageError as error:
        raise UsageError(f"{key}: {error}", advice) from error
    for public in (wheels.location, *sorted(_locations_of_wheels(settings, root))):
        if storage.location == public:
            raise UsageError(f"{key} is {storage.location}, where wheels go", advice)
        if overlap := _overlap(storage.location, public):
            raise UsageError(
                f"{key} is {storage.location}, and wheels go to {public}: {overlap}",
                "Whoever can read the wheels could read the symbols. Move the symbols apart, "
                f"or set {key} = true to publish them with the wheels.",
            )
    return storage


def _overlap(symbols: str, wheels: str) -> str | None:
    """Say how two locations overlap. Those of folders are already free of links."""
    if _is_nested(symbols, wheels):
        return "one is inside the other"
    if not Path(wheels).is_absolute():  # A bucket.
        return None
    for parent, folders, names in os.walk(wheels):
        for name in (*folders, *names):
            link = Path(parent, name)
            if link.is_symlink() and _is_nested(os.path.realpath(link), symbols):
                return f"the link {link} joins them"
    return None


def _is_nested(one: str, other: str) -> bool:
    return PurePath(one).is_relative_to(other) or PurePath(other).is_relative_to(one)


@dataclass(frozen=True)
class SymbolsDestination:
    """Maintains the symbols of the releases in `wheels`, in the project at `root`."""

    storage: Storage
    wheels: Storage
    settings: Publish
    root: Path

    @classmethod
    def find(cls, wheels: Storage, start: Path) -> "SymbolsDestination | None":
        """Return the one that the nearest project names, if `wheels` has that project's wheels."""
        pages = (name.split("/") for name in wheels.entries(layout.SIMPLE))
        # The pages name the projects even when the catalog is unreadable, as a dry run leaves it.
        names = {parts[1] for parts in pages if parts[2:] == [layout.PAGE]}
        policy = projects.policy_of([start], names) if names else None
        if not (policy and policy.root) or isinstance(policy.publish.symbols, bool):
            return None
        storage = choose(wheels, policy.publish, policy.root)
        assert storage
        return cls(storage, wheels, policy.publish, policy.root)

    @property
    def is_unused(self) -> bool:
        has_catalog = catalog_files.exists(*catalog_files.read(self.storage))
        return not (has_catalog or self.storage.entries(layout.BUILD_IDS))

    def verify(self, version: str | None) -> verify.VerifyResult:
        """Warn of a release without symbols, which may be older than the setting."""
        catalog = lookup.require_catalog(self.wheels)
        own = catalog.published
        if version:
            own = [lookup.require_release(self.wheels, catalog, version)]
        try:
            stored = {one.version for one in lookup.require_catalog(self.storage).published}
        except lookup.NothingPublished:
            if not self.is_unused:
                return verify.VerifyResult(0, [f"{layout.CATALOG} is missing"], [])
            stored = set()
        missing = [one.version for one in own if _needs_entry(one, stored)]
        warnings = [f"there are no symbols for {', '.join(missing)}"] if missing else []
        chosen = version_for(own[0]) if version else None
        if not stored or (chosen and chosen not in stored):
            return verify.VerifyResult(0, [], warnings)
        result = verify.verify(self.storage, chosen)
        return verify.VerifyResult(result.checked, result.problems, result.warnings + warnings)

    def plan_prune(self, also_pruned: Collection[str] = ()) -> prune.Plan:
        """Plan to delete the symbols of the pruned versions, and of those in `also_pruned`."""
        if self.is_unused:
            return prune.Plan([], [], 0)
        releases = lookup.require_catalog(self.wheels).releases
        gone = (one for one in releases if one.state == State.PRUNED or one.version in also_pruned)
        versions = set(map(version_for, gone))

        def expired(catalog: Catalog) -> list[Release]:
            found = [r for r in catalog.published if r.version in versions and r != catalog.latest]
            kept = self._served_elsewhere() if found else set()
            return [release for release in found if release.version not in kept]

        return prune.plan_for(self.storage, expired)

    def execute_prune(self, plan: prune.Plan) -> None:
        """Call this after the wheels' prune, which may have kept a version that it planned for."""
        if not plan.is_empty:
            versions = [one for one in self.plan_prune().versions if one in plan.versions]
            prune.execute(self.storage, replace(plan, versions=versions))

    def _served_elsewhere(self) -> set[str]:
        """A nightly may have been promoted before it was pruned."""
        found: set[str] = set()
        for location in _locations_of_wheels(self.settings, self.root) - {self.wheels.location}:
            with suppress(lookup.NothingPublished):
                found.update(map(version_for, lookup.read_anonymously(location)[0].published))
        return found


def _locations_of_wheels(settings: Publish, root: Path) -> set[str]:
    configured = (settings.to, settings.for_nightlies)
    return {open_destination(one, root, anonymous=True).location for one in configured}


def _needs_entry(release: Release, stored: Collection[str]) -> bool:
    tags = (tag for wheel in release.wheels for tag in parse_wheel_filename(wheel.name)[3])
    is_compiled = any("linux" in tag.platform for tag in tags)
    return is_compiled and not release.symbols and version_for(release) not in stored
