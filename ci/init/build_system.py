"""Draft [build-system]."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wheelyard.ci.init import origin
from wheelyard.ci.init.draft import Draft, toml_line
from wheelyard.core.config import BACKEND


def add(draft: Draft, root: Path, pyproject: Mapping[str, Any], source: str | None) -> None:
    """For a wheel from `files` or `target`."""
    requirement = origin.requirement(source)
    lines = [toml_line("requires", [requirement]), toml_line("build-backend", BACKEND)]
    if "build-system" in pyproject:
        existing = pyproject["build-system"]
        is_ours = isinstance(existing, dict) and existing.get("build-backend") == BACKEND
        if not is_ours:
            draft.notes.append(
                "[build-system] is left as it is. To have `pip install .` build with wheelyard, "
                f"set {' and '.join(lines)} there."
            )
        return
    draft.build_system = ["[build-system]", *lines, ""]
    if (root / "setup.py").exists():
        draft.notes.append("`pip install .` now builds with wheelyard, and ignores setup.py.")
    if " @ file:" in requirement:
        draft.notes.append(
            "[build-system] names the wheelyard on this machine. Before others build the project, "
            "change that to a URL, such as "
            "git+https://HOST/OWNER/wheelyard@COMMIT#subdirectory=backend."
        )
    elif " @ " not in requirement:
        draft.notes.append("wheelyard is not on PyPI. Builds need the index that it came from.")
