"""The end of every release (compare, gate, publish), and the tasks that take existing files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wheelyard.core import project as projects
from wheelyard.core.config import Publish
from wheelyard.core.errors import CheckError, PublishError, UsageError
from wheelyard.core.project import Policy
from wheelyard.release import api_check, gate, included, merge
from wheelyard.release import version as versions
from wheelyard.release.candidate import Candidate
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.dist_files import DistFile
from wheelyard.release.preflight import Preflight
from wheelyard.release.publish import lookup, symbols_destination
from wheelyard.release.publish.catalog import Release, State, projects_in
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Outcome, Publisher
from wheelyard.release.publish.storage import Storage
from wheelyard.release.run import Request
from wheelyard.release.sdist import output as sdist_output
from wheelyard.release.symbols import publish as symbols
from wheelyard.release.target import Destination, Target

if TYPE_CHECKING:
    from wheelyard.release.publish.index import Uploaded


@dataclass(frozen=True)
class PublishResult:
    """What was published, and where. An upload has no `outcome`, a promotion no `dist_files`."""

    outcome: Outcome | None
    uploaded: "Uploaded | None"
    api: Comparison | None
    dist_files: Sequence[DistFile] = ()


def finish(candidate: Candidate, destination: Destination) -> PublishResult:
    """Nothing reaches a destination or an index in any other way."""
    api = api_check.run(candidate, destination)
    bundle = candidate.bundle(api)
    gate.require_publishable(bundle, candidate.records, destination)
    outcome, uploaded, dry_run = None, None, destination.target.dry_run
    if publisher := destination.publisher:
        if not destination.is_checked:
            destination.check(projects_in([bundle.claim]))
        outcome = symbols.publish(publisher, bundle, candidate.debug_files(publisher))
    if destination.index:
        stored = (
            bundle.claim if dry_run else _live_release(destination.storage, bundle.claim.version)
        )
        uploaded = destination.index.upload(destination.storage, stored, dry_run=dry_run)
    return PublishResult(outcome, uploaded, api)


def finish_files(
    dist_files: Sequence[DistFile], destination: Destination, *, partial: bool = False
) -> PublishResult:
    gate.require_one_release(dist_files, partial=partial)
    return replace(finish(Candidate.of_files(dist_files), destination), dist_files=dist_files)


def release_built(request: Request, target: Target, built: Path) -> PublishResult:
    """The last job of a split release. The destination may have changed since its preflight."""
    project, folders = request.project, request.included
    preflight = Preflight.open(replace(request, included=[*folders, built]), target)
    wheels = merge.load_wheels(built, project, preflight.origin.commit)
    version = wheels[0].version
    stated = versions.choose(project, nightly=request.nightly) or version
    is_post_release = versions.newest_of_series(stated, [version]) == version
    if version != stated and not (preflight.makes_post_releases and is_post_release):
        raise CheckError(
            f"{wheels[0].path} has the version {version}, and this release is {stated}",
            "Build with the version that `wheelyard preflight` gives, and the same --nightly.",
        )
    preflight.check_version(stated)
    sdists = sdist_output.merge(built, wheels) if project.config.sdist else []
    others = included.load(folders)
    gate.require_includable(others, version, project)
    others = included.with_origin(others, wheels, project.root)
    return finish_files([*wheels, *sdists, *others], preflight.destination)


def publish(
    path: Path, target: Target, *, partial: bool, start: Path = Path(), more: Sequence[Path] = ()
) -> PublishResult:
    """The project is looked for at `start`, and then where the files are."""
    assert target.to
    storage = open_destination(target.to, Path.cwd(), target.connections)
    index = target.open_index()
    others = included.load(more)
    named = {one.path.resolve() for one in others}
    own = [one for one in included.load([path]) if one.path.resolve() not in named]
    gate.require_whole_folder(path, own, others, partial=partial)
    names = {one.project for one in (*own, *others)}
    policy = projects.policy_of([start, path], names)
    if policy is None:  # The records remember the config, so that no folder escapes it.
        policy = Policy(api=next((one.record.api for one in own if one.record.api), None))
        symbols.require_none(own)
    publisher = _open_publisher(storage, target, policy)
    dist_files = [*own, *included.with_origin(others, own, policy.root or start)]
    destination = Destination(target, storage, publisher, index, policy)
    return finish_files(dist_files, destination, partial=partial)


def promote(source: Storage, version: str, target: Target, start: Path = Path()) -> PublishResult:
    assert target.to
    storage, index = open_destination(target.to, Path.cwd()), target.open_index()
    if storage.location == source.location:
        raise UsageError(f"--at and --to are both {storage.location}")
    staged = _live_release(source, version)
    names = projects_in([staged])
    # With no config to decide, the copy has the symbols that the source has.
    policy = projects.policy_of([start], names) or Policy(Publish(symbols=bool(staged.symbols)))
    publisher = _open_publisher(storage, target, policy)
    destination = Destination(target, storage, publisher, index, policy)
    return finish(Candidate.of_stored(source, staged), destination)


def upload(storage: Storage, version: str, target: Target, start: Path = Path()) -> "Uploaded":
    index = target.open_index()
    release = _live_release(storage, version)
    policy = projects.policy_of([start], projects_in([release])) or Policy()
    destination = Destination(target, storage, None, index, policy)
    uploaded = finish(Candidate.of_stored(storage, release), destination).uploaded
    assert uploaded
    return uploaded


def _open_publisher(storage: Storage, target: Target, policy: Policy) -> Publisher:
    settings = policy.publish
    symbols_to = symbols_destination.choose(storage, settings, policy.root or Path.cwd())
    return Publisher(storage, target.dry_run, settings.prereleases_can_be_latest, symbols_to)


def _live_release(storage: Storage, version: str) -> Release:
    found = lookup.require_release(storage, lookup.require_catalog(storage), version)
    if found.state != State.LIVE:
        problem = f"{found.version} in {storage.location} is {found.state}"
        raise PublishError(problem, "Run `wheelyard releases.yank --undo` first.")
    return found
