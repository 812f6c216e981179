"""Warnings about files that another tool left in a destination, which wheelyard keeps."""

import shlex
from collections.abc import Sequence

from wheelyard.core import console
from wheelyard.release.publish.mirror import Snapshot
from wheelyard.release.publish.storage import Storage

_NAMES_SHOWN = 5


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
