"""Make a sysroot relocatable, and independent of the host's files."""

import os
import re
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.errors import ToolchainError


def keep_links_inside(root: Path) -> None:
    """Make absolute symlinks relative to `root`, and remove dangling ones, which Bazel refuses."""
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
    """In a symlinked sandbox, ld would resolve libc.so's "/lib64/libc.so.6" on the host."""
    for library in sysroot.glob("*/lib*/lib*"):
        if library.is_file() and not library.is_symlink():
            content = library.read_bytes()
            if content.startswith(b"/* GNU ld script"):
                files.replace_file(library, re.sub(rb"(?<=[ (])/[\w/]+/", b"", content))
