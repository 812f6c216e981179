"""Write a reproducible sdist."""

import functools
import io
import re
import shutil
import stat
import tarfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import tomli_w
from msgspec.structs import replace
from zlib_ng import gzip_ng

from wheelyard.core import console, files, sdist_marker
from wheelyard.core.project import Distribution
from wheelyard.release.sdist import build_system, sources
from wheelyard.release.wheel.pack import DistInfo

_MTIME = 1_600_000_000  # Any fixed time from 1980 on, which a zip file can hold.
_NESTED = "workspace"


class Link(NamedTuple):
    """A symlink within the workspace."""

    target: str


Content = Path | bytes | Link


def write(entries: Mapping[str, Content], dist_info: DistInfo, folder: Path) -> Path:
    path = folder / f"{dist_info.stem}.tar.gz"
    folder.mkdir(parents=True, exist_ok=True)
    with (
        files.replacing(path) as file,
        gzip_ng.GzipNGFile("", "wb", 6, file, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w|", format=tarfile.PAX_FORMAT) as archive,
    ):
        for name, content in sorted(entries.items()):
            _add(archive, f"{dist_info.stem}/{name}", content)
    return path


def entries_of(
    distribution: Distribution, dist_info: DistInfo, needed: Collection[Path]
) -> dict[str, Content]:
    """`needed` is what the wheel takes from outside the project's folder."""
    project = distribution.project
    workspace, pyproject = project.workspace, project.read_pyproject()
    # Installers look for pyproject.toml at the top, so a project in a subfolder gets a second one.
    top = Path() if project.root == workspace else Path(_NESTED)
    inner = top / project.root.relative_to(workspace)
    listed, entries = sources.list_files(project, needed), dict[str, Content]()
    sources.note_untracked(project, listed)
    prefix, start = f"{top}/" if top.parts else "", len(f"{workspace}/")
    for path in listed:
        target = sources.link_target(path, workspace)
        entries[prefix + str(path)[start:]] = Link(target) if target else path
    marker = sdist_marker.Marker(dist_info.name, str(dist_info.version))
    entries[(inner / sdist_marker.NAME).as_posix()] = marker.encode()
    if inner.parts:
        entries[sdist_marker.NAME] = replace(marker, project=inner.as_posix()).encode()
        table = {"build-system": pyproject.get("build-system", {})}
        entries["pyproject.toml"] = tomli_w.dumps(table).encode()
    for name, content in dist_info.files.items():
        if name.startswith("licenses/"):  # PyPI looks for each License-File.
            entries.setdefault(name.removeprefix("licenses/"), content)
    for problem in build_system.problems(pyproject):
        console.warn(f"the sdist cannot go to a bucket or an index: {problem}.")
    return entries | {"PKG-INFO": _pkg_info(distribution, dist_info)}


def unpack(sdist: Path, folder: Path) -> None:
    """Only for an sdist that `write` made, whose names and links all stay inside it."""
    make_folder = functools.cache(lambda name: (folder / name).mkdir(parents=True, exist_ok=True))
    with tarfile.open(sdist) as archive:
        for member in archive:
            path = folder / member.name
            make_folder(member.name.rpartition("/")[0])
            if member.issym():
                path.symlink_to(member.linkname)
            elif content := archive.extractfile(member):
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(member.mode)


def _pkg_info(distribution: Distribution, dist_info: DistInfo) -> bytes:
    """From Metadata-Version 2.2 on, installers trust every field that is not marked as dynamic."""
    config = distribution.config
    head, *body = re.split(rb"(\r?\n\r?\n)", dist_info.metadata, maxsplit=1)
    head = re.sub(rb"(?im)^Metadata-Version: *(1\.\d|2\.[01])\b", b"Metadata-Version: 2.2", head)
    if config.adopts or (config.cuda and config.cuda.libraries):  # These depend on the build.
        head = re.sub(rb"(?im)^(Requires-Dist|Provides-Extra):.*\n?", b"", head)
        dynamic = rb"\g<0>Dynamic: Requires-Dist\nDynamic: Provides-Extra\n"
        head = re.sub(rb"(?im)^Name:.*\n", dynamic, head, count=1)
    return b"".join([head.rstrip(b"\r\n"), *(body or [b"\n"])])


def _add(archive: tarfile.TarFile, name: str, content: Content) -> None:
    info = tarfile.TarInfo(name)
    info.mtime = _MTIME
    if isinstance(content, Link):
        info.type, info.linkname, info.mode = tarfile.SYMTYPE, content.target, 0o777
        archive.addfile(info)
        return
    if isinstance(content, Path) and content.stat().st_mode & stat.S_IXUSR:
        info.mode = 0o755
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        info.size = file.seek(0, io.SEEK_END)
        file.seek(0)
        archive.addfile(info, file)
