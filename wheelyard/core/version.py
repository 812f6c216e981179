"""Choose the version of a build or a release. Every task calls `choose`."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from packaging.version import InvalidVersion, Version

from wheelyard.core import git, metadata, nightlies
from wheelyard.core.errors import UsageError
from wheelyard.core.project import Project


def choose(
    project: Project,
    *,
    nightly: bool = False,
    as_version: str | None = None,
    released: Iterable[Version] = (),
) -> Version | None:
    """Return the version to build, or None if only an adopted wheel states it.

    A nightly sorts above every tag, and above the `released` versions.
    """
    if as_version is not None:
        return _parse_option(as_version, nightly)
    if project.sdist:
        return Version(project.sdist.version)
    if nightly:
        return nightlies.version_of(_upcoming(project, released), _commit_time(project))
    if not project.config.version_from_tags:
        return project.version
    tagged = tags_at_head(project).values()
    return (
        max(tagged)
        if tagged
        else nightlies.version_of(following(all_tags(project).values()), _commit_time(project))
    )


def newest_of_series(version: Version, published: Iterable[Version]) -> Version:
    """The highest of `version` and its published post-releases."""
    base = version.__replace__(post=None)
    return max([version, *(one for one in published if one.__replace__(post=None) == base)])


def next_post_release(version: Version) -> Version:
    return version.__replace__(post=(version.post or 0) + 1)


def following(tagged: Iterable[Version]) -> Version:
    """The smallest step past the highest tag, so that its nightlies sort above every tag.

    A tag such as 1.1.0.dev0 announces its release.
    """
    known = list(tagged)
    announced = (one.__replace__(dev=None) for one in known if one.is_devrelease)
    highest = max((one for one in known if not one.is_devrelease), default=Version("0.0.0"))
    if highest.pre:
        step = highest.__replace__(pre=(highest.pre[0], highest.pre[1] + 1), post=None)
    else:
        *start, last = (*highest.release, 0, 0)[: max(3, len(highest.release))]
        step = highest.__replace__(release=(*start, last + 1), post=None)
    return max([step, *announced], key=lambda one: one.__replace__(dev=0))


def in_tag(tag: str, project: str, prefix: str | None) -> Version | None:
    """Parse a tag. With no prefix, it is like `1.2`, `v1.2`, `PROJECT-1.2` or `PROJECT/v1.2`."""
    usual = rf"(?i:(?:{project.replace('-', '[-_.]') or '(?!)'}[-_/])?v?)"
    if found := re.fullmatch(rf"{usual if prefix is None else re.escape(prefix)}(\d.*)", tag):
        with suppress(InvalidVersion):
            return Version(found[1])
    return None


def tags_at_head(project: Project) -> dict[str, Version]:
    tags = _tags(project, "--points-at=HEAD")
    # A commit may be both 1.0rc1 and 1.0. A workflow releases the tag that started it.
    pushed = os.environ.get("GITHUB_REF", "").removeprefix("refs/tags/")
    return {pushed: tags[pushed]} if pushed in tags else tags


def all_tags(project: Project) -> dict[str, Version]:
    """Also those of other branches, since a release is often tagged only on its own."""
    return _tags(project)


def _parse_option(typed: str, nightly: bool) -> Version:
    if nightly:
        raise UsageError("--as-version does not go with --nightly", "Leave one of them out.")
    try:
        return Version(typed)
    except InvalidVersion as error:
        raise UsageError(f"--as-version cannot be {typed!r}", "Write it like 1.4.0.") from error


def _upcoming(project: Project, released: Iterable[Version]) -> Version:
    """The release that a nightly leads up to."""
    known = [*all_tags(project).values(), *released]
    if not project.config.version_from_tags:
        if project.version is None:
            raise metadata.unknown_version("a nightly")
        first = project.version.__replace__(dev=0)  # It is below 1.0rc1, as well as 1.0.
        later = [one for one in known if not one.is_devrelease and one > first]
        return following(later) if later else project.version
    if git.query(project.root, "rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(
            "a nightly's version follows the highest tag, which a shallow clone may lack",
            "Run `git fetch --unshallow --tags`, or give actions/checkout `fetch-depth: 0`.",
        )
    return following(known)


def _tags(project: Project, *filters: str) -> dict[str, Version]:
    listing = "for-each-ref", "--format=%(refname:lstrip=2)", *filters, "refs/tags"
    name, prefix = project.stated_name or "", project.config.tag_prefix
    tags = git.output(project.root, *listing).split() if git.has_commit(project.root) else []
    return {tag: found for tag in tags if (found := in_tag(tag, name, prefix))}


def _commit_time(project: Project) -> datetime:
    if not git.has_commit(project.root):
        problem = f"this version comes from a git commit, and {project.root} has none"
        raise UsageError(problem, "Commit the project to git.")
    seconds = git.output(project.root, "log", "-1", "--no-show-signature", "--format=%ct")
    return datetime.fromtimestamp(int(seconds), UTC)
