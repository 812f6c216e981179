"""List the debug files that repair wrote for a wheel, and say which binaries have none."""

import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from elftools.elf.elffile import ELFFile

from wheelyard.core import console, files
from wheelyard.core.config import KEY
from wheelyard.core.errors import CheckError, ConfigError
from wheelyard.core.project import Project
from wheelyard.release.dist import symbols_folder as folder
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import DebugFile
from wheelyard.release.elf import reader
from wheelyard.release.job import Job
from wheelyard.toolchains.cxx import runtime as cxx_runtime

_ARCHIVE_MAGIC, _DWARF = b"!<ar", ".debug_info"
_NO_BUILD_ID = "have no build id, so their symbols are not published. Link with -Wl,--build-id"
_NO_LINES = "have no debug information, so a crash shows no lines. Compile with -g"
_NO_SYMBOLS = "have no symbols to publish. Leave stripping and patchelf to wheelyard"
_NOT_STRIPPED = (
    "keep their debug information in the wheel, as repair strips only linked binaries that no "
    "other tool has edited"
)


class _Sections(NamedTuple):
    build_id: str
    has_dwarf: bool


def require_stripping(project: Project) -> None:
    config = project.config
    if config.publish.symbols is not False and not config.strip:
        raise ConfigError(
            f"{KEY}.publish.symbols",
            "needs stripped binaries, and with strip = false the symbols stay in the wheels",
            "Remove one of the two keys.",
        )


def run(job: Job, wheel: DistFile) -> DistFile:
    """Copy the debug files beside the packed wheel, if the project publishes symbols."""
    if not (setting := job.distribution.project.config.publish.symbols):
        return wheel
    found = from_folder(job.logs / "debug", wheel.path, is_private=isinstance(setting, str))
    return wheel.with_record(debug_files=found)


def from_folder(debug_folder: Path, wheel: Path, *, is_private: bool) -> tuple[DebugFile, ...]:
    """`is_private` refuses a wheel that would carry debug information itself."""
    stripped = {
        path.relative_to(debug_folder).as_posix().removesuffix(".debug"): path
        for path in sorted(debug_folder.rglob("*.debug"))
        if path.is_file()
    }
    found, binaries_that = [], defaultdict(list)
    for name, path in stripped.items():
        build_id, has_dwarf = _read(path)
        if build_id:
            found.append(DebugFile(name, build_id, files.sha256_of(path), path.stat().st_size))
            folder.add(path, found[-1].sha256, wheel.parent)
        if not (build_id and has_dwarf):
            binaries_that[_NO_LINES if build_id else _NO_BUILD_ID].append(name)
    for name, problem in _unstripped(wheel, stripped):
        binaries_that[problem].append(name)
    for problem, names in binaries_that.items():
        # A project cannot give the compiler's libraries debug information.
        if own := [name for name in names if not cxx_runtime.is_bundled(name)]:
            message = f"in {wheel.name}, these binaries {problem}: {', '.join(own)}"
            if is_private and problem == _NOT_STRIPPED:
                advice = "publish.symbols keeps symbols apart. Strip these, or leave them out."
                raise CheckError(message, advice)
            console.warn(console.sanitize(message))
    return tuple(found)


def _read(path: Path) -> _Sections:
    with path.open("rb") as file:
        elf = ELFFile(file)
        section = elf.get_section_by_name(".note.gnu.build-id")
        is_note = section is not None and section["sh_type"] == "SHT_NOTE"
        notes = list(section.iter_notes()) if is_note else []  # type: ignore[union-attr]
        ids = (note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID")
        return _Sections(next(ids, ""), elf.has_section(_DWARF))


def _unstripped(wheel: Path, stripped: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each other binary or static library in the wheel that needs a warning, and that."""
    with zipfile.ZipFile(wheel) as archive:
        for name in (name for name in archive.namelist() if name not in stripped):
            with archive.open(name) as member:
                magic = member.read(len(reader.MAGIC))
                if magic == _ARCHIVE_MAGIC and files.stream_contains(
                    member, f"{_DWARF}\0".encode()
                ):
                    yield name, _NOT_STRIPPED
                elif magic == reader.MAGIC:
                    member.seek(0)
                    if problem := _problem_of(name, member):
                        yield name, problem


def _problem_of(name: str, member: IO[bytes]) -> str | None:
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(member, copy)
        copy.flush()
        binary = reader.read(name, Path(copy.name))
        if _read(binary.source).has_dwarf:
            return _NOT_STRIPPED
    return _NO_SYMBOLS if binary.is_linked and binary.arch and binary.has_code else None
