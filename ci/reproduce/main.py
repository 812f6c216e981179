"""The `releases.reproduce` task."""

from collections.abc import Iterator, Sequence

import msgspec
from packaging.version import Version

from wheelyard.ci import destination
from wheelyard.ci.own_checkout import OwnCheckout, require_commit
from wheelyard.ci.reproduce import differences
from wheelyard.core import nightlies
from wheelyard.core import project as projects
from wheelyard.core.errors import CheckError, PublishError
from wheelyard.core.project import Project
from wheelyard.release import pipeline
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Status
from wheelyard.release.provenance.origin import bare
from wheelyard.release.publish.catalog import lookup, manifest
from wheelyard.release.publish.catalog.manifest import ListedFile
from wheelyard.release.publish.catalog.model import Release
from wheelyard.release.publish.storage.interface import Storage
from wheelyard.release.run import Request

_NO_CACHES = ("--disk_cache=", "--remote_cache=", "--remote_executor=", "--noremote_accept_cached")


class FileResult(msgspec.Struct, frozen=True):
    """One published file. `members` and `inputs` are those that differ."""

    name: str
    status: Status
    detail: str
    members: Sequence[str] = ()
    inputs: Sequence[str] = ()


class Reproduction(msgspec.Struct, frozen=True):
    """The files of a version."""

    version: str
    commit: str
    files: Sequence[FileResult]

    def lines(self) -> Iterator[str]:
        for one in self.files:
            yield f"{one.status:<7}  {one.name}: {one.detail}"
            yield from (f"  member  {line}" for line in one.members)
            yield from (f"  input   {line}" for line in one.inputs)
            if one.members and not one.inputs:
                yield "  No recorded input differs. Does the build use the time or a path?"

    def require_pass(self) -> None:
        statuses = {one.status for one in self.files}
        if Status.FAILED in statuses:
            raise CheckError(f"{self.version} is not reproduced from {self.commit[:12]}")
        if Status.PASSED not in statuses:
            raise CheckError(f"no file of {self.version} was built again")


def run(
    project: Project, storage: Storage, version: str, only: Sequence[str], arguments: Sequence[str]
) -> Reproduction:
    release = lookup.require_release(storage, lookup.require_catalog(storage), version)
    described = manifest.read(storage, release.version)
    if described is None or not described.commit:
        raise PublishError(f"{release.version} has no recorded commit to build again")
    commit, checkout = (
        require_commit(project, bare(described.commit)),
        OwnCheckout(project, "reproduce"),
    )
    with checkout.locked():
        checkout.remove()  # A run that was killed may have left Bazel's outputs.
        try:
            checkout.switch(commit)
            number = Version(release.version)
            then = projects.find(checkout.root).for_nightly(nightlies.is_nightly(number))
            request = Request(then, only, [*arguments, *_NO_CACHES])
            rebuilt = {one.path.name: one for one in pipeline.rebuild(request, number)}
            results = [
                _compare(storage, release, one, rebuilt[one.name])
                if one.name in rebuilt
                else _not_built(one, is_selected=not only)
                for one in described.files
            ]
        finally:
            checkout.remove()
    return Reproduction(release.version, commit, results)


def _not_built(listed: ListedFile, *, is_selected: bool) -> FileResult:
    if not (listed.toolchain or "sdist" in listed.checks):
        return FileResult(listed.name, Status.NOT_RUN, "another tool built it")
    if not is_selected:
        return FileResult(listed.name, Status.NOT_RUN, "--only leaves it out")
    return FileResult(listed.name, Status.FAILED, "the commit gives no file of this name")


def _compare(storage: Storage, release: Release, listed: ListedFile, again: DistFile) -> FileResult:
    file = release.dist_files[listed.name]
    with destination.checked_copy(storage, release, file) as published:
        if file.sha256 == again.record.sha256:
            return FileResult(file.name, Status.PASSED, f"the same sha256, {file.sha256[:12]}")
        return FileResult(
            file.name,
            Status.FAILED,
            f"sha256 {again.record.sha256[:12]}, and not {file.sha256[:12]}",
            differences.members(published, again.path),
            list(differences.inputs(listed, again.record, published, again.path)),
        )
