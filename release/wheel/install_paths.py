"""Map wheel members and their RPATH entries to install paths, relative to the environment."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from packaging.tags import Tag

from wheelyard.core.platforms import PYTHONS

SITE_PACKAGES = "lib/python*/site-packages"

_SCHEMES = {"purelib": SITE_PACKAGES, "platlib": SITE_PACKAGES, "scripts": "bin", "data": ""}
_IN_DATA_FOLDER = re.compile(r"[^/]+\.data/([^/]+)/(.+)")
_ORIGIN = re.compile(r"\$(ORIGIN|\{ORIGIN\})(?=/|$)")
_ANY_SITE_PACKAGES = re.compile(r"^lib(64)?/python3[.\d]*t?/site-packages(?=/|$)")
_BAZEL_FOLDER = re.compile(
    r"(^|/)(_solib_[^/]*|[^/]*\.runfiles|bazel-out|wheelyard/[a-z-]+-[0-9a-f]{20})(/|$)"
)


def path_of(member: str) -> str:
    if parts := _IN_DATA_FOLDER.fullmatch(member):
        path = posixpath.join(_SCHEMES.get(parts[1], f"include/{parts[1]}"), parts[2])
        return _ANY_SITE_PACKAGES.sub(SITE_PACKAGES, path)
    return posixpath.normpath(f"{SITE_PACKAGES}/{member}")


def folder_of(member: str) -> str:
    return posixpath.dirname(path_of(member))


def in_site_packages(members: Iterable[str]) -> list[str]:
    """Return the members' paths in site-packages, leaving out scripts, headers and data."""
    matched = ((member, _IN_DATA_FOLDER.fullmatch(member)) for member in members)
    return [
        parts[2] if parts else member
        for member, parts in matched
        if parts is None or _SCHEMES.get(parts[1]) == SITE_PACKAGES
    ]


def relative_to_origin(entry: str) -> str | None:
    """Turn "$ORIGIN/lib" into "./lib". Return None for an entry without $ORIGIN."""
    origin = _ORIGIN.match(entry)
    return origin and "." + entry[origin.end() :]


def resolve_rpath(entry: str, member: str) -> str | None:
    """Return the install path that one of the member's RPATH entries points to."""
    if (relative := relative_to_origin(entry)) is None or "*" in entry:
        return None
    path = posixpath.normpath(posixpath.join(folder_of(member), relative))
    return _ANY_SITE_PACKAGES.sub(SITE_PACKAGES, path)


def rpaths_to(folder: str, member: str, pythons: Sequence[str] = PYTHONS) -> list[str]:
    """A path into site-packages from outside names a Python, so each gets its own entry."""
    relative = posixpath.relpath(f"/{folder}", f"/{folder_of(member)}")
    entry = "$ORIGIN" if relative == "." else f"$ORIGIN/{relative}"
    return list(dict.fromkeys(entry.replace("python*", f"python{one}") for one in pythons))


def pythons_of(tags: Iterable[Tag]) -> Sequence[str]:
    """The Pythons that a wheel's ABI tags name, or else all that wheelyard knows."""
    named = (re.fullmatch(r"cp3(\d+t?)m?", tag.abi) for tag in tags)
    return sorted({f"3.{found[1]}" for found in named if found}) or PYTHONS


def is_bazel_rpath(entry: str) -> bool:
    return bool(_BAZEL_FOLDER.search(entry))
