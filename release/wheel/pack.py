"""Pack members and metadata into a reproducible wheel."""

import copy
import re
import stat
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pyproject_metadata import StandardMetadata

from wheelyard.core.plans import Plan
from wheelyard.core.project import Distribution
from wheelyard.release.wheel import zip_writer
from wheelyard.release.wheel.zip_writer import ZipEntry

GENERATOR = "Generator: wheelyard\n"


@dataclass(frozen=True, order=True)
class Member:
    """A file to pack at `path` in the wheel. Errors name the key of `files` that added it."""

    path: str
    source: Path
    files_key: str

    @property
    def is_executable(self) -> bool:
        return bool(self.source.stat().st_mode & stat.S_IXUSR)


@dataclass(frozen=True)
class DistInfo:
    """A distribution's name, version and .dist-info files, except WHEEL and RECORD."""

    name: str
    version: Version
    files: Mapping[str, bytes | Path]

    @property
    def escaped_name(self) -> str:
        return canonicalize_name(self.name).replace("-", "_")

    @property
    def stem(self) -> str:
        return f"{self.escaped_name}-{self.version}"

    @property
    def metadata(self) -> bytes:
        metadata = self.files["METADATA"]
        assert isinstance(metadata, bytes)
        return metadata

    @property
    def requirements(self) -> list[Requirement]:
        return list(map(Requirement, parse_email(self.metadata)[0].get("requires_dist", [])))

    def requiring(self, lines: Sequence[str]) -> "DistInfo":
        """Add requirements. One on a package that an extra names goes into that extra."""
        own, added = self.requirements, []
        for line in lines:
            name = Requirement(line).name
            markers = [one.marker for one in own if canonicalize_name(one.name) == name]
            added += [f"{line}; {marker}" if marker else line for marker in markers or [None]]
        fields = "".join(f"Requires-Dist: {line}\n" for line in dict.fromkeys(added)).encode()
        version = re.compile(rb"(?im)^Version:.*\n")
        metadata = version.sub(lambda line: line[0] + fields, self.metadata, count=1)
        return replace(self, files={**self.files, "METADATA": metadata})


def make_dist_info(distribution: Distribution, version: Version) -> DistInfo:
    metadata = distribution.metadata
    assert metadata, "a distribution made of `files` has a [project] table"

    def pinned(wanted: Sequence[Requirement]) -> list[Requirement]:
        versions = dict.fromkeys(("", f"=={distribution.project.version}"), version)
        return [pin_sibling(one, distribution.siblings, versions) for one in wanted]

    extras = metadata.optional_dependencies
    stamped = replace(
        metadata,
        version=version,
        dependencies=pinned(metadata.dependencies),
        optional_dependencies={extra: pinned(wanted) for extra, wanted in extras.items()},
    )
    texts = {"METADATA": str(stamped.as_rfc822()), "entry_points.txt": _entry_points(metadata)}
    licences = {
        f"licenses/{path.as_posix()}": (distribution.project.root / path).read_bytes()
        for path in metadata.license_files or ()
    }
    encoded = {name: text.encode() for name, text in texts.items() if text}
    return DistInfo(metadata.name, version, licences | encoded)


def pin_sibling(
    requirement: Requirement, siblings: Collection[str], versions: Mapping[str, Version]
) -> Requirement:
    """Pin a requirement on a sibling, if `versions` has its specifier, such as "==1.0" or ""."""
    version = versions.get(str(requirement.specifier))
    if version is None or requirement.url or canonicalize_name(requirement.name) not in siblings:
        return requirement
    pinned = copy.copy(requirement)
    pinned.specifier = SpecifierSet(f"=={version}")
    return pinned


def pack(info: DistInfo, plan: Plan, members: Sequence[Member], folder: Path) -> Path:
    path, dist_info = folder / f"{info.stem}-{plan.file_tag}.whl", f"{info.stem}.dist-info"
    is_pure = plan.platform_tags == ("any",)
    wheel = f"Wheel-Version: 1.0\n{GENERATOR}Root-Is-Purelib: {str(is_pure).lower()}\n"
    wheel += "".join(f"Tag: {tag}\n" for tag in plan.tags)
    entries = [ZipEntry(member.path, member.source, member.is_executable) for member in members]
    for name, content in {**info.files, "WHEEL": wheel.encode()}.items():
        entries.append(ZipEntry(f"{dist_info}/{name}", content))
    zip_writer.write(path, entries, dist_info)
    return path


def _entry_points(metadata: StandardMetadata) -> str:
    scripts = {"console_scripts": metadata.scripts, "gui_scripts": metadata.gui_scripts}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in sorted(points.items()))
        for group, points in sorted((metadata.entrypoints | scripts).items())
        if points
    )
