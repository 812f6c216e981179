"""Adopt a wheel that the project's own `target` or `command` built.

Its metadata and files are kept. Its file name, tags and RECORD are written anew.
"""

import re
import shutil
import stat
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelyard.core import console, nightlies
from wheelyard.core.config import KEY
from wheelyard.core.errors import BuildError, CheckError
from wheelyard.core.plans import Plan
from wheelyard.core.project import Distribution
from wheelyard.release.dist.files import wheel_metadata
from wheelyard.release.elf import reader
from wheelyard.release.wheel import record_file, zip_reader
from wheelyard.release.wheel.pack import DistInfo, Member, pin_sibling

_REWRITTEN_FILES = ("METADATA", "WHEEL", *record_file.RECORD_AND_SIGNATURES)


def find_wheel(outputs: Sequence[Path], distribution: Distribution) -> Path:
    """The distribution's wheel, among the files that its target or command made."""
    source, rename = distribution.config.target or "the command", distribution.project.renamed
    wheels = [path for path in outputs if path.suffix.lower() == ".whl"]
    named = {path: _identity(path)[0] for path in wheels or filter(zipfile.is_zipfile, outputs)}
    fitting = [path for path, name in named.items() if distribution.may_be(rename(name))]
    if len(fitting) == 1:
        return fitting[0]
    if not named:
        others = f", only {', '.join(path.name for path in outputs[:5])}" if outputs else ""
        advice = "Name the target whose output is the .whl file, or pack its outputs with `files`."
        raise BuildError(
            f"{source} made no wheel{others}",
            advice if distribution.config.target else "Have it write the wheel into {out}.",
        )
    found = ", ".join(f"{name} ({path.name})" for path, name in named.items())
    raise BuildError(
        f"{source} must make one wheel of {distribution.name or 'one distribution'}, and made "
        f"{found}",
        f"Give each distribution a table [{KEY}.wheels.NAME], named as in its METADATA.",
    )


def unpack(
    wheel: Path, distribution: Distribution, version: Version | None, folder: Path
) -> tuple[DistInfo, list[Member]]:
    name, own_version = _identity(wheel)
    # A nightly or a post-release may replace the project's version. A git tag may replace 0.
    final = distribution.labelled(version or own_version)
    if version and own_version not in (version, final, distribution.project.version):
        raise BuildError(
            f"{wheel.name} has the version {own_version}, and this release is {version}",
            "Pass {version} to the build in `bazel-flags`, `env` or `command`, or correct one.",
        )
    metadata = _set_version(wheel_metadata(wheel), own_version, final, distribution)
    kept: dict[str, bytes | Path] = {"METADATA": metadata}
    dist_info, members = DistInfo(distribution.project.renamed(name), final, kept), []
    with _reading(wheel), zipfile.ZipFile(wheel) as archive:
        for place, path in _extract(archive, folder):
            top, _, inner = place.partition("/")
            if top.endswith(".dist-info") and inner:
                if inner not in _REWRITTEN_FILES:
                    kept[inner] = path
            else:
                is_data = top.endswith(".data") and canonicalize_name(top).startswith(f"{name}-")
                members.append(
                    Member(f"{dist_info.stem}.data/{inner}" if is_data else place, path, "")
                )
    if not members:
        advice = "py_wheel packs only its deps' own files. Put a py_package between them."
        raise BuildError(
            f"{wheel.name} has no file to install", advice if distribution.config.target else ""
        )
    return dist_info, sorted(members)


def suggest_abi(wheel: Path, members: Sequence[Member], plan: Plan) -> None:
    """The wheel's own tag may show that one wheel could serve more builds than `abi` says."""
    hints = {"-abi3-": "abi3"}
    if not any(
        reader.is_elf(member.source) for member in members
    ):  # py_wheel calls any wheel pure.
        hints["-none-any."] = "pure"
    for claim, abi in hints.items():
        if claim in wheel.name and claim not in f"-{plan.file_tag}.":
            console.note(
                f"{wheel.name} is tagged {plan.file_tag}. "
                f'If its own tag is right, set {KEY}.abi = "{abi}"'
            )


def _identity(wheel: Path) -> tuple[str, Version]:
    fields = parse_email(wheel_metadata(wheel))[0]
    try:
        for requirement in fields.get("requires_dist", []):
            Requirement(requirement)
        name = canonicalize_name(fields.get("name", ""), validate=True)
        return name, Version(fields.get("version", ""))
    except (InvalidName, InvalidVersion, InvalidRequirement) as error:
        advice = "Correct what the project's build writes there."
        raise BuildError(f"the METADATA of {wheel.name} is not valid: {error}", advice) from error


def _set_version(metadata: bytes, old: Version, new: Version, distribution: Distribution) -> bytes:
    """Rewrite METADATA's version and name, and its pins of sibling distributions."""
    project = distribution.project
    if old == new and not project.is_nightly:
        return metadata

    def pinned(field: re.Match[bytes]) -> bytes:
        wanted = nightlies.renamed_requirement(Requirement(field[2].decode()), project.renamed)
        return (
            field[1] + str(pin_sibling(wanted, distribution.siblings, {f"=={old}": new})).encode()
        )

    head, *body = re.split(rb"(\r?\n\r?\n)", metadata, maxsplit=1)
    head = re.sub(rb"(?im)^Version:[^\r\n]*", f"Version: {new}".encode(), head)
    if project.is_nightly:
        head = re.sub(rb"(?im)^Name:[^\r\n]*", f"Name: {distribution.name}".encode(), head)
    return b"".join([re.sub(rb"(?im)^(Requires-Dist:\s*)([^\r\n]*)", pinned, head), *body])


def _extract(archive: zipfile.ZipFile, folder: Path) -> Iterator[tuple[str, Path]]:
    for info in sorted(zip_reader.list_files(archive), key=lambda info: info.filename):
        place, mode = PurePosixPath(info.filename), info.external_attr >> 16
        if place.is_absolute() or ".." in place.parts or "\\" in info.filename:
            raise ValueError(f"{info.filename} lies outside the wheel")
        if stat.S_ISLNK(mode):
            raise ValueError(f"{place} is a link, which pip would install as a text file")
        path = folder / place
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(info) as member, path.open("xb") as copy:
                shutil.copyfileobj(member, copy)
        except (FileExistsError, NotADirectoryError) as error:
            raise ValueError(f"two of its members fill {place}") from error
        path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        yield str(place), path


@contextmanager
def _reading(wheel: Path) -> Iterator[None]:
    try:
        yield
    except (*zip_reader.READ_ERRORS, CheckError) as error:
        advice = "Correct the target or the command that makes it."
        raise BuildError(f"{wheel.name} cannot be adopted: {error}", advice) from error
