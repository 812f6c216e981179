"""Hands a step's results to later jobs."""

import os
import uuid
from pathlib import Path

import msgspec


def write(**values: object) -> None:
    """A string goes as it is, None as nothing, and the rest as JSON. Outside Actions, none goes."""
    if not (path := os.environ.get("GITHUB_OUTPUT")):
        return
    # With an end that no value can know, a line break in one cannot start another output.
    end = uuid.uuid4().hex
    with Path(path).open("a", encoding="utf-8") as file:
        for name, value in values.items():
            is_text = value is None or isinstance(value, str)
            text = (value or "") if is_text else msgspec.json.encode(value).decode()
            file.write(f"{name}<<{end}\n{text}\n{end}\n")
