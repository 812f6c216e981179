"""Makes a folder self-contained, so that it works from anywhere and reaches nothing of the host."""

import os
import re
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.errors import ToolchainError


def keep_links_inside(root: Path) -> None:
    """Absolute links become relative to `root`. Dangling ones go, because Bazel refuses them."""
    root = root.resolve()
    links = [path for path in root.rglob("*") if path.is_symlink()]
    for link in links:
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
    for link in links:
        if not link.exists():
            link.unlink()
        elif not link.resolve().is_relative_to(root):
            raise ToolchainError(
                f"the link {link.relative_to(root)} leads outside, to {link.readlink()}",
                "Correct the patch that makes it.",
            )


def strip_folders_from_linker_scripts(sysroot: Path) -> None:
    """libc.so says "/lib64/libc.so.6". Through a sandbox's links, ld takes that as the host's."""
    for library in sysroot.glob("*/lib*/lib*"):
        if library.is_file() and not library.is_symlink():
            content = library.read_bytes()
            if content.startswith(b"/* GNU ld script"):
                files.replace_file(library, re.sub(rb"(?<=[ (])/[\w/]+/", b"", content))
