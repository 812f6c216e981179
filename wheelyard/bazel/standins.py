"""Lets a workspace that has no outside dependency build with no Bazel registry.

Bazel's own tools depend on these modules, so it would fetch them although C++ never uses them.
"""

import re
import shutil
from pathlib import Path

from wheelyard.core import files, tables

_UNUSED_MODULES = (
    "apple_support",
    "buildozer",
    "protobuf",
    "rules_cc",
    "rules_java",
    "rules_license",
    "rules_proto",
    "rules_python",
    "zlib",
)
_PLATFORMS_MODULE = """module(name = "platforms")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
"""
_OUTSIDE_DEPENDENCY = re.compile(
    r"^[^#\n]*\b(bazel_dep|use_extension|use_repo_rule|include|load|\w+_repository)\s*\(",
    re.MULTILINE,
)


def suit(workspace: Path) -> bool:
    """A project with any outside dependency must get the real modules."""
    names = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "WORKSPACE.bzlmod")
    present = [workspace / name for name in names if (workspace / name).is_file()]
    return workspace / "MODULE.bazel" in present and not any(
        _OUTSIDE_DEPENDENCY.search(tables.read_text(path)) for path in present
    )


def flags(bazel: Path) -> list[str]:
    """`bazel` is the folder of the locked Bazel, which carries a copy of `platforms`."""

    def fill(folder: Path) -> None:
        (folder / "registry").mkdir()
        for name in _UNUSED_MODULES:
            (folder / name).mkdir()
            (folder / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n', "utf-8")
        shutil.copytree(next(bazel.glob("share/bazel/install/*/platforms")), folder / "platforms")
        (folder / "platforms/MODULE.bazel").write_text(_PLATFORMS_MODULE, "utf-8")

    key = files.digest(bazel.name, _UNUSED_MODULES, _PLATFORMS_MODULE)[:20]
    modules = files.make_once(files.cache_folder() / "standins" / key, fill)
    return [
        "--noenable_workspace",
        "--lockfile_mode=off",
        f"--registry={(modules / 'registry').as_uri()}",
        *(f"--override_module={name}={modules / name}" for name in (*_UNUSED_MODULES, "platforms")),
    ]
