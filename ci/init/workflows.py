"""Generate the workflow files that call wheelyard's reusable workflows."""

import json
import re
import textwrap
from collections.abc import Mapping
from importlib import resources
from typing import Any

import yaml

from wheelyard.ci.init import other_wheels
from wheelyard.core.errors import UsageError

_PLACEHOLDER = "OWNER/wheelyard@COMMIT"


def callers(
    project_folder: str, source: str | None, other_jobs: Mapping[str, Any]
) -> dict[str, str]:
    """Map each caller workflow's path to its text. `source` is wheelyard's `OWNER/REPO@REF`.

    The release waits for `other_jobs`, and includes their wheels.
    """
    parts = re.fullmatch(r"([\w.-]+/[\w.-]+)@([\w./-]+)", source or _PLACEHOLDER, re.ASCII)
    if parts is None:
        raise UsageError(f"{source!r} is not OWNER/REPO@REF", f"Write it like {_PLACEHOLDER}.")
    if "${{" in project_folder or not project_folder.isprintable():
        raise UsageError(f"a workflow cannot name the folder {project_folder!r}", "Rename it.")
    values = {
        "REPOSITORY": parts[1],
        "REF": parts[2],
        "PROJECT": json.dumps(project_folder, ensure_ascii=False),  # Also a string in YAML.
        "JOBS": textwrap.indent(_dump(other_jobs), "  ") + "\n" if other_jobs else "",
        "NEEDS": f"    needs: [{', '.join(other_jobs)}]\n" if other_jobs else "",
        "INCLUDE": f"      include: {other_wheels.ARTIFACT}*\n" if other_jobs else "",
    }
    templates = (resources.files(__package__) / "templates").iterdir()
    return {
        f".github/workflows/wheelyard-{template.name}": re.sub(
            r"__([A-Z]+)__", lambda name: values[name[1]], template.read_text(encoding="utf-8")
        )
        for template in sorted(templates, key=lambda template: template.name)
    }


def _dump(jobs: Mapping[str, Any]) -> str:
    plain = json.loads(json.dumps(jobs, default=str))  # Shared parts would become YAML anchors.
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, width=1000)
