"""Generate the workflow files that call wheelyard's reusable workflows."""

import json
import re
from importlib import metadata, resources
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from wheelyard.core import git
from wheelyard.core.errors import UsageError

_PLACEHOLDER = "OWNER/wheelyard@COMMIT"
_GITHUB_URL = re.compile(
    r"(?:[\w+]+://)?(?:[^/@]+@)?(?i:github\.com)(?::\d+/|[:/])([\w.-]+/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)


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


def installed_from() -> str | None:
    """`OWNER/REPO@COMMIT`, if wheelyard was installed from GitHub or from a clone of it."""
    try:
        origin = json.loads(metadata.distribution("wheelyard").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    match origin:
        case {"url": str() as url, "vcs_info": {"commit_id": str() as commit}}:
            return _github_source(url, commit)
        case {"url": str() as url, "dir_info": _}:
            return _github_source(url, None)
    return None


def _github_source(url: str, commit: str | None) -> str | None:
    if url.startswith("file:"):
        clone = Path(url2pathname(urlsplit(url).path))
        # For a copy vendored in another repository, git would report that repository's origin.
        if not clone.is_dir() or git.query(clone, "rev-parse", "--show-prefix") != "":
            return None
        url = git.query(clone, "config", "remote.origin.url") or ""
        commit = commit or git.query(clone, "rev-parse", "--verify", "HEAD")
    match = _GITHUB_URL.fullmatch(url)
    return f"{match[1]}@{commit}" if match and commit else None
