"""Publish a release's symbols: with its wheels, at their own destination, or not at all."""

import re
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from wheelyard.core import console
from wheelyard.core.errors import CheckError
from wheelyard.release.dist import symbols_folder as folder
from wheelyard.release.dist.files import DistFile
from wheelyard.release.publish import bundle
from wheelyard.release.publish.bundle import Bundle
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.catalog.model import File, Release, State
from wheelyard.release.publish.publisher import Outcome, Publisher, differences
from wheelyard.release.publish.site import foreign_files
from wheelyard.release.publish.storage.interface import Content, LocalFile, Storage
from wheelyard.release.publish.symbols import symbols_destination

DebugFiles = dict[File, Content]
"""Each file is named by its build id."""

_OFF = "the symbols are left out, as publish.symbols is not set here"


def of_wheels(publisher: Publisher, dist_files: Sequence[DistFile]) -> DebugFiles:
    """Find and check the wheels' debug files, if the publisher has a place for them."""
    wheels = [one for one in dist_files if one.is_wheel]
    if publisher.symbols_to is None:
        if any(wheel.record.debug_files for wheel in wheels):
            console.warn(_OFF)
        return {}
    found: dict[str, tuple[File, Content]] = {}
    for wheel in wheels:
        if not wheel.record.debug_files and any("linux" in tag.platform for tag in wheel.tags):
            reason = "its build record lists none" if wheel.record.build else "it has no record"
            console.warn(f"no symbols are published for {wheel.path.name}, as {reason}")
        for debug in wheel.record.debug_files:
            if not re.fullmatch(r"[0-9a-f]+ [0-9a-f]{64}", f"{debug.build_id} {debug.sha256}"):
                problem = f"the record of {wheel.path} has a bad build id or hash: {debug.binary}"
                raise CheckError(problem, "Build the wheel again.")
            if debug.build_id not in found:
                path = folder.find(wheel, debug)
                file = File(debug.build_id, path.stat().st_size, debug.sha256)
                found[debug.build_id] = file, LocalFile(path, debug.sha256)
            elif found[debug.build_id][0].sha256 != debug.sha256:
                console.warn(
                    f"{debug.binary} in {wheel.path.name} has another binary's build id, "
                    f"{debug.build_id}, so its symbols are left out"
                )
    return dict(found.values())


def require_none(dist_files: Sequence[DistFile]) -> None:
    """Only the project's config says where symbols go, and a version cannot gain them later."""
    if found := [one.path.name for one in dist_files if one.record.debug_files]:
        raise CheckError(
            f"{found[0]} was built with publish.symbols, and no config here says where they go",
            "Nothing was published. Run the command in a checkout of the project.",
        )


def of_stored(publisher: Publisher, source: Storage, release: Release) -> DebugFiles:
    """Find and check the debug files of a release that is being promoted."""
    if publisher.symbols_to is None:
        if release.symbols:
            console.warn(_OFF)
        return {}
    return bundle.stored_files(source, release, release.symbols)


def publish(publisher: Publisher, wheels: Bundle, debug_files: DebugFiles) -> Outcome:
    outcome = _publish_both(publisher, wheels, debug_files)
    if found := outcome.symbols:
        size = console.size(sum(file.size for file in found.files))
        verb = "would be" if outcome.is_dry_run else "are"
        console.note(f"the symbols ({size}) {verb} at DEBUGINFOD_URLS={found.url}")
    return outcome


def _publish_both(publisher: Publisher, wheels: Bundle, debug_files: DebugFiles) -> Outcome:
    """Symbols that go elsewhere go first, so that no wheel is ever served without them."""
    storage = publisher.symbols_to
    if storage is None or not debug_files:
        return publisher.publish(wheels)
    if storage is publisher.storage:
        return publisher.publish(wheels.with_symbols(debug_files))
    claim = wheels.claim
    taken = catalog_files.read(publisher.storage)[0].find(Version(claim.version))
    if taken and (differences(taken, claim) or taken.state in (State.YANKED, State.PRUNED)):
        return publisher.publish(wheels)  # It says why it refuses.
    foreign_files.check_names(publisher.storage, claim)  # Before the symbols claim a version.
    alone = bundle.empty(symbols_destination.version_for(taken or claim), claim.commit)
    first = Publisher(storage, publisher.dry_run).publish(alone.with_symbols(debug_files))
    outcome = publisher.publish(wheels)
    return replace(outcome, symbols=first.symbols, warnings=first.warnings + outcome.warnings)
