"""Which wheelyard this is."""

import json
from importlib import metadata
from typing import Any


def version() -> str:
    """With the commit, if it was installed from git, as in 0.1.0+gfac972b1c0de."""
    commit = direct_url().get("vcs_info", {}).get("commit_id", "")
    return metadata.version("wheelyard") + (f"+g{commit[:12]}" if commit else "")


def direct_url() -> dict[str, Any]:
    """What the installer recorded, as in PEP 610. It is empty for a package from an index."""
    try:
        found = json.loads(metadata.distribution("wheelyard").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}
