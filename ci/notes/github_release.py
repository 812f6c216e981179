"""The `github.release` task. Each step can be repeated, so a run finishes what another began."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.version import Version

from wheelyard.ci import destination
from wheelyard.ci.github import markdown
from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import ApiCommit, Asset, GitHubRelease, Repository
from wheelyard.ci.notes import render
from wheelyard.ci.notes.subject import Subject
from wheelyard.core import console, git
from wheelyard.core.errors import GitHubError, PublishError
from wheelyard.release.publish.catalog import lookup, manifest
from wheelyard.release.publish.catalog.model import File, State
from wheelyard.release.publish.storage import layout

_WRITE = Permission.WRITE_CONTENTS
_NOTES, _YANKED = '<!-- wheelyard {"marker":"notes","format":1} -->', " (yanked)"
_YANK_NOTICE = re.compile(r"\A> \[!CAUTION\]\r?\n> This version is yanked\..*(\r?\n)*")


@dataclass(frozen=True)
class Announced:
    """`action` is published, updated or unchanged."""

    action: str
    tag: str
    url: str
    uploaded: Sequence[str]
    dry_run: bool

    def __str__(self) -> str:
        verb = "is" if self.action == "unchanged" else "would be" if self.dry_run else "was"
        return f"The release {self.tag} {verb} {self.action}. {self.url}".rstrip()


class Announcer:
    """Brings a version's GitHub Release in line with its destination."""

    def __init__(self, client: Client, subject: Subject) -> None:
        if not (subject.release and subject.source):
            raise PublishError(f"{subject.version} is tagged, but not published", "Check --at.")
        self._client, self._subject = client, subject
        self._release, self._source = subject.release, subject.source
        if lookup.commit_of(self._source.storage, self._release).endswith(git.DIRTY):
            raise PublishError(f"{subject.version} is dirty, so no tag can stand for it")
        prefix = subject.project.config.tag_prefix if subject.project else None
        self._tag = subject.tags.get(
            subject.version, f"{'v' if prefix is None else prefix}{subject.version}"
        )
        self._listed = self._list()

    def run(self, *, with_files: bool, dry_run: bool) -> Announced:
        tagged = self._client.get(
            f"commits/tags/{self._tag}", ApiCommit, Permission.READ_CONTENTS, per_page=1
        )
        if tagged and tagged.sha != self._subject.commit:
            built = self._subject.commit[:12]
            problem = f"{self._tag} is at {tagged.sha[:12]} on GitHub, and was built from {built}"
            raise PublishError(problem, "Move the tag back, or release another version.")
        found = self._own(self._listed)
        name, body = self._texts(found[0] if found else None)
        dist_files = list(self._release.dist_files.values())
        wanted = [
            File.of(layout.CHECKSUMS, manifest.checksums(dist_files)),
            *(dist_files if with_files else ()),
        ]
        if not found and dry_run:
            return Announced("published", self._tag, "", [one.name for one in wanted], dry_run)
        own = found[0] if found else self._create_draft(name, body)
        missing = self._missing(own, wanted)
        is_same = (own.name, own.body, own.draft) == (name, body, False)
        if not dry_run:
            for file in missing:
                self._upload(own, file)
            if not is_same:
                self._publish(own, name, body)
            self._set_latest(own)
        action = "published" if own.draft else "unchanged" if is_same and not missing else "updated"
        url = "" if dry_run and own.draft else self._own(self._list())[0].html_url
        return Announced(action, self._tag, url, [one.name for one in missing], dry_run)

    def _list(self) -> list[GitHubRelease]:
        """Unlike a lookup by tag, the list has the drafts."""
        return list(self._client.items("releases", GitHubRelease, _WRITE))

    def _own(self, listed: Sequence[GitHubRelease]) -> list[GitHubRelease]:
        return sorted(
            (one for one in listed if one.tag_name == self._tag),
            key=lambda one: (one.draft, one.id),
        )

    def _texts(self, existing: GitHubRelease | None) -> tuple[str, str]:
        """What a person wrote stays, and the notes are added only once."""
        name = ((existing and existing.name) or self._release.version).removesuffix(_YANKED)
        body = _YANK_NOTICE.sub("", (existing and existing.body) or "")
        if _NOTES not in body:
            repository = self._client.get("", Repository, Permission.READ_CONTENTS)
            is_private = bool(repository and repository.private) and self._source.storage.is_bucket
            # A public page must name no private bucket, and no page a folder of this machine.
            shows_install = self._source.is_public or is_private
            notes = render.notes(
                self._subject, self._client.repo, self._client, with_install=shows_install
            )
            sums = manifest.checksums(self._release.dist_files.values()).decode()
            parts = [body, _NOTES, notes, "## SHA-256", markdown.block(sums, 30_000)]
            body = "\n\n".join(filter(None, parts))
        if self._release.state != State.YANKED:
            return name, body
        reason = markdown.text(self._release.yank_reason, 1000)
        return name + _YANKED, f"> [!CAUTION]\n> This version is yanked. {reason}\n\n{body}"

    def _create_draft(self, name: str, body: str) -> GitHubRelease:
        """An immutable release takes files only while it is a draft."""
        fields = {"tag_name": self._tag, "target_commitish": self._subject.commit, "draft": True}
        reply = self._client.create(
            "releases", _WRITE, lambda: self._own(self._list()), name=name, body=body, **fields
        )
        created = [msgspec.convert(reply, GitHubRelease)] if reply else []
        own, *others = self._own([*created, *self._list()])
        for copy in {
            one.id for one in others if one.id != own.id and one.draft and one.body == body
        }:
            self._client.update("DELETE", f"releases/{copy}", _WRITE)
        return own

    def _assets(self, own: GitHubRelease) -> list[Asset]:
        return list(self._client.items(f"releases/{own.id}/assets", Asset, _WRITE))

    def _missing(self, own: GitHubRelease, wanted: Sequence[File]) -> list[File]:
        assets = self._assets(own)
        missing = [file for file in wanted if not any(_is_copy(one, file) for one in assets)]
        for file in missing if not own.draft else ():
            if any(one.name == file.name and one.state == "uploaded" for one in assets):
                problem = f"the release {self._tag} has another {file.name}"
                raise GitHubError(problem, "Delete that file on GitHub, and run this again.")
        if missing and own.immutable and not own.draft:
            if len(wanted) > 1:
                raise GitHubError(
                    f"the release {self._tag} is immutable, and lacks {missing[-1].name}",
                    "Leave out --files.",
                )
            console.note(f"{self._tag} is immutable, so the checksums go only into its text")
            return []
        return missing

    def _upload(self, own: GitHubRelease, file: File) -> None:
        def is_there() -> bool:
            """An upload that broke off leaves a stub, which would refuse the next one."""
            named = [one for one in self._assets(own) if one.name == file.name]
            for stub in (one for one in named if not _is_copy(one, file)):
                self._client.update("DELETE", f"releases/assets/{stub.id}", _WRITE)
            return any(_is_copy(one, file) for one in named)

        if not is_there():
            with console.step(f"Upload {file.name}"), self._local_copy(file) as path:
                self._client.upload(own.upload_url.partition("{")[0], path, is_there)

    @contextmanager
    def _local_copy(self, file: File) -> Iterator[Path]:
        if file.name == layout.CHECKSUMS:
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, file.name)).write_bytes(
                    manifest.checksums(self._release.dist_files.values())
                )
                yield path
            return
        with destination.checked_copy(self._source.storage, self._release, file) as path:
            yield path

    def _publish(self, own: GitHubRelease, name: str, body: str) -> None:
        fields: dict[str, object] = {"tag_name": self._tag, "name": name, "body": body}
        fields["make_latest"] = "true" if self._latest(own) == own else "false"
        if own.draft:
            fields |= {"draft": False, "prerelease": self._subject.version.is_prerelease}
            fields["target_commitish"] = self._subject.commit
        self._client.update("PATCH", f"releases/{own.id}", _WRITE, **fields)

    def _set_latest(self, own: GitHubRelease) -> None:
        """After a yank, GitHub would choose by date."""
        if self._release.state == State.YANKED and (latest := self._latest(own)):
            self._client.update("PATCH", f"releases/{latest.id}", _WRITE, make_latest="true")

    def _latest(self, own: GitHubRelease) -> GitHubRelease | None:
        """The highest final release that is not yanked, even if it is only on GitHub."""
        catalog = self._source.catalog
        yanked = {Version(one.version) for one in catalog.releases if one.state == State.YANKED}
        shown = [*(one for one in self._listed if not (one.draft or one.prerelease)), own]
        finals = {
            version: one
            for one in shown
            if (version := self._subject.version_in(one.tag_name))
            and not (version.is_prerelease or version in yanked)
        }
        return finals[max(finals)] if finals else None


def _is_copy(asset: Asset, file: File) -> bool:
    """GitHub has no digest of an older asset."""
    is_whole = (asset.name, asset.state, asset.size) == (file.name, "uploaded", file.size)
    return is_whole and asset.digest in (None, f"sha256:{file.sha256}")
