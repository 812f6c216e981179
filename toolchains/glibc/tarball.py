"""Fetch, verify and unpack a glibc source tarball."""

import lzma
import os
import re
import shutil
import tarfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from wheelyard.core import console, files
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import Glibc
from wheelyard.core.errors import ConfigError, ToolchainError

_MAX_BYTES = 2**30
_TARBALL = "tarball"
_TIMEOUT_SECONDS = 60


class UnsafeMember(tarfile.TarError):
    """A member is a device or the like, or its name or link leads out of the folder."""


def fetch(settings: Glibc, project_root: Path, folder: Path, step: console.Step) -> None:
    if "://" in settings.source:
        _download(settings.source, folder / _TARBALL, step)
    else:
        path = project_root / files.expand_user(settings.source)
        if not path.is_file():
            advice = "Name a tarball by its URL, or by its path from pyproject.toml."
            raise ConfigError(f"{KEY}.glibc", f"the source {path} is not a file", advice)
        _check_size(settings.source, path.stat().st_size)
        shutil.copyfile(path, folder / _TARBALL)
    found = files.sha256_of(folder / _TARBALL)
    if found != settings.sha256.lower():
        raise ToolchainError(
            f"{settings.source} has the hash {found}, and the config gives {settings.sha256}",
            "Do not trust the file. Check where it came from.",
        )


def unpack(tarball_folder: Path, source: str, version: str, target: Path) -> None:
    """Unpack the tarball's top folder as `target`, and check that it is glibc `version`."""
    unpacked = target.with_name("unpacked")
    try:
        with tarfile.open(tarball_folder / _TARBALL) as archive:
            extract(archive, unpacked)
    except UnsafeMember as error:
        advice = "Do not trust the file. Check where it came from."
        raise ToolchainError(f"{source} cannot be unpacked: {error}", advice) from error
    except (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError) as error:
        advice = "Name a tar file, plain or compressed with xz, gzip or bzip2."
        raise ToolchainError(f"{source} cannot be unpacked: {error}", advice) from error
    headers = [*unpacked.glob("version.h"), *unpacked.glob("*/version.h")]
    text = headers[0].read_text("utf-8", "replace") if headers else ""
    if (stated := re.search(r'#define VERSION "(\d+\.\d+)', text)) is None:
        raise ToolchainError(f"{source} is not glibc's source: no version.h gives its version")
    if stated[1] != version:
        advice = f"Name the platform and its table manylinux_{stated[1].replace('.', '_')}."
        raise ConfigError(f"{KEY}.glibc", f"{source} is glibc {stated[1]}, not {version}", advice)
    headers[0].parent.rename(target)


def _download(url: str, path: Path, step: console.Step) -> None:
    import requests
    import urllib3

    step.show(f"downloading {url}")
    headers = {"Accept-Encoding": "identity"}
    try:
        with (
            requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response,
            path.open("wb") as file,
        ):
            response.raise_for_status()
            stated = response.raw.length_remaining or 0
            # Servers label a .tar.gz as gzip-encoded, but the hash is of the compressed bytes.
            for chunk in response.raw.stream(2**20, decode_content=False):
                file.write(chunk)
                _check_size(url, max(stated, file.tell()))
                step.advance(file.tell(), max(stated, file.tell()))
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        advice = "Check the URL and the network, or name a local copy."
        raise ToolchainError(f"cannot download {url}: {error}", advice) from error


def _check_size(source: str, size: int) -> None:
    if size > _MAX_BYTES:
        raise ToolchainError(f"{source} is larger than the limit of {_MAX_BYTES >> 30} GiB")


def extract(archive: tarfile.TarFile, folder: Path) -> None:
    """Unpack into a new folder, without leaving it. tarfile has no such filter before 3.11.4.

    Symlinks are made last, so nothing is written through one.
    """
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
