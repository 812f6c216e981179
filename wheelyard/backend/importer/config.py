"""Notice a change to a file that only a new install reads."""

from __future__ import annotations

import os
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .recipe import Recipe

# ruff: noqa: PTH113, PTH119, PTH123  # pathlib is slow to import.


def checksums(path: str | os.PathLike[str], version: str = "") -> list[int | None]:
    """Of the whole file, and of the part that matters. A version's file may also hold code."""
    if (content := _read(path)) is None:
        return [None, None]
    part = content
    if os.path.basename(path) == "pyproject.toml":
        import tomllib

        try:
            tables = tomllib.loads(content.decode("utf-8-sig"))
            part = repr([tables.get("project"), tables.get("tool", {}).get("wheelyard")]).encode()
        except ValueError:
            part = b""
    elif version:
        part = b"\n".join(line for line in content.splitlines() if version.encode() in line) or part
    return [zlib.crc32(content), zlib.crc32(part)]


def changed(recipe: Recipe) -> str | None:
    for name, (whole, part, is_version) in recipe["config_files"].items():
        is_edited = (None if (content := _read(name)) is None else zlib.crc32(content)) != whole
        if is_edited and checksums(name, recipe["version"] if is_version else "")[1] != part:
            return name
    return None


def _read(path: str | os.PathLike[str]) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read()
