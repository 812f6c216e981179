"""The `contents` check: a wheel's size, its file names, its RECORD and its metadata."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence

from wheelyard.release.audit import installable, neighbours
from wheelyard.release.audit.problems import Problem, to_check
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.wheel import install_paths, record_file
from wheelyard.release.wheel.unpack import File, Unpacked

_ESCAPES = re.compile(r"^([/\\]|[A-Za-z]:)|(^|[/\\])\.\.([/\\]|$)")
_REPACK = "Pack it again with `wheel pack`, which writes RECORD, after the last edit"


def check(wheel: DistFile, unpacked: Unpacked, max_bytes: int | None) -> Check:
    has_hashes = any(row.digest for row in unpacked.record_rows.values())
    problems = []
    if max_bytes is not None and wheel.record.size > max_bytes:
        problems.append(_too_large(wheel, unpacked.files, max_bytes))
    problems += [*_name_problems(unpacked.files), *_collisions(unpacked.names)]
    problems += _record_problems(unpacked, has_hashes)
    problems += installable.problems(wheel, unpacked)
    problems += neighbours.problems(wheel, unpacked)
    if not has_hashes:
        return to_check("contents", problems, Status.NOT_RUN, "its RECORD has no hash to compare")
    return to_check("contents", problems, Status.PASSED, f"{len(unpacked.files)} files")


def _too_large(wheel: DistFile, files: Sequence[File], max_bytes: int) -> Problem:
    by_size = sorted(files, key=lambda file: -file.size)
    largest = ", ".join(f"{file.name} ({file.size:,} bytes)" for file in by_size[:3])
    cause = f"has {wheel.record.size:,} bytes, above the cap of {max_bytes:,}"
    advice = "Strip or leave out files, split the distribution, or raise max-size"
    return Problem(wheel.path.name, f"{cause}. Unpacked, its largest files are {largest}", advice)


def _name_problems(files: Sequence[File]) -> Iterator[Problem]:
    for file in files:
        if _ESCAPES.search(file.name) or not file.name:
            advice = "Name each member by a relative path without `..`"
            yield Problem(file.name, "would be written outside the wheel's folder", advice)
        elif "\\" in file.name:
            cause = "has a backslash, which is a path separator only on Windows"
            yield Problem(file.name, cause, "Write `/`", is_warning=True)
        if file.is_link:
            cause = "is a symbolic link, which pip installs as a text file"
            yield Problem(file.name, cause, "Pack the file that it points to")


def _collisions(names: Sequence[str]) -> Iterator[Problem]:
    advice = "Rename or remove one of the two"
    by_path: dict[str, str] = {}
    for name in names:
        path = _fold_case(install_paths.path_of(name))
        if (other := by_path.get(path)) is None:
            by_path[path] = name
        elif other == name:
            yield Problem(name, "is in the archive twice", "Remove one of the two")
        elif _fold_case(other) == _fold_case(name):
            cause = f"differs from {other} only in case, so on macOS and Windows they are one file"
            yield Problem(name, cause, advice)
        else:
            yield Problem(name, f"is installed at the same path as {other}", advice)
    seen = set()
    for path, name in by_path.items():
        while (path := posixpath.dirname(path)) not in seen:
            seen.add(path)
            if other := by_path.get(path):
                yield Problem(other, f"is a file, and {name} needs a folder of that name", advice)


def _fold_case(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _record_problems(unpacked: Unpacked, has_hashes: bool) -> Iterator[Problem]:
    # If RECORD has names but no hashes, an unlisted file is no sign of a later edit.
    only_names = bool(unpacked.record_rows) and not has_hashes
    exempt = {f"{unpacked.dist_info}/{name}" for name in record_file.RECORD_AND_SIGNATURES}
    for file in (file for file in unpacked.files if file.name not in exempt):
        if (row := unpacked.record_rows.get(record_file.normalize(file.name))) is None:
            yield Problem(file.name, "is not listed in RECORD", _REPACK, is_warning=only_names)
        elif row.digest and not row.matches(file.digest):
            yield Problem(file.name, "does not have the hash that its RECORD lists", _REPACK)
        elif row.size not in ("", str(file.size)):
            yield Problem(file.name, "does not have the size that its RECORD lists", _REPACK)
        elif not row.digest:
            yield Problem(file.name, "has no hash in RECORD", _REPACK, is_warning=True)
        elif not row.is_standard:
            cause = "has a hash in RECORD that is weak, or not in URL-safe base64"
            yield Problem(file.name, cause, _REPACK, is_warning=True)
    present = set(map(record_file.normalize, unpacked.names))
    for name, row in unpacked.record_rows.items():
        if name not in present and not name.endswith("/"):
            cause = f"does not match the wheel: it lacks {name}"
            yield Problem(f"{unpacked.dist_info}/RECORD", cause, _REPACK, is_warning=not row.digest)
