"""A checkout in the cache, for the tasks that build other commits. The user's stays as it is."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from wheelyard.bazel.flags import Bazelrcs
from wheelyard.core import files, git, process
from wheelyard.core import project as projects
from wheelyard.core.errors import UsageError, WheelyardError
from wheelyard.core.project import Project
from wheelyard.release import run


class OwnCheckout:
    """It borrows the objects of the user's clone, its submodules and its LFS files."""

    def __init__(self, project: Project, purpose: str) -> None:
        self._project = project
        self._source = Path(git.output(project.root, "rev-parse", "--show-toplevel"))
        self.folder = _folder_of(project, purpose)
        self._top = self.folder / self._source.name
        self.root = self._top / project.root.relative_to(self._source)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder.with_suffix(".lock")).acquire(blocking=False)
        except Timeout as error:
            raise UsageError(f"this task is already at work for {self._project.root}") from error
        with lock:
            yield

    def switch(self, commit: str) -> None:
        _switch(self._source, self._top, commit)
        workspace = self._project.workspace
        # They hold the user's caches, mirrors and credentials.
        for path in Bazelrcs(workspace / ".bazelrc", workspace).files:
            if path.is_relative_to(self._source) and not git.query(
                path.parent, "ls-files", path.name
            ):
                copy = self._top / path.relative_to(self._source)
                if copy.parent.is_dir() and not copy.exists():
                    shutil.copy(path, copy)
                    git.exclude(copy)

    def remove(self) -> None:
        """With its Bazel server and outputs."""
        if (self.root / "wheelyard-artifacts/bazelrc").exists():
            with suppress(WheelyardError):  # The last commit may have a broken config.
                run.clean(projects.find(self.root))
        shutil.rmtree(self.folder, ignore_errors=True)


def remove_all(project: Project) -> None:
    """Those that stopped tasks have left."""
    for purpose in ("bisect", "reproduce"):
        if _folder_of(project, purpose).is_dir():
            with (checkout := OwnCheckout(project, purpose)).locked():
                checkout.remove()


def _folder_of(project: Project, purpose: str) -> Path:
    key = files.digest(os.fsencode(project.root))[:20]
    return files.cache_folder() / "checkouts" / f"{purpose}-{key}"


def require_commit(project: Project, name: str) -> str:
    words = "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
    if sha := git.query(project.root, *words):
        return sha
    advice = "Run `git fetch --tags`, with `--unshallow` in a shallow clone."
    raise UsageError(f"the clone has no commit {name}", advice)


def _switch(source: Path, top: Path, commit: str) -> None:
    shared = Path(git.output(source, "rev-parse", "--path-format=absolute", "--git-common-dir"))
    if not (top / ".git").is_dir():
        top.mkdir(parents=True, exist_ok=True)
        _git(
            top,
            "init",
            f"--object-format={git.output(source, 'rev-parse', '--show-object-format')}",
        )
    (top / ".git/objects/info/alternates").write_bytes(os.fsencode(shared / "objects"))
    if (shared / "shallow").exists():
        shutil.copyfile(shared / "shallow", top / ".git/shallow")
    if not git.has_commit(top):
        _git(top, "fetch", str(source), "+refs/tags/*:refs/tags/*")
        _git(top, "config", "lfs.storage", str(shared / "lfs"))
        if url := git.query(source, "remote", "get-url", "origin"):
            _git(top, "config", "remote.origin.url", url)
    _git(top, "checkout", "--force", "--detach", commit)
    _git(top, "clean", "-ffdx", "--exclude=wheelyard-artifacts")
    for entry in (
        git.fields(top, "ls-files", "-z", "--stage") if (top / ".gitmodules").exists() else ()
    ):
        description, _, name = entry.partition("\t")
        mode, sha, _ = description.split()
        if mode != "160000":
            continue
        if (source / name / ".git").exists() and git.query(source / name, "cat-file", "-t", sha):
            _switch(source / name, top / name, sha)
        else:
            _git(top, "submodule", "update", "--init", "--recursive", "--force", "--", name)


def _git(folder: Path, *words: str) -> None:
    command = ["git", "-c", f"core.hooksPath={os.devnull}", *words]
    process.output_of(command, UsageError, "git cannot make the checkout", cwd=folder)
