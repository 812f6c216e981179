"""Write step outputs, which later GitHub Actions jobs can read."""

import os
import uuid
from pathlib import Path

import msgspec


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
