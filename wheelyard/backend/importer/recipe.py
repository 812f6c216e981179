"""What the build backend tells the importer."""

import re
from typing import Literal, TypedDict


class Script(TypedDict):
    """`before-build`."""

    command: list[str]
    folder: str
    env: dict[str, str]


class Output(TypedDict):
    """What to do with a target's files: take one, take all as a folder, or unpack one."""

    kind: Literal["file", "folder", "wheel"]
    place: str
    """The path in the wheel."""
    path: str
    """Where Bazel put the one file during the install."""


class Recipe(TypedDict):
    """How to build the project, and where its files go."""

    name: str
    workspace: str
    cache: str
    command: list[str]
    """`bazel build` with its flags. Empty if Bazel builds nothing."""
    env: dict[str, str]
    garbles_names: bool
    rebuild: bool
    sources: dict[str, str]
    """Source files and folders, by their paths in the wheel."""
    outputs: list[tuple[int, Output]]
    """With the number of each one's target in the manifest."""
    library_links: dict[str, str]
    bazelrcs: list[str]
    before_build: Script | None
    version: str
    config_files: dict[str, list[int | None]]
    """The files that only a new install reads, with their checksums, and 1 for `version.file`."""


def place_of(member: str) -> str:
    """Map a path in the wheel to one in a snapshot, where `.data` has the scripts and data."""
    scheme = r"^[^/]+\.data/((pure|plat)lib(/|$))?"
    return re.sub(scheme, lambda found: "" if found[1] else ".data/", member) or "."
