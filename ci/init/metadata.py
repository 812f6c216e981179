"""Draft what installers read: [build-system], and a wheel's name, version and dependencies."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from packaging.version import Version

from wheelyard.ci.init import origin, project_table
from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.draft import Draft, toml_line
from wheelyard.ci.init.settings import ProjectFiles, as_list
from wheelyard.core import git
from wheelyard.core import version as versions
from wheelyard.core.config import BACKEND, KEY
from wheelyard.core.config_tables import VersionSource

_FIRST_VERSION = "0.1.0"


def add_build_system(settings: ProjectFiles, draft: Draft, source: str | None) -> None:
    """For a wheel from `files` or `target`."""
    requirement = origin.requirement(source)
    lines = [toml_line("requires", [requirement]), toml_line("build-backend", BACKEND)]
    if "build-system" in settings.pyproject:
        if settings.table("build-system").get("build-backend") != BACKEND:
            draft.notes.append(
                "[build-system] is left as it is. To have `pip install .` build with wheelyard, "
                f"set {' and '.join(lines)} there."
            )
        return
    draft.build_system = ["[build-system]", *lines, ""]
    if (settings.sources.root / "setup.py").exists():
        draft.notes.append("`pip install .` now builds with wheelyard, and ignores setup.py.")
    if " @ file:" in requirement:
        draft.notes.append(
            "[build-system] names the wheelyard on this machine. Before others build the project, "
            "change that to a URL, such as "
            "git+https://HOST/OWNER/wheelyard@COMMIT#subdirectory=backend."
        )
    elif " @ " not in requirement:
        draft.notes.append("wheelyard is not on PyPI. Builds need the index that it came from.")


def add_project(detected: Detection, draft: Draft) -> None:
    """For a wheel from `files`."""
    settings, own = detected.settings, detected.own_build
    theirs = project_table.of(own, detected.sources) if own and own.metadata else {}
    if "project" in settings.pyproject:
        _override_project(detected, draft, theirs)
        return
    names = [settings.name, *settings.bazel_arguments("module|workspace", "name")]
    names += [package.name for package in detected.layout.packages] + [detected.sources.root.name]
    name = re.sub(r"[^A-Za-z0-9._]+", "-", next(filter(None, names), "")).strip("-._")
    table = {"name": name or "my-project"} | theirs
    if own or settings.stated_versions(detected.layout.packages) or settings.uses_git_tags:
        is_dynamic = add_version(detected, draft, detected.layout.packages)
        table |= {"dynamic": ["version"]} if is_dynamic else {}
    else:
        table["version"] = _FIRST_VERSION
        draft.notes.append(f"The project has no version, so it starts at {_FIRST_VERSION}.")
    if detected.layout.has_protos and not theirs:
        table["dependencies"] = ["protobuf"]
    lines = [toml_line(key, value) for key, value in table.items()]
    if settings.has_build_backend:
        draft.add_table("project", "A [project] table would change the project's own build.", lines)
    else:
        draft.project = ["[project]", *lines, ""]


def _override_project(detected: Detection, draft: Draft, theirs: dict[str, Any]) -> None:
    """Add what the project's own backend adds to its [project] table."""
    settings = detected.settings
    project = settings.table("project")
    classifiers, dynamic = (as_list(project.get(key, ())) for key in ("classifiers", "dynamic"))
    kept = [classifier for classifier in classifiers if not classifier.startswith("License ::")]
    if kept != classifiers and isinstance(project.get("license"), str):
        draft.set("project.classifiers", kept, "A licence expression replaces its classifier.")
    followed = []
    if "version" in dynamic and add_version(detected, draft, detected.layout.packages):
        followed.append("version")
    listed = as_list(
        settings.table("tool", "setuptools", "dynamic", "dependencies").get("file", ())
    )
    if "dependencies" in dynamic and (len(listed) == 1 or not theirs):
        draft.set("dependencies.file", listed[0] if listed else "requirements.txt")
        followed.append("dependencies")
    if followed != dynamic:
        draft.set("project.dynamic", followed)
    for key in (one for one in theirs if one not in project and one not in followed):
        draft.set(f"project.{key}", theirs[key])
    if not theirs and (others := [key for key in dynamic if key not in (*followed, "version")]):
        draft.questions.append(
            f"[project] lists {', '.join(others)} as dynamic. Set the value in [{KEY}.project]."
        )


def add_tag_prefix(detected: Detection, draft: Draft) -> None:
    """Set `tag-prefix` for a project in a subfolder, if HEAD's tags contradict its version."""
    root, target = detected.sources.root, detected.wheel_target
    project = detected.settings.table("project")
    name = target.value("distribution") if target else project.get("name")
    version = target.value("version") if target else project.get("version")
    own = versions.in_tag(str(version), "", None)
    tags = (git.query(root, "tag", "--points-at") or "").split()
    tagged = {versions.in_tag(tag, "", None) for tag in tags} - {None}
    is_contradicted = own and tagged and own not in tagged
    if name and is_contradicted and git.query(root, "rev-parse", "--show-prefix"):
        draft.set("tag-prefix", f"{name}-", f"The tag {tags[0]} belongs to another project.")


def add_version(detected: Detection, draft: Draft, packages: Sequence[PurePosixPath]) -> bool:
    """Name the file or the tags that hold the version. Return False if that is a question."""
    settings, own = detected.settings, detected.metadata.get("version")
    stated = settings.stated_versions(packages)
    found = ", ".join(f"{version} in {source.file}" for source, version in stated.items())
    fitting = [source for source, version in stated.items() if not own or version == Version(own)]
    if settings.has_scm_version or not (own or stated):
        set_version(draft, VersionSource(git_tag=True))
    elif fitting and (own or len(set(stated.values())) == 1):
        set_version(draft, fitting[0])
    else:
        every = ", ".join(filter(None, [own and f"{own} from the build backend", found]))
        draft.questions.append(
            f"The version is {every}. "
            "Set version.file to the file that is right, with a version.pattern if it needs one, "
            'and list "version" in the project\'s `dynamic`.'
        )
        return False
    return True


def set_version(draft: Draft, source: VersionSource) -> None:
    if source.git_tag:
        draft.set("version.git-tag", True, 'Or version.file = "PATH".')
        draft.notes.append(
            "The version comes from git tags. On a commit without one, use `release --nightly`."
        )
        return
    draft.set("version.file", source.file)
    if source.pattern:
        draft.set("version.pattern", source.pattern)
