"""Generate the workflow files that call wheelyard's reusable workflows."""

import json
import re
from importlib import resources

from wheelyard.core.errors import UsageError

_PLACEHOLDER = "OWNER/wheelyard@COMMIT"


def callers(project_folder: str, source: str | None) -> dict[str, str]:
    """Map each caller workflow's path to its text. `source` is wheelyard's `OWNER/REPO@REF`."""
    parts = re.fullmatch(r"([\w.-]+/[\w.-]+)@([\w./-]+)", source or _PLACEHOLDER, re.ASCII)
    if parts is None:
        raise UsageError(f"{source!r} is not OWNER/REPO@REF", f"Write it like {_PLACEHOLDER}.")
    if "${{" in project_folder or not project_folder.isprintable():
        raise UsageError(f"a workflow cannot name the folder {project_folder!r}", "Rename it.")
    values = {
        "REPOSITORY": parts[1],
        "REF": parts[2],
        "PROJECT": json.dumps(project_folder, ensure_ascii=False),  # Also a string in YAML.
    }
    templates = (resources.files(__package__) / "templates").iterdir()
    return {
        f".github/workflows/wheelyard-{template.name}": re.sub(
            r"__([A-Z]+)__", lambda name: values[name[1]], template.read_text(encoding="utf-8")
        )
        for template in sorted(templates, key=lambda template: template.name)
    }
