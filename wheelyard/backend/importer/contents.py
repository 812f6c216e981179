"""Fill a new snapshot with what Bazel built."""

import os
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from .bazel import Manifest
from .names import LIBRARIES
from .recipe import Output, Recipe, place_of


def fill(
    site: Path, recipe: Recipe, manifest: Manifest, earlier: Mapping[str, str]
) -> dict[str, str]:
    """Return each copy's path by its original's status, for the next snapshot's `earlier`."""
    copies: dict[str, str] = {}
    built, sources = [], set(manifest.sources)

    def copy(original: Path, target: Path) -> None:
        status = original.stat()
        key = f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"  # A tool can set the mtime.
        target.parent.mkdir(parents=True, exist_ok=True)
        # A library under two names must be one file, or the process would load it twice.
        if same := copies.get(key) or earlier.get(key):
            target.hardlink_to(same)
        else:
            shutil.copy(original, target)
        copies[key] = str(target)
        built.append(target)

    for number, output in recipe["outputs"]:
        made = {name: path for target, name, path in manifest.outputs if target == number}
        for place, path in _places(output, made, recipe["name"]):
            if output["kind"] == "wheel":
                built += _unpack(path, site, manifest)
            elif str(path) in sources and not _is_binary(path.name):
                (site / place).parent.mkdir(parents=True, exist_ok=True)
                (site / place).symlink_to(path)
            else:
                copy(path, site / place)
    libraries = site / LIBRARIES
    libraries.mkdir()
    # As repair does, prefer the wheel's own copy of a library.
    for path in (one for one in list(built) if _is_binary(one.name)):
        if not (libraries / path.name).exists():
            (libraries / path.name).symlink_to(path)
    for library in manifest.libraries:
        if not (libraries / library.name).exists():
            copy(library, libraries / library.name)
    for name, folder in recipe["library_links"].items():
        (libraries / name).symlink_to(folder)
    for parent in {libraries, *(path.parent for path in built)} - {site}:
        (parent / LIBRARIES).symlink_to(libraries)
    return copies


def _places(output: Output, made: Mapping[str, Path], name: str) -> Iterator[tuple[Path, Path]]:
    place, files = Path(output["place"]), list(made.values())
    if output["kind"] == "folder":
        for inner, path in made.items():
            if path.is_dir():
                top = place if len(made) == 1 else place / inner
                below = (one for one in path.rglob("*") if one.is_file())
                yield from ((top / one.relative_to(path), one) for one in below)
            else:
                yield place / inner, path
        return
    # The same file as at the install, although a flag may have moved Bazel's output folder.
    named = sorted(inner for inner in made if output["path"].endswith(f"/{inner}"))
    if len(files) != 1 and not named:
        problem = f"Bazel no longer makes {Path(output['path']).name}. Install {name} again."
        raise ImportError(problem, name=name)
    yield place, made[max(named, key=len)] if named else files[0]


def _unpack(wheel: Path, site: Path, manifest: Manifest) -> list[Path]:
    """A member that is a source file's exact copy becomes a link to it."""
    by_name, unpacked = defaultdict(list), []
    for source in map(Path, manifest.sources):
        by_name[source.name].append(source)
    with zipfile.ZipFile(wheel) as archive:
        for info in archive.infolist():
            if info.is_dir() or info.filename.partition("/")[0].endswith(".dist-info"):
                continue
            target = Path(os.path.normpath(site / place_of(info.filename)))
            if not target.is_relative_to(site):
                raise ImportError(f"{info.filename} lies outside {wheel.name}")
            target.parent.mkdir(parents=True, exist_ok=True)
            candidates = [] if _is_binary(target.name) else by_name[target.name]
            if original := _original(archive, info, candidates):
                target.symlink_to(original)
                continue
            with archive.open(info) as member, target.open("wb") as file:
                shutil.copyfileobj(member, file)
            target.chmod(0o755)
            unpacked.append(target)
    return unpacked


def _original(
    archive: zipfile.ZipFile, info: zipfile.ZipInfo, candidates: list[Path]
) -> Path | None:
    """Empty `__init__.py` files are all alike, so the path must single one out."""
    same = [one for one in candidates if one.stat().st_size == info.file_size]
    same = [one for one in same if one.read_bytes() == archive.read(info)]
    if not info.file_size or len(same) > 1:
        same = [one for one in same if str(one).endswith(f"/{info.filename}")]
    return min(same, key=lambda one: len(one.parts), default=None)


def _is_binary(name: str) -> bool:
    return bool(re.search(r"\.(so(\.[\d.]+)?|dylib)$", name))
