"""Draft [build-system], and decide whether the project can have an sdist."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wheelyard.ci.init import origin
from wheelyard.ci.init.draft import Draft, toml_line
from wheelyard.ci.init.settings import Settings
from wheelyard.core.config import BACKEND, Config
from wheelyard.core.errors import UsageError
from wheelyard.core.project import Project
from wheelyard.release.sdist import sources

_LOCAL_MODULES = r"local_path_override|(new_)?local_repository"


def add(draft: Draft, root: Path, pyproject: Mapping[str, Any], source: str | None) -> bool:
    """For a wheel from `files` or `target`. Return whether wheelyard is then the backend."""
    requirement = origin.requirement(source)
    lines = [toml_line("requires", [requirement]), toml_line("build-backend", BACKEND)]
    if "build-system" in pyproject:
        existing = pyproject["build-system"]
        is_ours = isinstance(existing, dict) and existing.get("build-backend") == BACKEND
        if not is_ours:
            draft.notes.append(
                "[build-system] is left as it is. To have `pip install .` build with wheelyard, "
                f"set {' and '.join(lines)} there."
            )
        return is_ours
    draft.build_system = ["[build-system]", *lines, ""]
    if (root / "setup.py").exists():
        draft.notes.append("`pip install .` now builds with wheelyard, and ignores setup.py.")
    if " @ file:" in requirement:
        draft.notes.append(
            "[build-system] names the wheelyard on this machine. Before others build the project, "
            "change that to a URL, such as git+https://HOST/OWNER/wheelyard@COMMIT."
        )
    elif " @ " not in requirement:
        draft.notes.append("wheelyard is not on PyPI. Builds need the index that it came from.")
    return True


def add_sdist(draft: Draft, settings: Settings) -> None:
    if obstacle := _obstacle_to_sdist(settings):
        draft.notes.append(f"The project gets no sdist, because {obstacle}.")
    else:
        draft.set("sdist", True, "Publishes every tracked file of the workspace.")
        draft.notes.append("Releases include an sdist. If the sources are private, remove `sdist`.")


def _obstacle_to_sdist(settings: Settings) -> str | None:
    workspace = settings.sources.workspace
    for path in settings.bazel_arguments(_LOCAL_MODULES, "path"):
        if not Path(os.path.normpath(workspace / path)).is_relative_to(workspace):
            return f"the workspace depends on {path}, which is outside it"
    project = Project(settings.sources.root, Config(pythons=(), platforms=()), None, None)
    try:
        for file in sources.list_files(project):
            sources.link_target(file, workspace)
    except UsageError as error:
        return str(error)
    return None
