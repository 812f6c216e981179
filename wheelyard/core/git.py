"""Run git, and list a repository's files."""

import itertools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from wheelyard.core import process
from wheelyard.core.errors import UsageError

DIRTY = "-dirty"


def is_repository(folder: Path) -> bool:
    """Whether a folder is in a repository. One that git cannot use is an error, never False."""
    done = _run(folder, "rev-parse", "--git-dir")
    if done.returncode == 0:
        return True
    # git also says this of a .git folder that has lost its HEAD.
    if b"not a git repository (or any" not in done.stderr or _has_git_folder(folder):
        raise _failure(folder, done)
    return False


def is_absent(folder: Path) -> bool:
    """Whether there is neither git nor a repository, as in a container with an exported tree."""
    return shutil.which("git") is None and not _has_git_folder(folder)


def has_commit(folder: Path) -> bool:
    if not is_repository(folder):
        return False
    if query(folder, "rev-parse", "--verify", "HEAD") is None:
        output(folder, "symbolic-ref", "HEAD")  # It fails unless the branch is merely new.
        return False
    return True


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
        elif os.path.lexists(path):  # git also lists deleted files.
            files.append(path)
    return files


def unignored_entries(root: Path, folder: Path) -> list[Path]:
    """Like `unignored_files`, but a submodule or a link to a folder is one entry."""
    if is_repository(folder) and output(folder, "rev-parse", "--is-inside-work-tree") == "true":
        return _list(folder, [])
    with tempfile.TemporaryDirectory() as empty:
        process.output_of(["git", "init", "--bare", empty], UsageError, "git does not work")
        tree = root if folder.resolve().is_relative_to(root) else folder
        return _list(folder, [f"--git-dir={empty}", f"--work-tree={tree}"])


def exported_files(folder: Path, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """The tracked files and symlinks, those of submodules included, except for `export-ignore`."""
    tracked = [
        path for name in fields(folder, "ls-files", "-z") if is_wanted(path := folder / name)
    ]
    ignored, found = export_ignored(folder, tracked), []
    for path in (path for path in tracked if path not in ignored):
        if path.is_dir() and not path.is_symlink():
            if not (path / ".git").exists():
                advice = "Run `git submodule update --init --recursive`."
                raise UsageError(f"the submodule {path} is not checked out", advice)
            found += exported_files(path, is_wanted)
        elif os.path.lexists(path):  # git also lists deleted files.
            found.append(path)
    return found


def export_ignored(folder: Path, paths: Collection[Path]) -> set[Path]:
    """Only .gitattributes files count. An empty git directory leaves out info/attributes."""
    asked = {}
    for path in paths:
        name = str(path).removeprefix(f"{folder}/")
        *above, own = itertools.accumulate(f"{part}/" for part in name.split("/"))
        asked[path] = [name, *above, *([own] if path.is_dir() and not path.is_symlink() else [])]
    stdin = os.fsencode("".join(f"{name}\0" for name in set(itertools.chain(*asked.values()))))
    top = output(folder, "rev-parse", "--show-toplevel")
    with tempfile.TemporaryDirectory() as empty:
        output(folder, "init", "--bare", "--template=", empty)
        options = ("-c", "core.attributesFile=", f"--git-dir={empty}", f"--work-tree={top}")
        answer = fields(
            folder, *options, "check-attr", "-z", "--stdin", "export-ignore", stdin=stdin
        )
    ignored = {
        name for name, value in zip(answer[::3], answer[2::3], strict=True) if value == "set"
    }
    return {path for path, names in asked.items() if not ignored.isdisjoint(names)}


def fields(folder: Path, *arguments: str, stdin: bytes = b"") -> list[str]:
    """The output of a command that is given `-z`."""
    return os.fsdecode(output_bytes(folder, *arguments, stdin=stdin)).split("\0")[:-1]


def _list(folder: Path, options: list[str]) -> list[Path]:
    command = ["git", *options, "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = process.output_of(command, UsageError, f"git cannot list {folder}", cwd=folder)
    return sorted({folder / os.fsdecode(name) for name in names.split(b"\0") if name})


def exclude(path: Path, *, even_if_ignored: bool = False) -> None:
    """Have this clone ignore a file, with no change to a tracked one."""
    rules = query(path.parent, "rev-parse", "--git-path", "info/exclude")
    if rules and (even_if_ignored or query(path.parent, "check-ignore", path.name) is None):
        name = (query(path.parent, "rev-parse", "--show-prefix") or "") + path.name
        (path.parent / rules).parent.mkdir(exist_ok=True)
        rule = b"\n/" + re.sub(rb"[][*?\\]", rb"\\\g<0>", os.fsencode(name)) + b"\n"
        with (path.parent / rules).open("ab") as file:
            if rule not in (path.parent / rules).read_bytes():
                file.write(rule)


def is_ancestor(folder: Path, earlier: str, later: str) -> bool:
    """Also true of the same commit, and false of one that the clone lacks."""
    return query(folder, "merge-base", "--is-ancestor", earlier, later) is not None


def query(folder: Path, *arguments: str) -> str | None:
    """Return git's output, or None if it fails. A guard must use `output`, which raises."""
    done = _run(folder, *arguments)
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else None


def output(folder: Path, *arguments: str) -> str:
    return os.fsdecode(output_bytes(folder, *arguments)).strip()


def output_bytes(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    done = _run(folder, *arguments, stdin=stdin)
    if done.returncode != 0 or b"ignoring broken ref" in done.stderr:
        raise _failure(folder, done)
    return done.stdout


def leave_hook_environment() -> None:
    """In a linked worktree git gives hooks GIT_DIR, which makes any folder look like the root."""
    if "GIT_WORK_TREE" not in os.environ and _has_git_folder(Path.cwd()):
        os.environ.pop("GIT_DIR", None)


def _has_git_folder(folder: Path) -> bool:
    ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
    above = itertools.takewhile(lambda one: str(one) not in ceilings, folder.resolve().parents)
    found = (one / ".git" for one in (folder, *above))
    parts = "HEAD", "objects", "refs"
    return any(one.is_file() or any((one / part).exists() for part in parts) for one in found)


def _run(folder: Path, *arguments: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    if shutil.which("git") is None:
        raise UsageError("git is not on PATH", "Install git.")
    fixed = {"LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_ATTR_NOSYSTEM": "1"}
    command, env = ["git", *arguments], os.environ | fixed
    return process.run(command, cwd=folder, env=env, stdin=stdin, can_be_stopped=False)


def _failure(folder: Path, done: "subprocess.CompletedProcess[bytes]") -> UsageError:
    problem = f"git cannot read the repository of {folder}:\n{os.fsdecode(done.stderr).strip()}"
    return UsageError(problem, "Without git, the commit and its changes are unknown. Fix that.")
