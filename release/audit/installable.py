"""Part of the `contents` check: what makes pip or uv refuse a wheel, or install it broken."""

import email
import re
from collections.abc import Iterator
from importlib.metadata import EntryPoint

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name, canonicalize_version

from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import parse_manylinux
from wheelyard.release.audit.problems import Problem, short_list
from wheelyard.release.dist.files import DistFile
from wheelyard.release.wheel import entry_points, install_paths
from wheelyard.release.wheel.unpack import File, Unpacked

_DATA_FOLDERS = ("data", "headers", "platlib", "purelib", "scripts")
_REBUILD = "Build it with the right name and version; renaming the file is not enough"


def problems(wheel: DistFile, unpacked: Unpacked) -> Iterator[Problem]:
    yield from _metadata_problems(wheel, unpacked)
    yield from _wheel_file_problems(wheel, unpacked)
    yield from _entry_point_problems(unpacked)
    programs = {binary.name for binary in unpacked.binaries if binary.is_program}
    for file in unpacked.files:
        top, *inner = file.name.split("/")
        if top.endswith(".data") and inner and (len(inner) < 2 or inner[0] not in _DATA_FOLDERS):
            advice = f"Move it into one of {', '.join(_DATA_FOLDERS)}"
            yield Problem(file.name, "is in a .data folder that installers do not know", advice)
        elif top.endswith(".data") and inner[:1] == ["scripts"] and inner[2:]:
            cause = "is in a folder among the scripts, which uv refuses to install"
            yield Problem(file.name, cause, "Move it up, or into the package")
        elif install_paths.folder_of(file.name) == "bin" and file.shebang:
            yield from _shebang_problems(file)
        elif file.name in programs and not file.is_executable:
            is_script = install_paths.folder_of(file.name) == "bin"
            cause = "is a program that is not executable"
            yield Problem(
                file.name,
                cause,
                "Pack it as a regular file with mode 0755",
                is_warning=not is_script,
            )


def _shebang_problems(script: File) -> Iterator[Problem]:
    """Installers replace `#!python` with the environment's Python, and leave any other line."""
    if script.shebang.startswith("python"):
        return
    cause, advice = f"starts with #!{script.shebang.strip()}", "Start a Python script with #!python"
    if "\r" in script.shebang:
        yield Problem(script.name, f"{cause} and a carriage return", "Save it with LF line ends")
    elif not re.match(r" *(/usr)?/bin/", script.shebang):
        yield Problem(script.name, f"{cause}, which users do not have", advice)
    elif "python" in script.shebang:
        cause += ", which may not be the Python that it is installed for"
        yield Problem(script.name, cause, advice, is_warning=True)


def _metadata_problems(wheel: DistFile, unpacked: Unpacked) -> Iterator[Problem]:
    path = f"{unpacked.dist_info}/METADATA"
    fields, unparsed = parse_email(unpacked.texts["METADATA"])
    name, version = fields.get("name", ""), fields.get("version", "")
    declared = canonicalize_name(name), canonicalize_version(version)
    if declared != (wheel.project, canonicalize_version(wheel.version)):
        cause = f"says in its metadata that it is {name or 'unnamed'} {version}".rstrip()
        yield Problem(wheel.path.name, cause, _REBUILD)
    elif not canonicalize_name(unpacked.dist_info).startswith(f"{wheel.project}-"):
        yield Problem(unpacked.dist_info, f"is not named after {wheel.project}", _REBUILD)
    if not fields.get("metadata_version"):
        yield Problem(path, "has no Metadata-Version", "Add one")
    try:
        unpacked.texts["METADATA"].decode()
    except UnicodeDecodeError:
        yield Problem(path, "is not UTF-8", "Convert it")
    if "requires-python" in unparsed:
        yield Problem(path, "does not have one readable Requires-Python", "Correct it")
    for line in fields.get("requires_dist", []):
        try:
            Requirement(line)
        except InvalidRequirement as error:
            why = str(error).splitlines()[0]
            yield Problem(path, f'has the invalid requirement "{line}" ({why})', "Correct it")
    try:
        SpecifierSet(fields.get("requires_python", ""))
    except InvalidSpecifier:
        cause = f'has the invalid Requires-Python "{fields["requires_python"]}"'
        yield Problem(path, cause, 'Write it like ">=3.11"')


def _wheel_file_problems(wheel: DistFile, unpacked: Unpacked) -> Iterator[Problem]:
    path = f"{unpacked.dist_info}/WHEEL"
    fields = email.message_from_string(unpacked.texts["WHEEL"].decode(errors="replace"))
    if not re.fullmatch(r"1\.\d+", version := fields.get("Wheel-Version", "").strip()):
        yield Problem(path, f"has the Wheel-Version {version or 'none'}", "Installers need 1.0")
    lines = (line.strip() for line in fields.get_all("Tag", []))
    valid = (line for line in lines if re.fullmatch(r"(?:\w[\w.]{0,300}-){2}\w[\w.]{0,300}", line))
    stated = {_spelled_out(tag) for line in valid for tag in parse_tag(line)}
    if unstated := sorted(str(tag) for tag in wheel.tags if _spelled_out(tag) not in stated):
        cause = f"is tagged {short_list(unstated)}, which its WHEEL file does not list"
        yield Problem(wheel.path.name, cause, "Change tags with `wheel tags`, not by renaming")


def _spelled_out(tag: Tag) -> object:
    """manylinux2014 and manylinux_2_17 are one platform."""
    return tag.interpreter, tag.abi, parse_manylinux(tag.platform) or tag.platform


def _entry_point_problems(unpacked: Unpacked) -> Iterator[Problem]:
    path = f"{unpacked.dist_info}/entry_points.txt"
    try:
        scripts = entry_points.scripts(unpacked.texts.get("entry_points.txt", b""))
    except CheckError as error:
        yield Problem(path, str(error), "Correct it")
        return
    for name, value in scripts:
        parts = EntryPoint.pattern.match(value)
        # The specification allows spaces around the colon, but pip does not.
        if not (parts and value.startswith(f"{parts['module']}:{parts['attr']}")):
            cause = f'names no function for the script {name}: "{value}"'
            yield Problem(path, cause, 'Write it like "package.module:main"')
