"""Reads a whole destination, and compares it with its catalog."""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelyard.core import console
from wheelyard.release.dist_files import SUFFIXES
from wheelyard.release.publish import foreign_files, links, mirror, yank
from wheelyard.release.publish.catalog import File, Release, State
from wheelyard.release.publish.storage import Conflict, Entry, Storage


@dataclass(frozen=True)
class Verdict:
    """`checked` counts the objects that were read."""

    checked: int
    problems: list[str]
    warnings: list[str]


def verify(storage: Storage, version: str | None) -> Verdict:
    """With a version, no other version's folder is read."""
    yank.catalog_of(storage)
    view = mirror.look(storage)
    releases = [yank.find(storage, view.catalog, version)] if version else view.catalog.served
    stored = storage.entries(f"{releases[0].version}/" if version else "")
    pairs = [(release.path(file), file) for release in releases for file in release.files]
    expected = [(name, stored.get(name), file) for name, file in pairs]
    mirrored = view.own | view.foreign
    with console.step(f"Verify {storage.location}"):
        found = storage.each(
            lambda three: _problem(storage, *three),
            expected + [(name, mirrored.get(name), one) for name, one in view.wanted.items()],
        )
        problems = [problem for problem in found if problem]
        problems += [f"{entry.name} is left from an earlier latest" for entry in view.outdated]
        for claim in view.catalog.releases:
            if claim.state == State.CLAIMED:
                problems += _unfinished(storage, claim)
    return Verdict(len(found), problems, foreign_files.in_mirror(storage, view))


def _problem(storage: Storage, name: str, entry: Entry | None, wanted: File | bytes) -> str | None:
    if entry is None:
        return f"{name} is missing"
    try:
        sha256 = storage.digest(entry)
    except Conflict:
        return f"{name} changed while it was read"
    if sha256 == mirror.sha256_of(wanted):
        return None
    if isinstance(wanted, File):
        return f"{name} has sha256 {sha256}, and should have {wanted.sha256}"
    # Another release of wheelyard may have laid it out differently.
    page = storage.read(name)[0]
    is_right = page.endswith(b"</html>\n") and _offers(page) == _offers(wanted)
    return None if is_right else f"{name} does not offer what the catalog lists"


def _offers(page: bytes) -> set[links.Link]:
    return {link for link in links.links_in(page) if not link.name or link.name.endswith(SUFFIXES)}


def _unfinished(storage: Storage, claim: Release) -> Iterator[str]:
    yield f"{claim.version} is claimed, but not finished"
    stored = storage.entries(f"{claim.version}/")
    for file in claim.files:
        if problem := _problem(storage, claim.path(file), stored.get(claim.path(file)), file):
            yield problem
