"""Finish claims: copy staged files into the version's folder, and mark it live. Any run may."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog import catalog_files, debuginfo, lookup
from wheelyard.release.publish.catalog.model import Catalog, File, Release, State
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Conflict, Content, ListedObject, Storage


def staging_folder(attempt: str) -> str:
    return f"{layout.STAGING}{attempt}/"


def attempt_of(staged: ListedObject) -> str:
    return staged.name.removeprefix(layout.STAGING).partition("/")[0]


def files_to_stage(claim: Release) -> list[File]:
    return [file for file in claim.all_files if file.name != layout.SYMBOLS]


def finish_all(storage: Storage, catalog: Catalog, fallback: Mapping[str, Content]) -> list[str]:
    """Finish open claims, and describe each that fails. `fallback` stands in for staged files."""
    problems = []
    for claim in catalog.open_claims:
        # Staging is listed before the folder: staged files vanish only once that is complete.
        missing = fill_folder(storage, claim, {**fallback, **staged_files(storage, claim)})
        if not missing:
            catalog_files.update(storage, partial(Catalog.with_finished, claim=claim))
        elif claim in catalog_files.read(storage)[0].open_claims:
            problems.append(
                f"{claim.version} is claimed but unfinished: {claim.path(missing[0])} "
                f"is missing or has other bytes. {how_to_finish(claim)}"
            )
    return problems


def how_to_finish(claim: Release) -> str:
    return (
        "Publish the same files again, or free the version with "
        f"`wheelyard releases.repair --abandon {claim.version}`."
    )


def abandon(storage: Storage, version: str) -> str:
    """Free a version whose claim cannot be finished. No page has ever listed its files."""
    finish_all(storage, lookup.require_catalog(storage), {})
    wanted = lookup.parse_version(version)

    def fence(catalog: Catalog) -> Catalog:
        """As pruned, the version can be neither finished nor claimed while its files go."""
        claim = catalog.find(wanted)
        if claim is None or claim.state != State.CLAIMED:
            return catalog
        pruned = catalog.with_updated([replace(claim, state=State.PRUNED)])
        return replace(pruned, fenced=(*catalog.fenced, claim.attempt))

    catalog = catalog_files.update(storage, fence)
    claim = catalog.find(wanted)
    if claim is None:
        return f"found no claim of {version} to abandon"
    if claim.attempt not in catalog.fenced:
        problem = f"{claim.version} in {storage.location} is {claim.state}, not an unfinished claim"
        raise PublishError(problem, "A published version never changes. You can yank it.")
    # One may have been there before the claim, or be the only copy.
    for file in claim.dist_files.values():
        if source := storage.if_intact(storage.stat(claim.path(file)), file.sha256):
            storage.create(f"{layout.REPLACED}{file.sha256[:12]}/{claim.path(file)}", source)
    delete_files(storage, [claim])
    catalog_files.update(
        storage, lambda old: replace(old, releases=tuple(r for r in old.releases if r != claim))
    )
    return f"abandoned the claim of {claim.version}"


def delete_files(storage: Storage, releases: Sequence[Release]) -> None:
    """Delete pruned releases' own files, but no debug file that another version uses."""
    stored = storage.entries("") if releases else {}
    files = {release.path(file): file for release in releases for file in release.files}

    def delete(path: str) -> None:
        with suppress(Conflict):  # It has been replaced, as when an abandoned version is reused.
            if own := storage.if_intact(stored.get(path), files[path].sha256):
                storage.delete(own.entry)

    for is_manifest in (True, False):  # A manifest marks its folder as complete, so it goes first.
        paths = [path for path in files if (files[path].name == layout.MANIFEST) == is_manifest]
        storage.parallel(delete, paths)
    if any(release.symbols for release in releases):
        debuginfo.delete_unused(storage, releases, stored)


def fill_folder(storage: Storage, release: Release, sources: Mapping[str, Content]) -> list[File]:
    """Write missing files from `sources`, keyed by sha256. Return those still missing or wrong."""
    if missing := debuginfo.fill(storage, release, sources):
        return missing
    stored = storage.entries(f"{release.version}/")
    # The claim decides which debug files the version lists, so that list is not staged.
    sources = {**sources, hashlib.sha256(release.symbol_list).hexdigest(): release.symbol_list}

    def ensure(file: File) -> bool:
        path = release.path(file)
        if path in stored or file.sha256 not in sources:
            return bool(storage.if_intact(stored.get(path), file.sha256))
        if storage.create(path, sources[file.sha256]):
            return True
        # Another publisher is finishing the same claim, or the reply was lost.
        return bool(storage.if_intact(storage.stat(path), file.sha256))

    # The manifest marks the folder as complete, so it is written last.
    for is_manifest in (False, True):
        files = [file for file in release.files if (file.name == layout.MANIFEST) == is_manifest]
        results = storage.parallel(ensure, files)
        if missing := [file for file, intact in zip(files, results, strict=True) if not intact]:
            return missing
    return []


def staged_files(storage: Storage, claim: Release) -> dict[str, Content]:
    """Return the claim's intact staged files, keyed by sha256."""
    folder = staging_folder(claim.attempt)
    stored = storage.entries(folder)
    found = (
        storage.if_intact(stored.get(folder + f.name), f.sha256) for f in files_to_stage(claim)
    )
    return {one.sha256: one for one in found if one}


def delete_staged(storage: Storage, attempts: Collection[str]) -> None:
    def attempt() -> None:
        staged = storage.entries(layout.STAGING).values()
        storage.parallel(storage.delete, (one for one in staged if attempt_of(one) in attempts))

    storage.retry_on_conflict(attempt)
