"""Open the storage that a `DEST` names."""

import re
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.errors import UsageError
from wheelyard.release.publish.storage.folder import FolderStorage
from wheelyard.release.publish.storage.interface import CONNECTIONS, Storage


def open_destination(
    dest: str, relative_to: Path, connections: int = CONNECTIONS, *, anonymous: bool = False
) -> Storage:
    # A mistyped URL must not become a local folder that nobody looks at.
    if not re.match(r"\s*[A-Za-z][\w+.-]+:", dest) and dest.strip():
        return FolderStorage((relative_to / files.expand_user(dest)).resolve(), connections)
    url = re.fullmatch(r"(?i:gs)://([a-z0-9][a-z0-9._-]+[a-z0-9])(/.*)?", dest.strip())
    parts = [part for part in (url[2] or "").split("/") if part] if url else []
    if url is None or {".", ".."} & set(parts):
        raise UsageError(
            f'"{dest}" is not a destination',
            "Write a folder, or gs://bucket/prefix with the bucket's name in lower case.",
        )
    from wheelyard.release.publish.storage.gcs import GcsStorage

    return GcsStorage(url[1], "/".join(parts), connections, anonymous=anonymous)
