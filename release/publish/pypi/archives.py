"""What PyPI looks for inside a wheel or an sdist."""

import csv
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path

from packaging.utils import canonicalize_name, canonicalize_version

from wheelyard.core import tables
from wheelyard.core.errors import CheckError
from wheelyard.release.dist.files import identify
from wheelyard.release.publish.pypi import metadata, zip_layout
from wheelyard.release.wheel import entry_points, record_file, zip_reader

_MAX_RATIO, _RATIO_APPLIES_ABOVE = 50, 64 * 2**20
_REBUILD = "Build it again."


def problems(path: Path) -> Iterator[str]:
    try:
        if zipfile.is_zipfile(path) and tarfile.is_tarfile(path):
            yield f"it can be read as both a zip and a tar file. {_REBUILD}"
        elif path.suffix == ".whl":
            with zipfile.ZipFile(path) as wheel:
                yield from _wheel_problems(path, wheel)
        else:
            with tarfile.open(path, "r:gz") as sdist:
                yield from _sdist_problems(path, sdist)
    except CheckError as error:
        yield f"{error}. {error.advice or _REBUILD}"
    except (*zip_reader.READ_ERRORS, tarfile.TarError, OSError) as error:
        yield f"it cannot be read: {error}. {_REBUILD}"


def _wheel_problems(path: Path, wheel: zipfile.ZipFile) -> Iterator[str]:
    unpacked = sum(info.file_size for info in zip_reader.list_files(wheel))
    if unpacked > max(_RATIO_APPLIES_ABOVE, _MAX_RATIO * path.stat().st_size):
        yield (
            f"it expands to {unpacked:,} bytes, over {_MAX_RATIO} times its size, like a zip bomb. "
            "Leave out or shrink its most repetitive files."
        )
    if flaw := zip_layout.flaw(wheel):
        yield f"{flaw}. Pack it again with `wheel unpack` and `wheel pack`."
    # PyPI takes the folder's name from the file's, letter for letter.
    dist_info, names = "-".join(path.name.split("-")[:2]) + ".dist-info", set(wheel.namelist())
    for name in ("METADATA", "WHEEL", "RECORD"):
        if f"{dist_info}/{name}" not in names:
            yield f"it has no {dist_info}/{name}. Build it again; renaming is not enough."
    content = zip_reader.read_metadata(wheel)
    yield from _metadata_problems(path, content, f"{dist_info}/licenses", names)
    if (name := f"{dist_info}/entry_points.txt") in names:
        yield from _entry_point_problems(zip_reader.read_text_file(wheel, wheel.getinfo(name)))
    if (name := f"{dist_info}/RECORD") in names:
        record_file.read(wheel)  # It refuses one that is too large, or not CSV in UTF-8.
        if not all(csv.reader(wheel.read(name).decode().splitlines())):
            yield "its RECORD has a blank line. Pack it again with `wheel unpack` and `wheel pack`."


def _entry_point_problems(content: bytes) -> Iterator[str]:
    try:
        scripts = entry_points.scripts(content, allow_repeats=False)
    except CheckError as error:
        yield f"its entry_points.txt is invalid: it {error}. Correct it."
        return
    for name, _ in scripts:
        if not re.fullmatch(r"[\w.-]+", name):
            yield f'it has a script named "{name}". Use only letters, digits, "_", "." and "-".'


def _sdist_problems(path: Path, sdist: tarfile.TarFile) -> Iterator[str]:
    members = {member.name: member for member in sdist}
    for member in members.values():
        if member.issparse():
            yield f"{member.name} is a sparse file. Pack it again without `tar --sparse`."
    top = posixpath.commonpath(members) if members else ""
    pkg_info = members.get(f"{top}/PKG-INFO")
    if not (top and pkg_info and pkg_info.isfile()):
        yield f"it must hold one folder, with PKG-INFO in it and no leading ./ or /. {_REBUILD}"
    elif pkg_info.size > tables.MAX_TEXT_BYTES:
        yield f"its PKG-INFO is past the limit of {tables.MAX_TEXT_BYTES >> 20} MiB. Shorten it."
    elif file := sdist.extractfile(pkg_info):
        yield from _metadata_problems(path, file.read(), top, members)


def _metadata_problems(
    path: Path, content: bytes, licence_folder: str, names: Collection[str]
) -> Iterator[str]:
    fields = metadata.parse(content)
    name, version = fields.get("name", ""), fields.get("version", "")
    project, stated = identify(path.name)
    if canonicalize_name(name) != project or (
        canonicalize_version(version) != canonicalize_version(stated)
    ):
        yield f"its metadata says that it is {name} {version}. {_REBUILD}"
    elif path.suffix != ".whl" and (
        canonicalize_version(version, strip_trailing_zero=False) != str(stated)
    ):
        yield f"its name must have the version as its metadata does, {version}. {_REBUILD}"
    for licence in fields.get("license_files", []):
        if f"{licence_folder}/{licence}" not in names:
            yield f"its License-File is not at {licence_folder}/{licence}. Pack it, or unlist it."
    yield from metadata.problems(fields)
    yield from metadata.twine_problems(path)
