"""`.symbols/`, the folder beside wheels that holds the debug files that their records list.

It is hidden so that `dist/*` and a CI artifact of the wheels leave it out.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.errors import CheckError
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import DebugFile

NAME = ".symbols"


def add(source: Path, sha256: str, beside: Path) -> None:
    """Copy a debug file into the folder `beside`/.symbols."""
    target = beside / NAME / f"{sha256}.debug"
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    shutil.copyfile(source, partial)
    partial.replace(target)


def copy(wheel: DistFile, beside: Path) -> None:
    for debug in wheel.record.debug_files:
        add(wheel.path.parent / NAME / f"{debug.sha256}.debug", debug.sha256, beside)


def find(wheel: DistFile, debug: DebugFile) -> Path:
    """Look one level up too: CI downloads each job's files into a subfolder of its own."""
    own, name = wheel.path.parent / NAME, f"{debug.sha256}.debug"
    folders = (own, wheel.path.parent.parent / NAME)
    subfolders = [inner for one in folders for inner in (one, *sorted(one.glob("*/")))]
    found = [one / name for one in subfolders if (one / name).is_file()]
    for path in found:
        if files.sha256_of(path) == debug.sha256:
            return path
    state = f"{found[0]} has changed" if found else f"{own / name} is missing"
    raise CheckError(
        f"{state}. It holds the symbols of {debug.binary} in {wheel.path.name}",
        f"Nothing was published. Bring the hidden folder {NAME} along, or build the wheel again.",
    )


def remove_unlisted(beside: Path, wheels: Iterable[DistFile]) -> None:
    """Delete the debug files that none of these wheels has."""
    folder = beside / NAME
    kept = {f"{debug.sha256}.debug" for wheel in wheels for debug in wheel.record.debug_files}
    for path in list(folder.glob("[0-9a-f]" * 64 + ".*")):
        if path.name not in kept:
            path.unlink()
    with suppress(OSError):  # It is not empty.
        folder.rmdir()
