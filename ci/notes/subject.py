"""Find the commit of a version, and the release before it, in a destination and in git's tags."""

from contextlib import suppress
from pathlib import Path

from packaging.version import Version

from wheelyard.ci.destination import Source
from wheelyard.core import git
from wheelyard.core import project as projects
from wheelyard.core import version as versions
from wheelyard.core.errors import NoProjectError, UsageError
from wheelyard.core.project import Project
from wheelyard.release.provenance.origin import bare
from wheelyard.release.publish.catalog import lookup
from wheelyard.release.publish.catalog.model import Release, State


class Subject:
    """A version that is published, or only tagged."""

    def __init__(self, start: Path, typed: str, at: str | None) -> None:
        self.version = lookup.parse_version(typed)
        self.project: Project | None = None
        with suppress(NoProjectError):
            self.project = projects.find(start)
        self.source = Source.open(at, Path.cwd()) if at else None
        if self.project and not at:
            self.source = Source.open(self.project.config.publish.to, self.project.root)
        names = git.output(Path.cwd(), "for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags")
        self.tags = {one: tag for tag in names.split() if (one := self.version_in(tag))}
        self.release: Release | None = None
        if self.source and (
            at or self.source.catalog.find(self.version) or self.version not in self.tags
        ):
            self.release = lookup.require_release(self.source.storage, self.source.catalog, typed)
        if not (commit := self._commit_of(self.version)):
            advice = "Run `git fetch --tags`, or name its destination with --at."
            raise UsageError(f"no commit or tag is known for {self.version}", advice)
        self.commit = commit

    def version_in(self, tag: str) -> Version | None:
        if self.project is None:
            return versions.in_tag(tag, "", None)
        return versions.in_tag(tag, self.project.stated_name or "", self.project.config.tag_prefix)

    def previous(self) -> tuple[Version, str] | None:
        """The highest lower release that existed then. A final one skips pre-releases."""
        releases = self.source.catalog.releases if self.source else ()
        withdrawn = {Version(one.version) for one in releases if one.state == State.YANKED}
        if self.release:  # A later backport must not change these notes.
            withdrawn |= {Version(one.version) for one in releases[releases.index(self.release) :]}
        known = {*self.tags, *(Version(one.version) for one in releases if one.is_published)}
        lower = (one for one in known - withdrawn if one < self.version)
        for version in sorted(lower, reverse=True):
            is_skipped = version.is_prerelease and not self.version.is_prerelease
            if not is_skipped and (commit := self._commit_of(version)) and self._is_earlier(commit):
                return version, commit
        return None

    def _commit_of(self, version: Version) -> str:
        release = self.source.catalog.find(version) if self.source else None
        if self.source and release and (recorded := lookup.commit_of(self.source.storage, release)):
            return bare(recorded)
        if version not in self.tags:
            return ""
        return git.output(Path.cwd(), "rev-parse", f"refs/tags/{self.tags[version]}^{{commit}}")

    def _is_earlier(self, commit: str) -> bool:
        if git.is_ancestor(Path.cwd(), commit, self.commit):
            return True
        words = (
            "log",
            "--no-walk=unsorted",
            "--no-show-signature",
            "--format=%ct",
            commit,
            self.commit,
        )
        times = (git.query(Path.cwd(), *words, "--") or "").split()
        return len(times) == 2 and int(times[0]) <= int(times[1])
