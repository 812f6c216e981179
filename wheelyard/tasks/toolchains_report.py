"""Print the results of the `toolchains.*` tasks."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich import filesize

from wheelyard.tasks.printing import print_json, print_lines, print_table
from wheelyard.toolchains.usage import Listing

if TYPE_CHECKING:
    from wheelyard.bazel.configure import Configured


def print_listing(found: Listing, form: str) -> None:
    if form == "json":
        print_json(found)
        return
    rows = [
        (one.name, Path(one.path).name, filesize.decimal(one.size), ", ".join(one.used_by) or note)
        for entries, note in ((found.toolchains, "unused"), (found.cleared, "cleared"))
        for one in entries
    ]
    if rows:
        print_table(("toolchain", "folder", "size", "used by"), sorted(rows))
    lines = [f"The store takes {filesize.decimal(found.size)}, with its downloads."]
    if found.freed:
        lines.append(f"{filesize.decimal(found.freed)} was freed.")
    if not all(entry.used_by for entry in found.toolchains):
        lines.append("`--clear-unused` deletes the unused ones.")
    print_lines(lines)


def print_configured(done: "Configured") -> None:
    edited = [f"Added a line that imports it to {done.edited}. Commit that."] if done.edited else []
    print_lines([f"Wrote {done.fragment}.", *edited, "Build with:", done.command])
