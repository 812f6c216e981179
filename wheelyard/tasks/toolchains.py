"""The `toolchains.*` tasks."""

# pylint: disable=redefined-builtin  # An option's name is its parameter's.

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from invoke.context import Context

from wheelyard.core import console
from wheelyard.core.errors import ConfigError, NoProjectError
from wheelyard.tasks.declare import project_of, task
from wheelyard.tasks.printing import print_json, print_lines, print_table

if TYPE_CHECKING:
    from wheelyard.toolchains.store.usage import Listing


@task("toolchains.lock")
def lock(context: Context, upgrade: bool = False) -> None:
    """Pin in wheelyard.lock what the config needs. Existing pins stay.

    Example: wheelyard toolchains.lock --upgrade
    """
    project = project_of(context)

    from wheelyard.toolchains.lock import locking

    changed = locking.lock(project, upgrade=upgrade)
    print(f"{project.lock_path}: {'changed ' + ', '.join(changed) if changed else 'up to date'}")


@task("toolchains.install")
def install(context: Context, only: Sequence[str] | None = None) -> None:
    """Download what the builds need, ahead of building.

    Example: wheelyard toolchains.install --only '*aarch64'
    """
    project = project_of(context)

    from wheelyard.release.testing import prefetch
    from wheelyard.toolchains.store import folders

    prefetch.install(project, only or ())
    print(f"The toolchains are in {folders.root()}")


@task("toolchains.list")
def list_store(context: Context, clear_unused: bool = False, format: str = "text") -> None:
    """List the installed toolchains, with their sizes and the projects that use them.

    Example: wheelyard toolchains.list --clear-unused
    """
    from wheelyard.toolchains.locked_tools import LockedTools
    from wheelyard.toolchains.store import usage

    try:
        LockedTools(project_of(context).distributions[0]).record_use()
    except NoProjectError:
        pass
    except ConfigError as error:
        if clear_unused:  # Clearing could delete what this project needs.
            raise
        console.warn(f"cannot determine this project's toolchains: {error}")
    _print_listing(usage.list_store(clear_unused=clear_unused), format)


@task("toolchains.configure")
def configure(context: Context, only: Sequence[str] | None = None) -> None:
    """Set the workspace up for plain `bazelisk build --config=PLATFORM`.

    Example: wheelyard toolchains.configure --only 'cp312-*'
    """
    project = project_of(context)

    from wheelyard.bazel.configure import configure_workspace
    from wheelyard.core.matrix import select

    builds = select(project.config.matrix, only or ())
    done = configure_workspace(project, builds)
    edited = [f"Added a line that imports it to {done.edited}. Commit that."] if done.edited else []
    print_lines([f"Wrote {done.fragment}.", *edited, "Build with:", done.command])


def _print_listing(found: "Listing", form: str) -> None:
    if form == "json":
        print_json(found)
        return
    rows = [
        (one.name, Path(one.path).name, console.size(one.size), ", ".join(one.used_by) or note)
        for entries, note in ((found.toolchains, "unused"), (found.cleared, "cleared"))
        for one in entries
    ]
    if rows:
        print_table(("toolchain", "folder", "size", "used by"), sorted(rows))
    lines = [f"The store takes {console.size(found.size)}."]
    if found.freed:
        lines.append(f"{console.size(found.freed)} was freed.")
    if not all(entry.used_by for entry in found.toolchains):
        lines.append("`--clear-unused` deletes the unused ones.")
    print_lines(lines)
