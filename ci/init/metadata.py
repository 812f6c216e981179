"""Draft what installers read: [build-system], and a wheel's name, version and dependencies."""

import re

from wheelyard.ci.init import origin
from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.draft import Draft, toml_line
from wheelyard.ci.init.settings import ProjectFiles, as_list, valid_requirements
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
    settings = detected.settings
    source = settings.find_version(detected.layout.packages)
    if "project" in settings.pyproject:
        _override_project(settings, draft, source)
        return
    names = [settings.name, *settings.bazel_arguments("module|workspace", "name")]
    names += [package.name for package in detected.layout.packages] + [detected.sources.root.name]
    name = re.sub(r"[^A-Za-z0-9._]+", "-", next(filter(None, names), "")).strip("-._")
    lines = [toml_line("name", name or "my-project")]
    if "name" in settings.setup and not settings.name:
        lines = [f"# {lines[0]}"]
        draft.notes.append("setup.py computes the name. Put it in pyproject.toml.")
    if source:
        lines.append(toml_line("dynamic", ["version"]))
        add_version(draft, source)
    elif "version" in settings.setup:
        lines.append('# version = "1.0"')
        draft.notes.append(
            f"setup.py computes the version. Put it in pyproject.toml, or set {KEY}.version.file."
        )
    else:
        lines.append(toml_line("version", _FIRST_VERSION))
        draft.notes.append(f"The project has no version, so it starts at {_FIRST_VERSION}.")
    if isinstance(python_requires := settings.setup.get("python_requires"), str):
        lines.append(toml_line("requires-python", python_requires))
    protobuf = ["protobuf"] if detected.layout.has_protos else []
    if dependencies := valid_requirements([*protobuf, *settings.dependencies]):
        lines.append(toml_line("dependencies", dependencies))
    if settings.has_build_backend:
        draft.add_table("project", "A [project] table would change the project's own build.", lines)
    else:
        draft.project = ["[project]", *lines, ""]


def _override_project(settings: ProjectFiles, draft: Draft, source: VersionSource | None) -> None:
    """Override the parts of an existing [project] table that only its own backend can handle."""
    project = settings.table("project")
    classifiers, dynamic = (as_list(project.get(key, ())) for key in ("classifiers", "dynamic"))
    kept = [classifier for classifier in classifiers if not classifier.startswith("License ::")]
    if kept != classifiers and isinstance(project.get("license"), str):
        draft.set("project.classifiers", kept, "A licence expression replaces its classifier.")
    if "version" in dynamic:
        add_version(draft, source or VersionSource(git_tag=True))
    if "dependencies" in dynamic:
        file = settings.table("tool", "setuptools", "dynamic", "dependencies").get("file")
        draft.set("dependencies.file", as_list(file or "requirements.txt")[0])
    supported = [key for key in dynamic if key in ("version", "dependencies")]
    if others := [key for key in dynamic if key not in supported]:
        draft.set("project.dynamic", supported)
        draft.notes.append(
            f"Only the project's own build fills in {', '.join(others)}. To have that in the "
            f"wheel, set it in [{KEY}.project]."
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


def add_version(draft: Draft, source: VersionSource) -> None:
    if source.git_tag:
        draft.set("version.git-tag", True, 'Or version.file = "PATH".')
        draft.notes.append(
            "The version comes from git tags. On a commit without one, use `release --nightly`."
        )
        return
    draft.set("version.file", source.file)
    if source.pattern:
        draft.set("version.pattern", source.pattern)
