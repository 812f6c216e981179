"""Drafts the name, the version and the dependencies of a wheel that wheelyard packs."""

import re
from collections.abc import Sequence

from wheelyard.ci.init.draft import Draft, line
from wheelyard.ci.init.findings import Findings
from wheelyard.ci.init.stated import valid_requirements, words_of
from wheelyard.core import git
from wheelyard.core.config import KEY, VersionSource
from wheelyard.release import version as versions

_FIRST_VERSION = "0.1.0"


def add(found: Findings, draft: Draft) -> None:
    stated = found.stated
    source = stated.version(found.layout.packages)
    if "project" in stated.pyproject:
        classifiers = words_of(stated.table("project").get("classifiers", ()))
        kept = [one for one in classifiers if not one.startswith("License ::")]
        if kept != classifiers and isinstance(stated.table("project").get("license"), str):
            draft.set("project.classifiers", kept, "A licence expression replaces its classifier.")
        _add_dynamic(found, draft, words_of(stated.table("project").get("dynamic", ())), source)
        return
    names = [stated.distribution, *stated.of_bazel("module|workspace", "name")]
    names += [one.name for one in found.layout.packages] + [stated.sources.root.name]
    name = (
        re.sub(r"[^A-Za-z0-9._]+", "-", next(filter(None, names), "")).strip("-._") or "my-project"
    )
    lines = [line("name", name)]
    if "name" in stated.setup and not stated.distribution:
        lines = [f"# {lines[0]}"]
        draft.notes.append("setup.py computes the name. Write it into pyproject.toml.")
    if source:
        lines.append(line("dynamic", ["version"]))
        add_version(draft, source)
    elif "version" in stated.setup:
        lines.append('# version = "1.0"')
        draft.notes.append(
            "setup.py computes the version. Write it into pyproject.toml, or set "
            f"{KEY}.version.file."
        )
    else:
        lines.append(line("version", _FIRST_VERSION))
        draft.notes.append(f"The project states no version, so it is {_FIRST_VERSION}.")
    if isinstance(oldest := stated.setup.get("python_requires"), str):
        lines.append(line("requires-python", oldest))
    if needed := valid_requirements(
        [*(["protobuf"] if found.layout.has_protos else []), *found.stated.dependencies]
    ):
        lines.append(line("dependencies", needed))
    if stated.has_other_build:
        draft.tables += [
            "",
            f"[{KEY}.project]  # A [project] table would change the project's own build.",
            *lines,
        ]
    else:
        draft.project = ["[project]", *lines, ""]


def _add_dynamic(
    found: Findings, draft: Draft, dynamic: Sequence[str], source: VersionSource | None
) -> None:
    if "version" in dynamic:
        add_version(draft, source or VersionSource(git_tag=True))
    if "dependencies" in dynamic:
        named = found.stated.table("tool", "setuptools", "dynamic", "dependencies").get("file")
        draft.set("dependencies.file", words_of(named or "requirements.txt")[0])
    filled = [one for one in dynamic if one in ("version", "dependencies")]
    if others := [one for one in dynamic if one not in filled]:
        draft.set("project.dynamic", filled)
        draft.notes.append(
            f"Only the project's own build fills in {', '.join(others)}. To have that in the "
            f"wheel, set it in [{KEY}.project]."
        )


def add_tag_prefix(found: Findings, draft: Draft) -> None:
    """The tags of the repository around a project would contradict its version."""
    root, table = found.stated.sources.root, found.stated.table("project")
    name = found.target.value("distribution") if found.target else table.get("name")
    version = found.target.value("version") if found.target else table.get("version")
    own = versions.in_tag(str(version), "", None)
    tags = (git.query(root, "tag", "--points-at") or "").split()
    tagged = set(filter(None, (versions.in_tag(tag, "", None) for tag in tags)))
    if (
        name
        and own
        and tagged
        and own not in tagged
        and git.query(root, "rev-parse", "--show-prefix")
    ):
        draft.set("tag-prefix", f"{name}-", f"The tag {tags[0]} is not of this project.")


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
