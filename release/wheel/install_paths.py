"""Where a wheel's files lie in the environment that it is installed in, and what leads there.

Paths are relative to the environment's root.
"""

import posixpath
import re
from collections.abc import Iterable

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

SITE_PACKAGES = "lib/python*/site-packages"

_SCHEMES = {"purelib": SITE_PACKAGES, "platlib": SITE_PACKAGES, "scripts": "bin", "data": ""}
_IN_DATA_FOLDER = re.compile(r"[^/]+\.data/([^/]+)/(.+)")
_ORIGIN = re.compile(r"\$(ORIGIN|\{ORIGIN\})(?=/|$)")
_ANY_SITE_PACKAGES = re.compile(r"^lib(64)?/python3[.\d]*t?/site-packages(?=/|$)")
_OF_BAZEL = re.compile(r"(^|/)(_solib_[^/]*|[^/]*\.runfiles|bazel-out)(/|$)")


def path_of(place: str) -> str:
    if parts := _IN_DATA_FOLDER.fullmatch(place):
        path = posixpath.join(_SCHEMES.get(parts[1], f"include/{parts[1]}"), parts[2])
        return _ANY_SITE_PACKAGES.sub(SITE_PACKAGES, path)
    return posixpath.normpath(f"{SITE_PACKAGES}/{place}")


def folder_of(place: str) -> str:
    return posixpath.dirname(path_of(place))


def in_site_packages(places: Iterable[str]) -> list[str]:
    """Relative to site-packages, those that go there for any Python. Scripts and data do not."""
    matched = ((place, _IN_DATA_FOLDER.fullmatch(place)) for place in places)
    return [
        parts[2] if parts else place
        for place, parts in matched
        if parts is None or _SCHEMES.get(parts[1]) == SITE_PACKAGES
    ]


def below_origin(entry: str) -> str | None:
    """A search path relative to its binary's folder. None unless it starts with $ORIGIN."""
    origin = _ORIGIN.match(entry)
    return origin and "." + entry[origin.end() :]


def follow(entry: str, place: str) -> str | None:
    """Where a search path of the binary at `place` leads."""
    if (relative := below_origin(entry)) is None:
        return None
    path = posixpath.normpath(posixpath.join(folder_of(place), relative))
    return _ANY_SITE_PACKAGES.sub(SITE_PACKAGES, path)


def entry_toward(folder: str, place: str) -> str:
    """From outside site-packages it has `python*` in it, to be filled with a version."""
    relative = posixpath.relpath(f"/{folder}", f"/{folder_of(place)}")
    return "$ORIGIN" if relative == "." else f"$ORIGIN/{relative}"


def is_of_bazel(entry: str) -> bool:
    return bool(_OF_BAZEL.search(entry))


def requirement_at(folder: str, requirements: Iterable[Requirement]) -> Requirement | None:
    """One that, by its name, installs into the folder."""
    top = canonicalize_name(folder.removeprefix(f"{SITE_PACKAGES}/").partition("/")[0])
    if top == "nvidia":  # Many packages share it, and their libraries are known by name.
        return None
    names = ((canonicalize_name(one.name), one) for one in requirements)
    return next((one for name, one in names if f"{name}-".startswith(f"{top}-")), None)
