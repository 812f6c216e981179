"""List the files, licences and metadata that a wheel no longer has. None of them is a break."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes
from pathlib import PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelyard.core import files
from wheelyard.release.compare.archive import Archive
from wheelyard.release.compare.changes import Change, Kind

_LICENSE = re.compile(r"(?i)[^/]+\.dist-info/(licenses/.+|(licen[cs]e|copying|notice|authors).*)")
_EXTENSION = re.compile(r"(\.(abi3t?|cp[\w-]+|pypy[\w-]+))?\.(so|pyd)$")
_NOT_METADATA = ("metadata-version", "name", "version", "dynamic", "license-file", "provides-extra")
# A backend may write the same thing into another field.
_SAME_FIELD = {
    "author-email": "author",
    "maintainer-email": "maintainer",
    "license-expression": "license",
}
_URLS = ("home-page", "download-url", "project-url")
_MAX_SHOWN = 80


@dataclass(frozen=True)
class Inventory:
    """Each dictionary is keyed by what stays the same between tools, and has the text to show."""

    files: dict[str, str]
    licenses: dict[str, str]
    metadata: dict[str, str]

    @classmethod
    def of(cls, archive: Archive, paths: Sequence[str]) -> "Inventory":
        """`paths` are the installed files that are not bundled libraries."""
        licenses = {
            files.digest(b" ".join(archive.read(name).split())): PurePosixPath(name).name
            for name in filter(_LICENSE.fullmatch, archive.names)
        }
        shipped = {_EXTENSION.sub(".so", path): path for path in paths}
        return cls(shipped, licenses, dict(_metadata(archive)))


def compare(old: Inventory, new: Inventory, reported: Sequence[Change]) -> Iterator[Change]:
    """A file is left out if its removal is among the `reported` changes."""
    gone = [one.subject for one in reported if one.kind == Kind.MODULE_REMOVED]
    gone += [one.subject for one in reported if one.kind == Kind.STUB_REMOVED]
    modules = tuple(f"{one.replace('.', '/')}{end}" for one in gone for end in (".py", ".so", "/"))
    named = {one.subject for one in reported}
    for key in sorted(old.files.keys() - new.files.keys()):
        if not key.startswith(modules) and old.files[key] not in named:
            yield Change.of(Kind.FILE_LOST, old.files[key])
    for key in old.licenses.keys() - new.licenses.keys():
        is_edited = old.licenses[key] in new.licenses.values()
        yield Change.of(Kind.LICENSE_LOST, old.licenses[key], "its text differs" * is_edited)
    for key in old.metadata.keys() - new.metadata.keys():
        yield Change.of(Kind.METADATA_LOST, old.metadata[key][:_MAX_SHOWN])


def _metadata(archive: Archive) -> Iterator[tuple[str, str]]:
    message = message_from_bytes(archive.in_dist_info("METADATA"))
    if str(message.get_payload()).strip() not in ("", "UNKNOWN"):
        yield "description", "Description"
    for name, given in message.items():
        field, value = name.lower(), " ".join(str(given).split())
        if field in _NOT_METADATA or value in ("", "UNKNOWN"):
            continue
        if field in _URLS:
            yield value.rpartition(" ")[2].rstrip("/"), f"{name}: {value}"
        elif field == "requires-dist":
            with suppress(InvalidRequirement):  # The audit reports it.
                wanted = Requirement(value)
                extras = re.findall(r'extra == "([^"]*)"', str(wanted.marker))
                key = " ".join(map(canonicalize_name, ["requires", wanted.name, *extras]))
                yield key, f"{name}: {wanted}"
        elif field in ("classifier", "platform"):
            yield f"{field} {value}", f"{name}: {value}"
        else:
            yield _SAME_FIELD.get(field, field), name
    group = ""
    for line in archive.in_dist_info("entry_points.txt").decode(errors="replace").splitlines():
        if line.startswith("["):
            group = line.strip("[] ")
        elif "=" in line and not group.endswith("_scripts"):
            entry = f"entry point {group} {line.partition('=')[0].strip()}"
            yield entry, entry
