"""Read every file of a destination, and compare it with the catalog."""

from collections.abc import Mapping
from dataclasses import dataclass

from wheelyard.core import console
from wheelyard.release.dist.files import SUFFIXES
from wheelyard.release.publish.catalog import catalog_files, lookup, manifest
from wheelyard.release.publish.catalog.model import File
from wheelyard.release.publish.site import foreign_files, links, mirror
from wheelyard.release.publish.storage.interface import Conflict, ListedObject, Storage


@dataclass(frozen=True)
class VerifyResult:
    """The JSON of `releases.verify`. `checked` counts the objects that were read."""

    checked: int
    problems: list[str]
    warnings: list[str]

    def plus(self, other: "VerifyResult", location: str) -> "VerifyResult":
        return VerifyResult(
            self.checked + other.checked,
            self.problems + [f"in {location}, {line}" for line in other.problems],
            self.warnings + [f"in {location}, {line}" for line in other.warnings],
        )


def verify(storage: Storage, version: str | None) -> VerifyResult:
    """Check the mirror, and the folder of `version` or else of every version."""
    lookup.require_catalog(storage)
    snapshot = mirror.inspect(storage)
    catalog = snapshot.catalog
    releases = [lookup.require_release(storage, catalog, version)] if version else catalog.published
    stored = lookup.entries_of(storage, releases[0]) if version else storage.entries("")
    files = {release.path(file): file for release in releases for file in release.all_files}
    with console.step(f"Verify {storage.location}"):
        problems = catalog_files.problems(storage) + _check_all(storage, stored, files)
        problems += _check_all(storage, snapshot.stored, snapshot.expected)
        problems += [f"{one.name} is left from an earlier latest" for one in snapshot.outdated]
        for claim in catalog.open_claims:
            problems.append(f"{claim.version} is claimed, but not finished")
            claimed = {claim.path(file): file for file in claim.all_files}
            problems += _check_all(storage, lookup.entries_of(storage, claim), claimed)
        if not version:
            unlisted = manifest.unlisted(storage, stored, catalog_files.read(storage)[0])
            problems += [f"{one.version} is stored, but not in the catalog" for one in unlisted]
    checked = len(files) + len(snapshot.expected)
    return VerifyResult(checked, problems, foreign_files.mirror_warnings(storage, snapshot))


def _check_all(
    storage: Storage, stored: Mapping[str, ListedObject], expected: Mapping[str, File | bytes]
) -> list[str]:
    found = storage.parallel(lambda n: _check(storage, n, stored.get(n), expected[n]), expected)
    return [problem for problem in found if problem]


def _check(
    storage: Storage, name: str, entry: ListedObject | None, expected: File | bytes
) -> str | None:
    if entry is None:
        return f"{name} is missing"
    try:
        sha256 = storage.compute_sha256(entry)
    except Conflict:
        return f"{name} changed while it was read"
    if sha256 == mirror.sha256_of(expected):
        return None
    hint = ""
    if entry.recorded_sha256 not in (None, sha256):  # A repair trusts that, to download nothing.
        move = foreign_files.how_to_move(storage, name)
        hint = f". Its metadata has the old hash, so move it before a repair. {move}"
    if isinstance(expected, File):
        return f"{name} has sha256 {sha256}, and should have {expected.sha256}{hint}"
    # Another release of wheelyard may have laid the page out differently.
    page = storage.read(name)[0]
    if page.endswith(b"</html>\n") and _installer_links(page) == _installer_links(expected):
        return None
    return f"{name} does not offer what the catalog lists{hint}"


def _installer_links(page: bytes) -> set[links.Link]:
    return {link for link in links.parse(page) if not link.name or link.name.endswith(SUFFIXES)}
