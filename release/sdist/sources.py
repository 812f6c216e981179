"""List the files of a workspace that go into its sdist."""

import os
from collections.abc import Collection
from pathlib import Path

from wheelyard.core import console, git
from wheelyard.core.errors import UsageError
from wheelyard.core.project import Project
from wheelyard.release.audit.problems import short_list


def list_files(project: Project, needed: Collection[Path] = ()) -> list[Path]:
    """Files and symlinks: the tracked ones, or if git tracks none, those that it would add.

    Outside the project's folder, only the `needed` files and folders count.
    """
    workspace = project.workspace
    own = [path for path in (project.root / "pyproject.toml", project.lock_path) if path.is_file()]
    if project.sdist:
        return walk(workspace)
    wanted, listed = {project.root, *needed}, set[Path]()
    while wanted:
        listed |= (new := set(_exported(project, wanted)) - listed)
        links = (path for path in new if path.is_symlink())
        wanted = {Path(os.path.normpath(path.parent / path.readlink())) for path in links}
    return sorted({*own, *listed}, key=str)


def note_untracked(project: Project, listed: Collection[Path]) -> None:
    root = project.root
    if project.sdist or not git.is_repository(root):
        return
    untracked = git.fields(root, "ls-files", "-z", "--others", "--exclude-standard")
    left_out = sorted({root / name for name in untracked} - set(listed))
    if names := [str(p.relative_to(root)) for p in left_out if not _is_output(p, project)]:
        console.note(f"the sdist leaves out what git does not track: {short_list(names)}")


def _exported(project: Project, wanted: Collection[Path]) -> list[Path]:
    workspace = project.workspace
    above = {folder for path in wanted for folder in path.parents}
    inside = tuple(f"{path}/" for path in wanted)

    def is_wanted(path: Path) -> bool:
        """A submodule or a link also counts if it is on the way to a wanted file."""
        return f"{path}/".startswith(inside) or path in above

    if git.is_repository(workspace) and git.fields(workspace, "ls-files", "-z"):
        return git.exported_files(workspace, is_wanted)
    return list(filter(is_wanted, _unignored(project)))


def link_target(path: Path, workspace: Path) -> str | None:
    """Where a symlink leads within the workspace. None for a file, or a link to one outside."""
    if not path.is_symlink():
        return None
    target = Path(os.path.normpath(path.parent / path.readlink()))
    if target.is_relative_to(workspace):
        return os.path.relpath(target, path.parent)
    if not path.is_file():
        problem = f"{path} links to {target}, which is outside the workspace, and is not a file"
        raise UsageError(problem, "An sdist cannot hold that. Remove the link from git.")
    return None


def walk(folder: Path) -> list[Path]:
    """Every file and symlink, except in Python environments and caches."""
    found = []
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        found += [Path(parent, name) for name in (*names, *links)]
        folders[:] = [name for name in folders if not _is_python_folder(Path(parent, name))]
    return sorted(found)


def _unignored(project: Project) -> list[Path]:
    found = []
    for path in git.unignored_entries(project.workspace, project.workspace):
        if _is_output(path, project):
            continue
        if path.is_dir() and not path.is_symlink():
            raise UsageError(
                f"{path} is a git repository in an untracked workspace", "Commit both."
            )
        found.append(path)
    return found


def _is_output(path: Path, project: Project) -> bool:
    parents = [one for one in path.parents if project.workspace in one.parents]
    is_bazel_link = path.name.startswith("bazel-") and path.is_symlink()
    return is_bazel_link or project.root / "dist" in parents or any(map(_is_python_folder, parents))


def _is_python_folder(folder: Path) -> bool:
    return folder.name == "__pycache__" or (folder / "pyvenv.cfg").exists()
