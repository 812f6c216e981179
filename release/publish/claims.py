"""Takes a claimed version from its staged files to a whole, live folder. Anyone may do that."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from packaging.version import Version

from wheelyard.release.publish import catalog as catalogs
from wheelyard.release.publish import layout
from wheelyard.release.publish.catalog import Catalog, File, Release, State
from wheelyard.release.publish.storage import ABSENT, Conflict, Content, Entry, Storage


def staging_of(attempt: str) -> str:
    return f"{layout.STAGING}{attempt}/"


def attempt_of(staged: Entry) -> str:
    return staged.name.removeprefix(layout.STAGING).partition("/")[0]


def finish_all(storage: Storage, catalog: Catalog, spare: Mapping[str, Content]) -> list[str]:
    """`spare` has content by sha256. Returns what keeps any claim from being finished."""
    problems = []
    for claim in catalog.releases:
        if claim.state == State.CLAIMED and (lacking := _finish(storage, claim, spare)):
            problems.append(
                f"{claim.version} is claimed but unfinished: {claim.path(lacking[0])} "
                "is missing or has other bytes"
            )
    return problems


def fill(storage: Storage, release: Release, sources: Mapping[str, Content]) -> list[File]:
    """Add what its folder lacks, from content by sha256. Returns what is still not right."""
    stored = storage.entries(f"{release.version}/")

    def is_whole(file: File) -> bool:
        path = release.path(file)
        if path not in stored and file.sha256 in sources:
            with suppress(Conflict):
                storage.write(path, sources[file.sha256], ABSENT)
                return True
            # Another publisher is finishing the same claim, or the reply was lost.
            return bool(storage.found(storage.entries(path).get(path), file.sha256))
        return bool(storage.found(stored.get(path), file.sha256))

    # The manifest says that the folder is whole, so it waits for the rest.
    for is_last in (False, True):
        files = [file for file in release.files if (file.name == layout.MANIFEST) == is_last]
        whole = storage.each(is_whole, files)
        if lacking := [file for file, is_there in zip(files, whole, strict=True) if not is_there]:
            return lacking
    return []


def staged_files(storage: Storage, claim: Release) -> dict[str, Content]:
    """By sha256, those that are there and right."""
    folder = staging_of(claim.attempt)
    stored = storage.entries(folder)
    found = (storage.found(stored.get(folder + file.name), file.sha256) for file in claim.files)
    return {one.sha256: one for one in found if one}


def discard(storage: Storage, is_spent: Callable[[str], bool]) -> None:
    """Delete the staged files of some attempts."""
    staged = storage.entries(layout.STAGING).values()
    storage.each(storage.delete, (entry for entry in staged if is_spent(attempt_of(entry))))


def spent_attempts(catalog: Catalog) -> set[str]:
    finished = (release for release in catalog.releases if release.state != State.CLAIMED)
    return {*catalog.fenced, *(release.attempt for release in finished)}


def _finish(storage: Storage, claim: Release, spare: Mapping[str, Content]) -> list[File]:
    # Listed before the folder: staged files vanish only once the folder is whole.
    sources = {**spare, **staged_files(storage, claim)}
    if lacking := fill(storage, claim, sources):
        is_open = catalogs.read(storage)[0].find(Version(claim.version)) == claim
        return lacking if is_open else []
    catalogs.update(storage, lambda catalog: catalog.finishing(claim))
    return []
