"""Notice a change to a file that only a new install reads."""

import zlib
from pathlib import Path

from .recipe import Recipe


def checksums(path: Path, version: str = "") -> list[int | None]:
    """Of the whole file, and of the part that matters. A version's file may also hold code."""
    if not path.is_file():
        return [None, None]
    content = part = path.read_bytes()
    if path.name == "pyproject.toml":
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
        path = Path(name)
        is_edited = (zlib.crc32(path.read_bytes()) if path.is_file() else None) != whole
        if is_edited and checksums(path, recipe["version"] if is_version else "")[1] != part:
            return name
    return None
