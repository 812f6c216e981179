"""Write step outputs, which later GitHub Actions jobs can read."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from wheelyard.release.pipeline import Published


def write(**values: object) -> None:
    """Write strings as they are, None as "" and the rest as JSON. Do nothing outside Actions."""
    if not (path := os.environ.get("GITHUB_OUTPUT")):
        return
    # A random delimiter keeps a line break in a value from starting another output.
    delimiter = uuid.uuid4().hex
    with Path(path).open("a", encoding="utf-8") as file:
        for name, value in values.items():
            is_text = value is None or isinstance(value, str)
            text = (value or "") if is_text else msgspec.json.encode(value).decode()
            file.write(f"{name}<<{delimiter}\n{text}\n{delimiter}\n")


def describe(published: "Published") -> None:
    """For the jobs that announce a release, and attest its files."""
    assert published.outcome
    lines = (f"{one.record.sha256}  {one.path.name}" for one in published.dist_files)
    with suppress(OSError):  # A container may have the variable, and not its folder.
        write(version=published.outcome.version, checksums="\n".join(lines))
