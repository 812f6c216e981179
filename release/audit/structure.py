"""Finds what is wrong with a wheel's names, its RECORD and its size."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence

from wheelyard.release.audit.faults import Fault, short_list
from wheelyard.release.record import Wheel
from wheelyard.release.wheel import install_paths
from wheelyard.release.wheel.unpack import Unpacked
from wheelyard.release.wheel.zip_reader import RECORD_AND_SIGNATURES

_ESCAPES = re.compile(r"^([/\\]|[A-Za-z]:)|(^|[/\\])\.\.([/\\]|$)")
_REPACK = "Pack it again with `wheel pack`, which writes RECORD, after the last edit"


def of_names(unpacked: Unpacked) -> Iterator[Fault]:
    for file in unpacked.files:
        if _ESCAPES.search(file.name) or not file.name:
            cure = "Name each member by a relative path without `..`"
            yield Fault(file.name, "would be written outside the wheel's folder", cure)
        elif "\\" in file.name:
            cause = "has a backslash, which only Windows takes for a folder"
            yield Fault(file.name, cause, "Write `/`", is_warning=True)
        if file.is_link:
            cause = "is a symbolic link, which pip installs as a text file"
            yield Fault(file.name, cause, "Pack the file that it points to", is_warning=True)
    yield from _collisions(unpacked.names)


def _collisions(names: Sequence[str]) -> Iterator[Fault]:
    cure = "Rename or remove one of the two"
    first_at: dict[str, str] = {}
    for name in names:
        path = _folded(install_paths.path_of(name))
        if (other := first_at.get(path)) is None:
            first_at[path] = name
        elif other == name:
            yield Fault(name, "is in the archive twice", "Remove one of the two")
        elif _folded(other) == _folded(name):
            cause = f"differs from {other} only in case, so on macOS and Windows they are one file"
            yield Fault(name, cause, cure)
        else:
            yield Fault(name, f"is installed at the same place as {other}", cure)
    seen = set()
    for path, name in first_at.items():
        while (path := posixpath.dirname(path)) not in seen:
            seen.add(path)
            if other := first_at.get(path):
                yield Fault(other, f"is a file, and {name} needs a folder of that name", cure)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def of_record(unpacked: Unpacked) -> Iterator[Fault]:
    # Such a RECORD vouches for no file, so that one more proves no later edit.
    only_names = bool(unpacked.listed) and not unpacked.has_hashes
    exempt = {f"{unpacked.dist_info}/{name}" for name in RECORD_AND_SIGNATURES}
    for file in (file for file in unpacked.files if file.name not in exempt):
        if (listed := unpacked.listed.get(file.name.replace("\\", "/"))) is None:
            yield Fault(file.name, "is not listed in RECORD", _REPACK, is_warning=only_names)
        elif listed.digest and not listed.matches(file.digest):
            yield Fault(file.name, "does not have the hash that its RECORD lists", _REPACK)
        elif listed.size not in ("", str(file.size)):
            yield Fault(file.name, "does not have the size that its RECORD lists", _REPACK)
        elif not listed.digest:
            yield Fault(file.name, "has no hash in RECORD", _REPACK, is_warning=True)
        elif not listed.is_standard:
            cause = "has a hash in RECORD that is weak, or not in URL-safe base64"
            yield Fault(file.name, cause, _REPACK, is_warning=True)
    present = {name.replace("\\", "/") for name in unpacked.names}
    for name, listed in unpacked.listed.items():
        if name not in present and not name.endswith("/"):
            cause = f"is wrong about the wheel: it lacks {name}"
            yield Fault(f"{unpacked.dist_info}/RECORD", cause, _REPACK, not listed.digest)


def of_size(wheel: Wheel, unpacked: Unpacked, max_bytes: int | None) -> Iterator[Fault]:
    if max_bytes is not None and wheel.record.size > max_bytes:
        by_size = sorted(unpacked.files, key=lambda file: -file.size)
        largest = short_list([f"{file.name} ({file.size:,} bytes)" for file in by_size[:3]])
        yield Fault(
            wheel.path.name,
            f"has {wheel.record.size:,} bytes, above the cap of {max_bytes:,}. "
            f"Unpacked, its largest files are {largest}",
            "Strip or leave out files, split the distribution, or raise max-size",
        )
