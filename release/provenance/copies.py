"""Find uncommitted files in an archive that another program packed, by their content."""

import re
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.checkout import Checkout

# What build backends write into an sdist.
_SDIST_METADATA = re.compile(
    r"[^/]+/(PKG-INFO|setup\.cfg|pyproject\.toml)|.*/wheelyard-sdist\.toml|.*\.egg-info/[^/]+"
)


def uncommitted(checkout: Checkout, folder: Path, skipped: Sequence[Path]) -> list[Path]:
    """The untracked and ignored files, except in Python environments and `skipped` folders."""
    found = checkout.others(folder)
    environments = (path.parent for path in found if path.name == "pyvenv.cfg")
    starts = tuple(f"{one}/" for one in (*skipped, *environments) if not folder.is_relative_to(one))
    return [path for path in found if not str(path).startswith(starts) and path.is_file()]


def sources_of(
    members: Iterable[Path],
    candidates: Iterable[Path],
    checkout: Checkout,
    bin_folders: Sequence[Path],
    is_generated: Callable[[Path], bool],
) -> Iterator[Path]:
    """Yield each candidate that a member copies, unless the commit or its build has it too."""
    by_size, committed = defaultdict(list), checkout.blob_ids()
    for path in candidates:
        by_size[path.stat().st_size].append(path)
    for member in members:
        size = member.stat().st_size
        if not (size and by_size[size]):
            continue
        sha256 = files.sha256_of(member)
        same = [path for path in by_size[size] if files.sha256_of(path) == sha256]
        # setuptools copies each file to build/ first, so a new file there proves nothing.
        originals = [one for one in same if "build" not in one.relative_to(checkout.top).parts]
        if not same or any(map(is_generated, originals or same)):
            continue
        with member.open("rb") as file:
            is_committed = checkout.blob_id(file, size) in committed
        outputs = (path for folder in bin_folders for path in folder.rglob("*"))
        same_size = (path for path in outputs if path.is_file() and path.stat().st_size == size)
        if not (is_committed or any(files.sha256_of(path) == sha256 for path in same_size)):
            yield (originals or same)[0]


def foreign_to(sdist: Path, checkout: Checkout) -> Iterator[str]:
    """Yield each member of another tool's sdist whose bytes are nowhere in the commit."""
    committed = checkout.blob_ids()
    with tarfile.open(sdist, "r|gz") as archive:
        for member in archive:
            content = archive.extractfile(member) if member.isfile() and member.size else None
            if content is None or _SDIST_METADATA.fullmatch(member.name):
                continue
            if checkout.blob_id(content, member.size) not in committed:
                yield member.name.partition("/")[2]
