"""Writes a wheel whose bytes depend on nothing but its contents."""

import base64
import csv
import dataclasses
import hashlib
import io
import stat
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from packaging.utils import canonicalize_name
from packaging.version import Version
from pyproject_metadata import StandardMetadata

from wheelyard.core.platforms import Build
from wheelyard.core.project import Project
from wheelyard.release.wheels.contents import Member

_CHUNK_BYTES = 2**20
_EARLIEST_ZIP_TIME = (1980, 1, 1, 0, 0, 0)


def pack(
    project: Project, version: Version, build: Build, members: Sequence[Member], folder: Path
) -> Path:
    stem = f"{canonicalize_name(project.metadata.name).replace('-', '_')}-{version}"
    abi = f"{build.python_tag.removesuffix('t')}-{build.python_tag}"
    path = folder / f"{stem}-{abi}-{'.'.join(build.platform.tags)}.whl"
    tags = [f"{abi}-{platform}" for platform in build.platform.tags]
    rows = []
    with zipfile.ZipFile(path, "w") as archive:
        for member in members:
            executable = bool(member.source.stat().st_mode & stat.S_IXUSR)
            with member.source.open("rb") as source:
                rows.append(_add(archive, member.place, source, executable))
        for name, content in _dist_info(project, version, tags).items():
            rows.append(_add(archive, f"{stem}.dist-info/{name}", io.BytesIO(content)))
        record_name, record = f"{stem}.dist-info/RECORD", io.StringIO()
        csv.writer(record, lineterminator="\n").writerows([*rows, (record_name, "", "")])
        _add(archive, record_name, io.BytesIO(record.getvalue().encode()))
    return path


def _add(
    archive: zipfile.ZipFile, name: str, source: BinaryIO, executable: bool = False
) -> tuple[str, str, int]:
    """Add a file, and return its row of RECORD."""
    info = zipfile.ZipInfo(name, _EARLIEST_ZIP_TIME)
    info.compress_type = zipfile.ZIP_DEFLATED
    info.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
    info.file_size = source.seek(0, io.SEEK_END)  # Tells zipfile whether it needs ZIP64.
    source.seek(0)
    digest = hashlib.sha256()
    with archive.open(info, "w") as target:
        while chunk := source.read(_CHUNK_BYTES):
            digest.update(chunk)
            target.write(chunk)
    encoded = base64.urlsafe_b64encode(digest.digest()).rstrip(b"=").decode()
    return name, f"sha256={encoded}", info.file_size


def _dist_info(project: Project, version: Version, tags: Sequence[str]) -> dict[str, bytes]:
    metadata = project.metadata
    texts = {
        "METADATA": str(dataclasses.replace(metadata, version=version).as_rfc822()),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: wheelyard\nRoot-Is-Purelib: false\n"
        + "".join(f"Tag: {tag}\n" for tag in tags),
        "entry_points.txt": _entry_points(metadata),
    }
    licences = {
        f"licenses/{path.as_posix()}": (project.root / path).read_bytes()
        for path in metadata.license_files or ()
    }
    return licences | {name: text.encode() for name, text in texts.items() if text}


def _entry_points(metadata: StandardMetadata) -> str:
    scripts = {"console_scripts": metadata.scripts, "gui_scripts": metadata.gui_scripts}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in sorted(points.items()))
        for group, points in sorted((metadata.entrypoints | scripts).items())
        if points
    )
