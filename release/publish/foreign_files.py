"""Files that another tool left in a destination. They are kept, and the user is told."""

import shlex
from collections.abc import Sequence

from wheelyard.core import console
from wheelyard.release.publish.mirror import View
from wheelyard.release.publish.storage import Storage

_NAMES_SHOWN = 5


def in_mirror(storage: Storage, view: View) -> list[str]:
    others = sorted(view.foreign.keys() - view.wanted.keys())
    return [
        *kept(storage, view.blocked, "so wheelyard's own of that name is NOT served"),
        *kept(storage, others, "although it is no part of the latest release"),
    ]


def kept(storage: Storage, names: Sequence[str], consequence: str) -> list[str]:
    """One warning, or none if there are no names."""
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
        made = shlex.join(["mkdir", "-p", new.rpartition("/")[0]])
        command = f"{made} && {shlex.join(['mv', old, new])}"
    return f"To move one: `{command}`. Then run the command again."
