"""Publish files that already exist: `publish`, `release --built`, promote and upload."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelyard.core import console, git
from wheelyard.core import project as projects
from wheelyard.core.config import Publish
from wheelyard.core.errors import CheckError, ConfigError, PublishError, UsageError
from wheelyard.release import api_check, gate, merge
from wheelyard.release import version as versions
from wheelyard.release.audit import stage as audit
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.dist_files import DistFile, find_sdists
from wheelyard.release.preflight import Preflight
from wheelyard.release.publish import bundle, lookup, pypi_rules, symbols_destination
from wheelyard.release.publish.catalog import Release, State, projects_in
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Outcome, Publisher
from wheelyard.release.publish.storage import CONNECTIONS, Storage
from wheelyard.release.record import wheels_at
from wheelyard.release.run import Request
from wheelyard.release.sdist import output as sdist_output
from wheelyard.release.symbols import publish as symbols

if TYPE_CHECKING:
    from wheelyard.release.publish.index import Index, Uploaded


@dataclass(frozen=True)
class Target:
    """Where a release goes. `index` is a package index to upload to afterwards."""

    to: str | None
    dry_run: bool = False
    index: str | None = None
    connections: int = CONNECTIONS


@dataclass(frozen=True)
class PublishResult:
    """What was published, and where. `dist_files` is empty for a promotion."""

    dist_files: Sequence[DistFile]
    outcome: Outcome
    uploaded: "Uploaded | None"
    api: Comparison | None = None
    """Only `release` compares."""


def release_built(request: Request, target: Target, built: Path) -> PublishResult:
    """The last job of a split release. The destination may have changed since its preflight."""
    project, index, included = request.project, open_index(target), request.included
    request = replace(request, included=[*included, built])
    wheels = merge.load_wheels(built, project, request.commit())
    preflight = Preflight.open(request, target.to, dry_run=target.dry_run)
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
    others = audit_all(included)
    gate.require_includable(others, version, project)
    files = [*wheels, *sdists, *others]
    gate.require_releasable(files, partial=False, settings=project.config.publish)
    api = api_check.run(preflight, files)
    return publish_files(preflight.publisher, files, index, project.config.publish, api)


def publish(path: Path, target: Target, *, partial: bool) -> PublishResult:
    assert target.to
    storage = open_destination(target.to, Path.cwd(), target.connections)
    index = open_index(target)
    dist_files = audit_all([path])
    _warn_of_subfolders(path, dist_files)
    names = {dist_file.project for dist_file in dist_files}
    settings = projects.publishing_of(Path.cwd(), names)
    gate.require_releasable(dist_files, partial=partial, settings=settings)
    files_to_send = bundle.make(dist_files)
    publisher = _open_publisher(storage, target, settings, names)
    debug_files = symbols.of_wheels(publisher, dist_files)
    return replace(
        _send(publisher, files_to_send, debug_files, index, settings), dist_files=dist_files
    )


def promote(source: Storage, version: str, target: Target) -> PublishResult:
    assert target.to
    storage, index = open_destination(target.to, Path.cwd()), open_index(target)
    if storage.location == source.location:
        raise UsageError(f"--at and --to are both {storage.location}")
    staged = _live_release(source, version)
    names = projects_in([staged])
    settings = projects.publishing_of(Path.cwd(), names)
    if _project_root() is None:  # With no config to decide, the copy has what the source has.
        settings = Publish(symbols=bool(staged.symbols))
    publisher = _open_publisher(storage, target, settings, names)
    debug_files = symbols.of_stored(publisher, source, staged)
    return _send(publisher, bundle.of_stored(source, staged), debug_files, index, settings)


def upload(storage: Storage, version: str, target: Target) -> "Uploaded":
    index = open_index(target)
    assert index
    release = _live_release(storage, version)
    if index.is_pypi:
        settings = projects.publishing_of(Path.cwd(), projects_in([release]))
        pypi_rules.require_acceptable(release, bundle.stored_metadata(storage, release), settings)
    return index.upload(storage, release, dry_run=target.dry_run)


def goes_to_pypi(version: Version, index: "Index | None", settings: Publish) -> bool:
    """Nightlies share `for-pypi` with releases, but go there only with --index."""
    return index.is_pypi if index else settings.for_pypi and not version.is_devrelease


def publish_files(
    publisher: Publisher,
    dist_files: Sequence[DistFile],
    index: "Index | None",
    settings: Publish,
    api: Comparison,
) -> PublishResult:
    to_send, debug_files = bundle.make(dist_files, api), symbols.of_wheels(publisher, dist_files)
    sent = _send(publisher, to_send, debug_files, index, settings)
    return replace(sent, dist_files=dist_files, api=api)


def _open_publisher(
    storage: Storage, target: Target, settings: Publish, names: Collection[str]
) -> Publisher:
    symbols_to = symbols_destination.choose(storage, settings, _project_root() or Path.cwd())
    publisher = Publisher(storage, target.dry_run, settings.prereleases_can_be_latest, symbols_to)
    publisher.check_destination(names)
    return publisher


def _project_root() -> Path | None:
    try:
        nearest = projects.nearest_pyproject(Path.cwd())
    except (
        ConfigError
    ):  # `publishing_of` has warned, and the unread config may keep symbols private.
        return Path.cwd()
    return nearest[0].parent if nearest else None


def _send(
    publisher: Publisher,
    to_send: bundle.Bundle,
    debug_files: symbols.DebugFiles,
    index: "Index | None",
    settings: Publish,
) -> PublishResult:
    claim, storage = to_send.claim, publisher.storage
    if goes_to_pypi(Version(claim.version), index, settings):
        pypi_rules.require_acceptable(claim, to_send.metadata, settings)
    is_dirty = (claim.commit or "").endswith(git.DIRTY)
    if is_dirty and storage.is_bucket and not Version(claim.version).is_prerelease:
        console.warn(f"{claim.version} was built from files that no commit has")
    outcome = symbols.publish(publisher, to_send, debug_files)
    if index is None:
        return PublishResult((), outcome, None)
    stored = claim if publisher.dry_run else _live_release(storage, outcome.version)
    return PublishResult((), outcome, index.upload(storage, stored, dry_run=publisher.dry_run))


def _live_release(storage: Storage, version: str) -> Release:
    found = lookup.require_release(storage, lookup.require_catalog(storage), version)
    if found.state != State.LIVE:
        problem = f"{found.version} in {storage.location} is {found.state}"
        raise PublishError(problem, "Run `wheelyard releases.yank --undo` first.")
    return found


def open_index(target: Target) -> "Index | None":
    """Call this first, to find missing credentials before anything is built or written."""
    if not target.index:
        return None
    from wheelyard.release.publish.index import Index  # pylint: disable=redefined-outer-name

    return Index(target.index)


def audit_all(paths: Sequence[Path]) -> list[DistFile]:
    """The wheels, audited, and the sdists at each file or folder."""
    found: list[DistFile] = []
    for path in paths:
        sdists = find_sdists(path) if path.exists() else []
        if not sdists or (path.is_dir() and wheels_at(path)):
            found += audit.audit_path(path)
        found += sdists
    return found


def _warn_of_subfolders(path: Path, found: Sequence[DistFile]) -> None:
    """CI often puts each job's wheels into a folder of their own."""
    nested = {wheel.name for wheel in path.glob(f"*/*-{found[0].version}-*.whl")}
    if left_out := sorted(nested - {one.path.name for one in found}):
        console.warn(f"left out, as they are in subfolders: {', '.join(left_out)}")
