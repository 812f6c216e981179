"""Check that an sdist can be built on another machine, by the backend that it names."""

import re
import tarfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelyard.core import secrets, tables
from wheelyard.core.config import BACKEND, BACKEND_PACKAGE

_OURS = {"wheelyard", BACKEND_PACKAGE}
_EXAMPLE = f'"{BACKEND_PACKAGE} @ git+https://HOST/OWNER/wheelyard@COMMIT#subdirectory=backend"'
_REMOTE_URL = re.compile(r"(?i)(?:\w+\+)?(?:https?|ssh|git)://")


def problems(pyproject: dict[str, Any]) -> Iterator[str]:
    table = pyproject.get("build-system")
    table = table if isinstance(table, dict) else {}
    names = set()
    for line in table.get("requires", ()):
        try:
            wanted = Requirement(str(line))
        except InvalidRequirement:
            yield f'[build-system] requires "{line}", which is not valid. Correct it'
            continue
        name = canonicalize_name(wanted.name)
        names.add(name if wanted.marker is None else "")
        if wanted.url and not _REMOTE_URL.match(wanted.url):
            yield f'[build-system] requires "{line}", which other machines lack. Give a public URL'
        elif name in _OURS and not wanted.url:
            yield (
                f'[build-system] requires "{line}", and PyPI\'s package of that name is not this '
                f"one. Write {_EXAMPLE}"
            )
    is_ours = table.get("build-backend") == BACKEND and "backend-path" not in table
    if is_ours and not _OURS & names:
        yield f"[build-system] does not require its backend. Add {_EXAMPLE}"


def problems_of_sdist(path: Path) -> Iterator[str]:
    """Each pyproject.toml is also searched for credentials, since it ships as it was written."""
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            inner = member.name.removeprefix("./").partition("/")[2]
            if not (member.isfile() and inner.rpartition("/")[2] == "pyproject.toml"):
                continue
            file = archive.extractfile(member)
            assert file
            text = file.read(tables.MAX_TEXT_BYTES).decode("utf-8-sig", errors="replace")
            for url in secrets.urls_with_credentials(text):
                yield f"{inner} has credentials in {url}. Remove them"
            try:
                yield from problems(tomllib.loads(text)) if inner == "pyproject.toml" else ()
            except tomllib.TOMLDecodeError as error:
                yield f"pyproject.toml is not valid: {error}"
