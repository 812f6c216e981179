"""Unpack a tar file without leaving its folder. tarfile has no such filter before Python 3.11.4."""

import os
import shutil
import tarfile
from contextlib import suppress
from pathlib import Path, PurePosixPath


class UnsafeMember(tarfile.TarError):
    """A member is a device or the like, or its name or link leads out of the folder."""


def extract(archive: tarfile.TarFile, folder: Path) -> None:
    """Unpack into a new folder. Symlinks are made last, so nothing is written through one."""
    folder.mkdir(parents=True)
    folder, links = folder.resolve(), dict[Path, tarfile.TarInfo]()
    for member in archive:
        name = PurePosixPath(member.name.lstrip("/"))
        if ".." in name.parts:
            raise UnsafeMember(f"{member.name} is outside the archive's folder")
        path = folder / name
        try:
            (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if member.issym():
                links[path] = member
            elif not member.isdir():
                _write(archive, member, path)
        except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
            raise UnsafeMember(f"{member.name} clashes with another member") from error
    _make_links(links, folder)


def _write(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    """A hard link becomes a copy, read from the archive and never from the disk."""
    content = None
    with suppress(KeyError, RecursionError):  # The link's target is not in the archive.
        content = archive.extractfile(member) if member.isfile() or member.islnk() else None
    if content is None:
        raise UnsafeMember(f"{member.name} is not a file, a folder or a link within the archive")
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(0o755 if member.mode & 0o100 else 0o644)
    os.utime(path, (member.mtime, member.mtime))  # Or make would regenerate `configure`.


def _make_links(links: dict[Path, tarfile.TarInfo], folder: Path) -> None:
    for path, member in links.items():
        if os.path.lexists(path):
            raise UnsafeMember(f"{member.name} is both a link and a file or folder")
        path.symlink_to(member.linkname)
    # Only now can each be resolved, as one may lead through another.
    for path, member in links.items():
        target = Path(os.path.realpath(path))
        if member.linkname.startswith("/") or not target.is_relative_to(folder):
            for link in links:
                link.unlink()
            raise UnsafeMember(f"{member.name} links to {member.linkname}, outside the archive")
