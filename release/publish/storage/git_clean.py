"""Keep `git clean` from deleting a destination in the work tree, and so freeing its versions.

`git clean -xfd` skips a nested repository, so the folder gets a minimal `.git`. With `-ff` it
deletes even that, so the repository's git directory has hard links of the files as a backup.
"""

import os
import shlex
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from wheelyard.core import console, files, git
from wheelyard.core.config_tables import Publish
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.storage import layout

_MARKER = ".git/wheelyard-destination"
_CATALOGS = (layout.CATALOG_COPY, layout.CATALOG)
_TRANSIENT = (layout.STAGING, layout.LOCK, layout.RESERVE)


def protect(settings: Publish, root: Path) -> None:
    """Protect each destination that the config at `root` names, if it is a folder in its work tree.

    Call this after `check_destination`, which creates the folder, and not in a dry run.
    """
    own = Backup.of(root.resolve() / "pyproject.toml")
    for name in (settings.to, settings.for_nightlies, settings.symbols):
        if isinstance(name, bool):
            continue
        folder = (root / files.expand_user(name)).resolve()
        backup = Backup.of(folder) if (folder / layout.PRIVATE).is_dir() else None
        if backup and own and backup.work_tree == own.work_tree:
            try:
                backup.start()
            except OSError as error:
                problem = f"cannot protect {folder} from `git clean`: {error}"
                advice = f"Make it and {backup.links} writable, or publish outside the work tree."
                raise PublishError(problem, advice) from error


@dataclass(frozen=True)
class Backup:
    """`links` holds the files of `folder`, once it is protected."""

    folder: Path
    work_tree: Path
    links: Path

    @classmethod
    def of(cls, folder: Path) -> "Backup | None":
        """Return None outside a work tree. git would mistake a protected parent for its top."""
        for top in folder.parents:
            if (git_folder := _git_folder_of(top)) and not (top / _MARKER).exists():
                links, name = git_folder / "wheelyard/destinations", folder.relative_to(top)
                if (pointer := git_folder / "commondir").exists():
                    # `git worktree remove` deletes a linked work tree's own git directory too.
                    common = (git_folder / os.fsdecode(pointer.read_bytes()).strip()).resolve()
                    links = common / f"wheelyard/worktree-{files.digest(os.fsencode(top))[:12]}"
                return cls(folder, top, links / str(name).replace("%", "%25").replace("/", "%2F"))
        return None

    @property
    def _exists(self) -> bool:
        return os.path.isdir(self.links)  # noqa: PTH112  # Unlike pathlib, it never raises.

    @property
    def is_active(self) -> bool:
        return self._exists and (self.folder / _MARKER).exists()

    def start(self) -> None:
        if not self._may_protect():
            return
        self.restore()
        with FileLock(self.folder / layout.LOCK):
            self.links.mkdir(parents=True, exist_ok=True)
            self.update_all()
            self._mark()

    def restore(self) -> None:
        """Undo a deletion of the folder. The marker is written last, so a kill loses nothing."""
        if not self._exists or self.is_active or not self._may_protect():
            return
        with FileLock(self.folder / layout.LOCK):
            if (self.folder / _MARKER).exists():  # Another run was faster.
                return
            if self._has_other_catalog():
                aside = self.links.with_name(f"{self.links.name}.{uuid.uuid4().hex[:8]}")
                self.links.rename(aside)
                self.links.mkdir()
                self.update_all()
                console.warn(f"{self.folder} was replaced. Its earlier files are in {aside}")
            elif missing := _names_in(self.links) - _names_in(self.folder):
                for name in sorted(missing):
                    _link(self.links / name, self.folder / name, self.folder / layout.STAGING)
                remove = shlex.join(["rm", "-rf", str(self.folder), str(self.links)])
                console.note(f"restored the deleted {self.folder}. To start over, run `{remove}`")
            self._mark()

    def update_all(self) -> None:
        """Like `update`, this needs the folder's lock."""
        for name in sorted(_names_in(self.folder) | _names_in(self.links)):
            self.update(name)

    def update(self, name: str) -> None:
        if name.startswith(_TRANSIENT):
            return
        file, link = self.folder / name, self.links / name
        if not file.exists():
            link.unlink(missing_ok=True)
            with suppress(OSError):  # It is not empty yet.
                if link.parent != self.links:
                    link.parent.rmdir()
        elif not (link.exists() and _is_same(file, link)):
            _link(file, link, self.links / layout.STAGING)

    def _may_protect(self) -> bool:
        """Leave alone a repository of the user's, and a folder in which git tracks anything."""
        if (self.folder / ".git/HEAD").exists() and not (self.folder / _MARKER).exists():
            return False
        if (self.folder / ".git").is_file() or shutil.which("git") is None:
            return False
        pathspec = f":(literal){self.folder.relative_to(self.work_tree)}"
        return git.query(self.work_tree, "ls-files", "--", pathspec) == ""

    def _has_other_catalog(self) -> bool:
        for name in _CATALOGS:
            file, link = self.folder / name, self.links / name
            if file.exists() and link.exists() and file.read_bytes() != link.read_bytes():
                return True
        return False

    def _mark(self) -> None:
        # `git add -A` fails on a repository without a commit, and a .gitignore may get cleaned.
        git.exclude(self.folder, even_if_ignored=True)
        for name in ("objects", "refs"):
            (self.folder / ".git" / name).mkdir(parents=True, exist_ok=True)
        (self.folder / _MARKER).write_text("This .git only stops `git clean`.\n", encoding="utf-8")
        if not (self.folder / ".git/HEAD").exists():
            files.replace_file(self.folder / ".git/HEAD", b"ref: refs/heads/main\n")


def _git_folder_of(top: Path) -> Path | None:
    dot_git = top / ".git"
    with suppress(OSError):
        if dot_git.is_file():  # A linked work tree, or a submodule.
            dot_git = top / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()
        if (dot_git / "HEAD").exists():
            return dot_git
    return None


def _names_in(folder: Path) -> set[str]:
    """A destination inside this one, as for nightlies, has a backup of its own or needs none."""
    found = set()
    for parent, folders, names in os.walk(folder):
        for name in list(folders):
            is_destination = Path(parent) == folder and Path(parent, name, layout.PRIVATE).is_dir()
            if name == ".git" or is_destination:
                folders.remove(name)
        for name in names:
            found.add(Path(parent, name).relative_to(folder).as_posix())
    return {name for name in found if not name.startswith(_TRANSIENT)}


def _is_same(file: Path, link: Path) -> bool:
    one, other = file.stat(), link.stat()
    return (one.st_size, one.st_mtime_ns) == (other.st_size, other.st_mtime_ns)


def _link(source: Path, target: Path, scratch: Path) -> None:
    """Replace `target` atomically. Across file systems, copy."""
    partial = scratch / "link.partial"
    for folder in (scratch, target.parent):
        folder.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    try:
        partial.hardlink_to(source.resolve())
    except OSError:
        shutil.copy2(source, partial)
    partial.replace(target)
