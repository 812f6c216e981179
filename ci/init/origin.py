"""Find where this wheelyard was installed from. It is on no index, so projects must name that."""

import re
from importlib import metadata
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
from urllib.request import url2pathname

from wheelyard.core import git, installed
from wheelyard.core.config import BACKEND_PACKAGE

_GITHUB_URL = re.compile(
    r"(?:[\w+]+://)?(?:[^/@]+@)?(?i:github\.com)(?::\d+/|[:/])([\w.-]+/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)


def on_github() -> str | None:
    """`OWNER/REPO@COMMIT`, if wheelyard was installed from GitHub or from a clone of it."""
    match installed.direct_url():
        case {"url": str() as url, "vcs_info": {"commit_id": str() as commit}}:
            return _github_source(url, commit)
        case {"url": str() as url, "dir_info": _}:
            return _github_source(url, None)
    return None


def requirement(source: str | None) -> str:
    """A requirement on the backend of this wheelyard, or of `source`, which is `OWNER/REPO@REF`."""
    found = installed.direct_url()
    url = re.sub(r"^(https?://)[^/]*@", r"\1", str(found.get("url", "")))  # It may hold a token.
    if source is None and url.startswith("file:") and _is_pushed(_folder_of(url)):
        source = on_github()
    if source:
        return f"{BACKEND_PACKAGE} @ git+https://github.com/{source}#subdirectory=backend"
    match found:
        case {"vcs_info": {"vcs": str() as vcs, "commit_id": str() as commit}}:
            # pip before 24.1 refuses such a URL without a host.
            url = f"{vcs}+{url.replace('file:///', 'file://localhost/', 1)}@{commit}"
    subdirectory = found.get("subdirectory", "")
    if "vcs_info" in found or "dir_info" in found:  # A wheel or an sdist has no backend/.
        return f"{BACKEND_PACKAGE} @ {url}#subdirectory={PurePosixPath(subdirectory, 'backend')}"
    if subdirectory:
        url += f"#subdirectory={subdirectory}"
    return f"wheelyard @ {url}" if url else f"wheelyard=={metadata.version('wheelyard')}"


def _folder_of(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path))


def _is_pushed(clone: Path) -> bool:
    return clone.is_dir() and bool(git.query(clone, "branch", "--remotes", "--contains", "HEAD"))


def _github_source(url: str, commit: str | None) -> str | None:
    if url.startswith("file:"):
        clone = _folder_of(url)
        # For a copy vendored in another repository, git would report that repository's origin.
        if not clone.is_dir() or git.query(clone, "rev-parse", "--show-prefix") != "":
            return None
        url = git.query(clone, "config", "remote.origin.url") or ""
        commit = commit or git.query(clone, "rev-parse", "--verify", "HEAD")
    match = _GITHUB_URL.fullmatch(url)
    return f"{match[1]}@{commit}" if match and commit else None
