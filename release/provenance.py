"""What git says of a project: its version, and whether that may be released from this commit."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from packaging.version import Version

from wheelyard.core import git, metadata
from wheelyard.core.config import KEY
from wheelyard.core.errors import PublishError, UsageError
from wheelyard.core.project import Project
from wheelyard.release import version as versions
from wheelyard.release.publish import manifest
from wheelyard.release.publish.catalog import Release
from wheelyard.release.publish.storage import Storage

_CHANGES_SHOWN = 10


def version_of(project: Project, *, nightly: bool) -> Version | None:
    """None where only an adopted wheel will tell."""
    if not _comes_from_tags(project):
        if not nightly:
            return project.version
        if project.version is None:
            raise metadata.unknown_version("a nightly")
        return versions.nightly(project.version, _commit_time(project))
    if not nightly and (here := _tags_here(project)):
        return max(here.values())
    if nightly and git.query(project.root, "rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(
            "a nightly's version follows the highest tag, which a shallow clone may lack",
            "Run `git fetch --unshallow --tags`, or give actions/checkout `fetch-depth: 0`.",
        )
    upcoming = versions.following(_tags(project, "--merged").values())
    return versions.nightly(upcoming, _commit_time(project))


def require_agreeing_tag(project: Project, version: Version) -> None:
    here = _tags_here(project)
    if not here and _comes_from_tags(project):
        example = f"{project.config.tag_prefix or 'v'}{version.base_version}"
        raise PublishError(
            "the version comes from a git tag, and this commit has none",
            f"Run `git tag {example}` or `git fetch --tags`, or add --nightly.",
        )
    # One tag may stand for several builds, such as 1.2+cu12 and 1.2+cu13.
    if here and not {version, Version(version.public)} & set(here.values()):
        raise PublishError(
            f"the commit is tagged {', '.join(here)}, but the project's version is {version}",
            f"Correct one of them. If the tag is another project's, set {KEY}.tag-prefix.",
        )


def require_clean(project: Project, version: Version, apart_from: Sequence[Path]) -> None:
    if changes := git.changes(project.checkout, apart_from):
        shown = "\n".join(changes[:_CHANGES_SHOWN])
        raise PublishError(
            f"{version} is a final release to a bucket, but these are not committed:\n{shown}",
            "Commit, stash or git-ignore them. To try the release out, use --to FOLDER.",
        )


def require_same_commit(commit: str | None, published: Release, storage: Storage) -> None:
    """Whether an edit of that same commit gives other wheels, only the build can tell."""
    described = published if published.commit else manifest.read(storage, published.version)
    theirs, ours = (
        (one or "").removesuffix(git.DIRTY) for one in (described and described.commit, commit)
    )
    if theirs and ours and theirs != ours:
        raise PublishError(
            f"{published.version} is published in {storage.location} from the commit "
            f"{theirs[:12]}, and this is {ours[:12]}",
            f"Raise the version. To finish that release, run `git checkout {theirs[:12]}` first.",
        )


def _comes_from_tags(project: Project) -> bool:
    return bool(project.config.version and project.config.version.git_tag)


def _tags_here(project: Project) -> dict[str, Version]:
    here = _tags(project, "--points-at")
    # A commit may be both 1.0rc1 and 1.0. A workflow is about the one that started it.
    pushed = os.environ.get("GITHUB_REF", "").removeprefix("refs/tags/")
    return {pushed: here[pushed]} if pushed in here else here


def _tags(project: Project, relation: str) -> dict[str, Version]:
    listing = "for-each-ref", "--format=%(refname:lstrip=2)", f"{relation}=HEAD", "refs/tags"
    name, prefix = project.name or "", project.config.tag_prefix
    tags = (git.query(project.root, *listing) or "").split()
    return {tag: found for tag in tags if (found := versions.in_tag(tag, name, prefix))}


def _commit_time(project: Project) -> datetime:
    seconds = git.query(project.root, "log", "-1", "--no-show-signature", "--format=%ct")
    if not seconds:
        problem = f"this version comes from a commit, and {project.root} is in none"
        raise UsageError(problem, "Commit the project to git.")
    return datetime.fromtimestamp(int(seconds), UTC)
