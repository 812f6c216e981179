"""Query git for a project's commit, changes and files."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import process
from wheelyard.core.errors import UsageError

DIRTY = "-dirty"


def commit_of(root: Path, excluding: Sequence[Path] = ()) -> str | None:
    """The checked-out commit, ending in "-dirty" if the project differs from it."""
    head = query(root, "rev-parse", "--verify", "HEAD")
    if head is None:
        return None
    return head + DIRTY if changes(root, excluding) else head


def changes(root: Path, excluding: Sequence[Path] = ()) -> list[str]:
    """A line for each edited or untracked file below `root`."""
    below = (path for path in excluding if root in path.parents)
    excluded = (f":(exclude,literal){path.relative_to(root)}" for path in below)
    status = "-c", "core.quotePath=false", "status", "--porcelain", "--untracked-files=all"
    return [
        line.strip() for line in (query(root, *status, "--", ".", *excluded) or "").splitlines()
    ]


def unignored_files(root: Path, folder: Path) -> list[Path]:
    """The files below `folder` that git does not ignore. `root` need not be in a repository."""
    files = []
    for path in unignored_entries(root, folder):
        if path.is_dir():  # A submodule, or a link to a folder.
            if any(path.samefile(above) for above in path.parents):
                raise UsageError(f"{path} links to a folder that holds it", "Remove the link.")
            if any(path.iterdir()):
                files += unignored_files(root, path)
            elif not path.is_symlink():
                advice = "Run `git submodule update --init`."
                raise UsageError(f"the submodule {path} is not checked out", advice)
        elif path.is_symlink() or path.exists():  # git also lists deleted files.
            files.append(path)
    return files


def unignored_entries(root: Path, folder: Path) -> list[Path]:
    """Like `unignored_files`, but a submodule or a link to a folder is one entry."""
    if query(folder, "rev-parse", "--is-inside-work-tree") == "true":
        return _list(folder, [])
    with tempfile.TemporaryDirectory() as empty:
        process.output_of(["git", "init", "--bare", empty], UsageError, "git does not work")
        tree = root if folder.resolve().is_relative_to(root) else folder
        return _list(folder, [f"--git-dir={empty}", f"--work-tree={tree}"])


def _list(folder: Path, options: list[str]) -> list[Path]:
    command = ["git", *options, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = process.output_of(command, UsageError, f"git cannot list {folder}", cwd=folder)
    return sorted({folder / os.fsdecode(name) for name in names.split(b"\0") if name})


def exclude(path: Path) -> None:
    """Have this clone ignore a file, with no change to a tracked one."""
    rules = query(path.parent, "rev-parse", "--git-path", "info/exclude")
    if rules and query(path.parent, "check-ignore", path.name) is None:
        name = (query(path.parent, "rev-parse", "--show-prefix") or "") + path.name
        (path.parent / rules).parent.mkdir(exist_ok=True)
        with (path.parent / rules).open("ab") as file:
            file.write(b"\n/" + re.sub(rb"[][*?\\]", rb"\\\g<0>", os.fsencode(name)) + b"\n")


def query(folder: Path, *arguments: str) -> str | None:
    """Run git, and return its output, or None if it fails."""
    if shutil.which("git") is None:
        raise UsageError("git is not on PATH", "Install git.")
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else None
