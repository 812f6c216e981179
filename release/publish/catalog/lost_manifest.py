"""Replace a manifest whose bytes are lost. It only describes the wheels, so another can too."""

import hashlib
from urllib.parse import quote

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from wheelyard.core import tables
from wheelyard.release.dist.record import Status
from wheelyard.release.publish.catalog import catalog_files, manifest
from wheelyard.release.publish.catalog.manifest import ALWAYS_LISTED, ListedFile, Manifest
from wheelyard.release.publish.catalog.model import Catalog, File, Release, State
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Conflict, Storage


def choose(release: Release, new: bytes, in_latest: bytes) -> tuple[bytes, str]:
    """Return the best manifest, and a line that says what it is. `new` is empty in a repair."""
    path = release.path(release.manifest)
    if undoes_replacement(release, new):
        return new, f"restored {path}"
    rebuilt = tables.encode_stored(_rebuild(release, new))
    for content in (new, in_latest, rebuilt):
        if hashlib.sha256(content).hexdigest() == release.manifest.sha256:
            return content, f"restored {path}"
    if new:
        return rebuilt, f"wrote a new {path} from these files, as no copy of it is left"
    return rebuilt, (
        f"rebuilt {path} from the catalog, as no copy of it is left. "
        'Its checks now read "not run", and it has no toolchains, compiled names or API changes'
    )


def undoes_replacement(release: Release, new: bytes) -> bool:
    """Whether this is the version's first manifest, which another has replaced since."""
    sha256 = hashlib.sha256(new).hexdigest()
    return sha256 == release.manifest_hashes[0] and sha256 != release.manifest.sha256


def enter_in_catalog(storage: Storage, release: Release, content: bytes) -> Release:
    """Make `content` the release's manifest, or raise `Conflict` if another run chose its own."""
    new, version = File.of(layout.MANIFEST, content), Version(release.version)
    if new == release.manifest:
        return release
    described = msgspec.json.decode(content, type=Manifest)

    def change(catalog: Catalog) -> Catalog:
        old = catalog.find(version)
        if old is None or old.state == State.PRUNED or old.manifest != release.manifest:
            return catalog
        # The page must not point to the manifest for changes that it no longer lists.
        api = replace(old.api, more=0) if old.api else None
        changed = replace(
            old,
            files=tuple(new if file == old.manifest else file for file in old.files),
            replaced_manifests=old.manifest_hashes,
            api=described.api.summary() if described.api else api,
        )
        return catalog.with_updated([changed])

    updated = catalog_files.update(storage, change).find(version)
    if updated is None or updated.manifest != new:
        raise Conflict(release.path(new))
    return updated


def describe(version: str, file: File, commit: str | None = None) -> ListedFile:
    """A manifest's entry for a file whose build record is gone."""
    url = "../" + quote(f"{version}/{file.name}")
    checks = dict.fromkeys(ALWAYS_LISTED, Status.NOT_RUN)
    return ListedFile(
        file.name, file.size, file.sha256, url, commit, None, checks, file.cuda, file.gpu_archs
    )


def _rebuild(release: Release, new: bytes) -> Manifest:
    """List the catalog's files in its order, which SHA256SUMS has too, with what `new` knows."""
    empty = manifest.empty(release.version)
    offered = msgspec.json.decode(new, type=Manifest) if new else empty
    known, files = {one.name: one for one in offered.files}, []
    for file in release.dist_files.values():
        listed = describe(release.version, file, release.commit)
        if found := known.get(file.name):
            listed = replace(
                found,
                url=listed.url,
                commit=listed.commit or found.commit,
                cuda=listed.cuda or found.cuda,
                gpu_archs=found.gpu_archs if listed.gpu_archs is None else listed.gpu_archs,
            )
        files.append(listed)
    is_whole = known.keys() == release.dist_files.keys()
    return replace(empty, files=tuple(files), api=offered.api if is_whole else None)
