"""The flag that selects the Python, in a package of its own for each project.

Bazel discards its whole analysis when a flag changes, but ignores a flag that equals its default.
So each command passes the flag, and the default follows it. Bazel then analyses again only the
targets that depend on the Python.
"""

import json
import os
from pathlib import Path

from wheelyard.core import files

_PACKAGE = "wheelyard_python"
LABEL = f"//{_PACKAGE}:version"
_BUILD = """load("//wheelyard:settings.bzl", "text_flag")

text_flag(
    name = "version",
    build_setting_default = {},
    tags = ["manual"],
    visibility = ["//visibility:public"],
)
"""


def folder(project_root: Path) -> Path:
    """The folder to add to Bazel's --package_path."""
    name = f"python-{files.digest(os.fsencode(project_root))[:20]}"
    return files.cache_folder() / "bazel-packages" / name


def set_default(project_root: Path, python: str) -> None:
    path, text = folder(project_root) / _PACKAGE / "BUILD.bazel", _BUILD.format(json.dumps(python))
    if not (path.exists() and path.read_bytes() == text.encode()):
        path.parent.mkdir(parents=True, exist_ok=True)
        files.replace_file(path, text.encode())
