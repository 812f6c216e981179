"""Finish claims: copy staged files into the version's folder, and mark it live. Any run may."""

from collections.abc import Collection, Mapping
from functools import partial

from packaging.version import Version

from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish import layout
from wheelyard.release.publish.catalog import Catalog, File, Release
from wheelyard.release.publish.storage import Content, Entry, Storage


def staging_folder(attempt: str) -> str:
    return f"{layout.STAGING}{attempt}/"


def attempt_of(staged: Entry) -> str:
    return staged.name.removeprefix(layout.STAGING).partition("/")[0]


def finish_all(storage: Storage, catalog: Catalog, fallback: Mapping[str, Content]) -> list[str]:
    """Finish open claims, and describe each that fails. `fallback` stands in for staged files."""
    problems = []
    for claim in catalog.open_claims:
        # Staging is listed before the folder: staged files vanish only once that is complete.
        missing = fill_folder(storage, claim, {**fallback, **staged_files(storage, claim)})
        if not missing:
            catalogs.update(storage, partial(Catalog.with_finished, claim=claim))
        elif catalogs.read(storage)[0].find(Version(claim.version)) == claim:  # It is still open.
            problems.append(
                f"{claim.version} is claimed but unfinished: {claim.path(missing[0])} "
                "is missing or has other bytes"
            )
    return problems


def fill_folder(storage: Storage, release: Release, sources: Mapping[str, Content]) -> list[File]:
    """Write missing files from `sources`, keyed by sha256. Return those still missing or wrong."""
    stored = storage.entries(f"{release.version}/")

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
    found = (storage.if_intact(stored.get(folder + file.name), file.sha256) for file in claim.files)
    return {one.sha256: one for one in found if one}


def delete_staged(storage: Storage, attempts: Collection[str]) -> None:
    staged = storage.entries(layout.STAGING).values()
    storage.parallel(storage.delete, (entry for entry in staged if attempt_of(entry) in attempts))
