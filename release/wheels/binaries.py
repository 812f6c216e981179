"""Finds the ELF files in a wheel, and reads what the checks need from them."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import Arch

MAX_UNPACKED_BYTES = 32 * 2**30
MAX_FILES = 500_000

_ARCHS = {arch.spelled.elf: str(arch) for arch in Arch}


@dataclass(frozen=True)
class Binary:
    """An ELF file of a wheel."""

    name: str
    path: Path
    arch: str | None
    """None for other code, such as a GPU's."""
    search_paths: tuple[str, ...]
    has_gpu_code: bool
    is_extension: bool
    is_loadable: bool


@dataclass(frozen=True)
class Unpacked:
    """The names of all of a wheel's files, and copies of its binaries."""

    names: list[str]
    binaries: list[Binary]


@contextmanager
def unpack(wheel: Path) -> Iterator[Unpacked]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(wheel) as archive:
                unpacked = _copy_binaries(archive, Path(scratch))
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, CheckError) as error:
            raise CheckError(f"{wheel} cannot be read as a wheel: {error}") from error
        yield unpacked


def _copy_binaries(archive: zipfile.ZipFile, folder: Path) -> Unpacked:
    infos = [info for info in archive.infolist() if not info.is_dir()]
    if len(infos) > MAX_FILES or sum(info.file_size for info in infos) > MAX_UNPACKED_BYTES:
        raise CheckError(
            f"it is past the limit of {MAX_FILES} files or {MAX_UNPACKED_BYTES >> 30} GiB"
        )
    names = [info.filename for info in infos]
    for required in ("METADATA", "WHEEL", "RECORD"):
        if not any(name.partition("/")[2] == required and ".dist-info/" in name for name in names):
            raise CheckError(f"it has no .dist-info/{required}")
    binaries = []
    for number, info in enumerate(infos):
        path = folder / str(number)
        with archive.open(info) as member, path.open("w+b") as copy:
            shutil.copyfileobj(member, copy)  # Reading each file to its end checks its CRC.
            copy.seek(0)
            is_elf = copy.read(4) == b"\x7fELF"
        if is_elf:
            binaries.append(_read(info.filename, path))
        else:
            path.unlink()
    return Unpacked(names, binaries)


def _read(name: str, path: Path) -> Binary:
    try:
        with ELFFile.load_from_path(str(path)) as elf:
            dynamic = [part for part in elf.iter_segments() if isinstance(part, DynamicSegment)]
            lists = [
                getattr(tag, kind)
                for segment in dynamic
                for kind in ("rpath", "runpath")
                for tag in segment.iter_tags(f"DT_{kind.upper()}")
            ]
            symbol_names = elf.get_section_by_name(".dynstr")
            return Binary(
                name,
                path,
                arch=_ARCHS.get(elf["e_machine"]),
                search_paths=tuple(entry for text in lists if text for entry in text.split(":")),
                has_gpu_code=elf.has_section(".nv_fatbin"),
                is_extension=symbol_names is not None and b"PyInit_" in symbol_names.data(),
                is_loadable=elf["e_type"] == "ET_DYN",
            )
    except ELFError as error:
        raise CheckError(f"{name} is a damaged ELF file ({error})") from error
