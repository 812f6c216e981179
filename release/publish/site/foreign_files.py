"""Refuse or warn of files that another tool left in a destination, which wheelyard keeps."""

import shlex
from collections.abc import Sequence

from packaging.version import Version

from wheelyard.core import console
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.catalog.model import File, Release
from wheelyard.release.publish.site.mirror import Snapshot
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import ListedObject, Storage

_NAMES_SHOWN = 5


def check_names(storage: Storage, claim: Release) -> list[str]:
    """Refuse a foreign file that would be served as one of the claim's. Warn of others by them."""
    return storage.retry_on_conflict(lambda: _check_names(storage, claim))


def _check_names(storage: Storage, claim: Release) -> list[str]:
    # Listed first: a file of wheelyard's is written after its claim, so none looks foreign.
    in_latest, in_folder = storage.parallel(storage.entries, (layout.LATEST, f"{claim.version}/"))
    version = Version(claim.version)
    published = catalog_files.read(storage)[0].find(version) if in_latest or in_folder else None
    # Even if the version is not the latest now, a yank can make it so.
    for name, file in (published or claim).dist_files.items():
        entry = in_latest.get(layout.LATEST + name)
        if entry and storage.sha256_of(entry) != file.sha256:
            raise _refusal(storage, entry, file, "Users would download it as this version's.")
    if published:
        return []
    for file in claim.files:
        entry = in_folder.pop(claim.path(file), None)
        # A file with the same bytes can stay, unless pruning would one day delete it.
        if entry and (storage.sha256_of(entry) != file.sha256 or version.is_devrelease):
            raise _refusal(storage, entry, file, "Raise the version, or move the file.")
    return warnings(storage, sorted(in_folder), "but no page or manifest lists it")


def _refusal(storage: Storage, entry: ListedObject, file: File, advice: str) -> PublishError:
    return PublishError(
        f"{storage.location} holds {entry.name}, which wheelyard did not publish: "
        f"it has sha256 {storage.sha256_of(entry)}, and yours has {file.sha256}",
        f"{advice} {how_to_move(storage, entry.name)}",
    )


def mirror_warnings(storage: Storage, snapshot: Snapshot) -> list[str]:
    extra = sorted(snapshot.foreign.keys() - snapshot.expected.keys())
    blocked = warnings(storage, snapshot.blocked, "so wheelyard's file of that name is NOT served")
    return blocked + warnings(storage, extra, "although it is not part of the latest release")


def warnings(storage: Storage, names: Sequence[str], consequence: str) -> list[str]:
    """Return one warning for all of `names`, or none if there are no names."""
    if not names:
        return []
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    listed = ", ".join(names[:_NAMES_SHOWN]) + more
    warning = f"wheelyard did not write {listed}. Each is kept, {consequence}. "
    return [console.sanitize(warning + how_to_move(storage, names[0]))]


def how_to_move(storage: Storage, name: str) -> str:
    old, new = f"{storage.location}/{name}", f"{storage.location}/older/{name}"
    if storage.is_bucket:
        command = shlex.join(["gcloud", "storage", "mv", old, new])
    else:
        mkdir = shlex.join(["mkdir", "-p", new.rpartition("/")[0]])
        command = f"{mkdir} && {shlex.join(['mv', old, new])}"
    return f"To move one: `{command}`. Then run the command again."
