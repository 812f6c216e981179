"""Say how a rebuilt file differs from the published one, and which of its inputs do."""

import hashlib
import json
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from wheelyard.core import installed
from wheelyard.release.dist.record import Record
from wheelyard.release.publish.catalog.manifest import ListedFile
from wheelyard.release.wheel import sbom

_SHOWN = 20


def members(published: Path, rebuilt: Path) -> list[str]:
    old, new = _hashes(published), _hashes(rebuilt)
    names = (name for name in sorted(old | new) if not name.endswith(".dist-info/RECORD"))
    lines = [
        name + ("" if name in old else " (new)") + ("" if name in new else " (missing)")
        for name in names
        if old.get(name) != new.get(name)
    ]
    more = [f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return lines[:_SHOWN] + more or ["none; the archive's order, modes or compression"]


def inputs(listed: ListedFile, record: Record, published: Path, rebuilt: Path) -> Iterator[str]:
    yield from (f"it was dirty: {line}" for line in listed.dirty)
    yield from (f"the rebuild is dirty: {line}" for line in record.dirty)
    pairs = {
        "wheelyard": (listed.wheelyard or "not recorded", installed.version()),
        "toolchain digest": (listed.toolchain, record.toolchain),
        "built against": (", ".join(listed.built_against), ", ".join(record.built_against)),
    }
    if rebuilt.suffix == ".whl":
        old, new = _components(published), _components(rebuilt)
        pairs |= {name: (old.get(name), new.get(name)) for name in sorted(old | new) if old}
    yield from (f"{name}: {a} -> {b}" for name, (a, b) in pairs.items() if a != b)


def _hashes(path: Path) -> dict[str, str]:
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            return {one.filename: f"{one.CRC} {one.file_size}" for one in wheel.infolist()}
    with tarfile.open(path) as sdist:
        streams = ((one.name, sdist.extractfile(one)) for one in sdist if one.isfile())
        return {name: hashlib.sha256(one.read()).hexdigest() for name, one in streams if one}


def _components(wheel: Path) -> dict[str, str]:
    """The versions in its SBOM."""
    with zipfile.ZipFile(wheel) as archive:
        paths = (name for name in archive.namelist() if name.endswith(f".dist-info/{sbom.PATH}"))
        listed = [one for path in paths for one in json.loads(archive.read(path))["components"]]
    return {one["name"]: one.get("version", "") for one in listed}
