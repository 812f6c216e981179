"""Digests, atomic writes, and the cache folder."""

import atexit
import functools
import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO

import msgspec
import platformdirs
from filelock import FileLock, Timeout

from wheelyard.core.errors import UsageError

CACHE_VARIABLE = "WHEELYARD_CACHE"
_PARTIAL = ".partial-"


def cache_folder() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("wheelyard")
    return expand_user(chosen).resolve()


def expand_user(typed: str) -> Path:
    """Expand a leading `~`, which a shell leaves alone after `--option=`."""
    try:
        return Path(typed).expanduser()
    except RuntimeError as error:
        raise UsageError(f"{typed} starts with the home of no known user") from error


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def ctime(path: Path) -> int | None:
    """When a file or link last changed, in nanoseconds. Unlike its mtime, no program can set it."""
    try:
        return path.lstat().st_ctime_ns
    except (FileNotFoundError, NotADirectoryError):
        return None


def now(folder: Path) -> int:
    """The time by the clock of a folder's file system, which may be another machine's."""
    with tempfile.TemporaryFile(dir=folder) as file:
        return os.fstat(file.fileno()).st_ctime_ns


def contains(path: Path, *texts: bytes) -> bool:
    with path.open("rb") as file:
        return stream_contains(file, *texts)


def stream_contains(stream: IO[bytes], *texts: bytes) -> bool:
    """Whether the rest of a stream has any of the texts. It may be too large to hold in memory."""
    overlap, window = max(map(len, texts)), b""
    while chunk := stream.read(2**20):
        window = window[-overlap:] + chunk
        if any(text in window for text in texts):
            return True
    return False


def digest(*inputs: object) -> str:
    """A cache key for these JSON-like inputs."""
    return hashlib.sha256(msgspec.json.encode(inputs, order="deterministic")).hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write so that a reader sees the old content or the new, never a part."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def append_lines(path: Path, text: str) -> None:
    """Add to a user's file, with its own line endings."""
    before = path.read_bytes() if path.exists() else b""
    lines = f"\n{text}" if before and not before.endswith(b"\n") else text
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(os.fsencode(lines.replace("\n", "\r\n" if b"\r\n" in before else "\n")))


def make_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Create a cache folder atomically with `fill`, unless it exists."""
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _lock_for(folder):
        for killed in folder.parent.glob(f".{folder.name}{_PARTIAL}*"):
            shutil.rmtree(killed)
        if not folder.is_dir():
            with _scratch_for(folder) as scratch:
                partial = Path(scratch, "content")
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
    return folder


def discard(folder: Path) -> None:
    """Undo `make_once`. The folder is renamed first, so that a kill leaves no part of it."""
    with _scratch_for(folder) as trash:
        folder.rename(Path(trash, "content"))


@functools.cache
def folder_until_exit(parent: Path) -> Path:
    """A temporary folder in `parent` for this process. Those of killed processes are removed."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_partial_folders(parent)
    owner, cleanup = parent / uuid.uuid4().hex, ExitStack()
    atexit.register(cleanup.close)
    lock = _lock_for(owner)
    cleanup.callback(Path(lock.lock_file).unlink, missing_ok=True)
    cleanup.enter_context(lock)
    return Path(cleanup.enter_context(_scratch_for(owner)))


def remove_partial_folders(parent: Path) -> None:
    """Remove what killed runs of `make_once` left, but no folder that is still being filled."""
    for partial in parent.glob(f".*{_PARTIAL}*"):
        lock = _lock_for(parent / partial.name[1:].partition(_PARTIAL)[0])
        with suppress(Timeout), lock.acquire(blocking=False):
            shutil.rmtree(partial, ignore_errors=True)


def _lock_for(folder: Path) -> FileLock:
    return FileLock(folder.with_name(f".{folder.name}.lock"))


def _scratch_for(folder: Path) -> "tempfile.TemporaryDirectory[str]":
    prefix = f".{folder.name}{_PARTIAL}"
    return tempfile.TemporaryDirectory(dir=folder.parent, prefix=prefix, ignore_cleanup_errors=True)


def make_output_folder(folder: Path) -> None:
    """Create a folder that git ignores, so that output never makes a checkout dirty."""
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")


def write_tree(
    folder: Path, texts: Mapping[str, str], links: Mapping[str, str] | None = None
) -> None:
    """Keys are paths in `folder`. A text that starts with `#!` is made executable."""
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
        if text.startswith("#!"):
            (folder / name).chmod(0o755)
    for name, target in (links or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)
