"""The whole job of each task that publishes, as one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelyard.core import console, git
from wheelyard.core import project as projects
from wheelyard.core.errors import CheckError, PublishError, UsageError
from wheelyard.core.project import Project
from wheelyard.release import gate, merge, output, pipeline, provenance
from wheelyard.release import version as versions
from wheelyard.release.dist_files import DistFile, find_sdists
from wheelyard.release.preflight import Preflight
from wheelyard.release.publish import bundle, yank
from wheelyard.release.publish.catalog import Catalog, Release, State, projects_in
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Outcome, Publisher, differences
from wheelyard.release.publish.storage import CONNECTIONS, Storage
from wheelyard.release.record import Wheel, wheels_at

if TYPE_CHECKING:
    from wheelyard.release.publish.index import Index, Uploaded


@dataclass(frozen=True)
class Target:
    """Where a release goes. `index` is a package index, for afterwards."""

    to: str | None
    dry_run: bool = False
    index: str | None = None
    connections: int = CONNECTIONS


@dataclass(frozen=True)
class PublishResult:
    """`dist_files` is empty for a promotion."""

    dist_files: Sequence[DistFile]
    outcome: Outcome
    uploaded: "Uploaded | None"


def release(
    project: Project,
    target: Target,
    included: Sequence[Path],
    bazel_arguments: Sequence[str],
    *,
    nightly: bool,
) -> PublishResult:
    settings, index = project.config.publish, _open_index(target)
    preflight = Preflight.of(project, target.to, included, nightly=nightly, dry_run=target.dry_run)
    version = provenance.version_of(project, nightly=nightly)
    catalog = preflight.publisher.check_destination(project.names)
    if version:
        version = preflight.clear(version, catalog)
    others = [one for folder in included for one in _audited(folder)]
    if version:
        gate.require_includable(others, version, project)
    out = project.root / "dist"
    with pipeline.workshop_for(
        project, project.config.matrix, out, bazel_arguments, included
    ) as shop:
        shop.install(for_wheels=True)
        shop.test(version)
        packed = shop.make(version)
        if version is None:
            gate.require_includable(others, preflight.clear(packed[0].version, catalog), project)
        elif preflight.renumbers and not others and _holds_other_wheels(catalog, packed):
            packed = shop.make(versions.next_post_release(version))
        dist_files = [*output.deliver(shop.prove(packed), out), *others]
    # Inside the workshop, a refusal would withdraw the wheels, which a GPU may yet have to try.
    gate.require_releasable(dist_files, partial=False, settings=settings)
    return _ship(preflight.publisher, bundle.make(dist_files), index, dist_files)


def release_built(
    project: Project, target: Target, included: Sequence[Path], built: Path, *, nightly: bool
) -> PublishResult:
    """The last job of a split release. It clears the version again, as much may have happened."""
    index, foreign = _open_index(target), [*included, built]
    preflight = Preflight.of(project, target.to, foreign, nightly=nightly, dry_run=target.dry_run)
    wheels = merge.gather(built, project, git.commit_of(project.checkout, foreign))
    version = wheels[0].version
    own = provenance.version_of(project, nightly=nightly) or version
    if version != (versions.newest_of_series(own, [version]) if preflight.renumbers else own):
        raise CheckError(
            f"{wheels[0].path} is of {version}, and this release is {own}",
            "Build with the version that `wheelyard preflight` gives, and the same --nightly.",
        )
    preflight.clear(own, preflight.publisher.check_destination(project.names))
    others = [one for folder in included for one in _audited(folder)]
    gate.require_includable(others, version, project)
    dist_files = [*wheels, *others]
    gate.require_releasable(dist_files, partial=False, settings=project.config.publish)
    return _ship(preflight.publisher, bundle.make(dist_files), index, dist_files)


def publish(path: Path, target: Target, *, partial: bool) -> PublishResult:
    assert target.to
    storage = open_destination(target.to, Path.cwd(), target.connections)
    index = _open_index(target)
    dist_files = _audited(path)
    _mind_subfolders(path, dist_files)
    names = {dist_file.project for dist_file in dist_files}
    settings = projects.publishing_of(Path.cwd(), names)
    gate.require_releasable(dist_files, partial=partial, settings=settings)
    files_to_send = bundle.make(dist_files)
    publisher = Publisher(storage, target.dry_run, settings.prereleases_can_be_latest)
    publisher.check_destination(names)
    return _ship(publisher, files_to_send, index, dist_files)


def promote(source: Storage, version: str, target: Target) -> PublishResult:
    assert target.to
    storage, index = open_destination(target.to, Path.cwd()), _open_index(target)
    if storage.location == source.location:
        raise UsageError(f"--at and --to are both {storage.location}")
    staged = _live(source, version)
    names = projects_in([staged])
    policy = projects.publishing_of(Path.cwd(), names).prereleases_can_be_latest
    publisher = Publisher(storage, target.dry_run, policy)
    publisher.check_destination(names)
    return _ship(publisher, bundle.of_stored(source, staged), index, ())


def upload(storage: Storage, version: str, target: Target) -> "Uploaded":
    index = _open_index(target)
    assert index
    return index.upload(storage, _live(storage, version), dry_run=target.dry_run)


def _ship(
    publisher: Publisher,
    to_send: bundle.Bundle,
    index: "Index | None",
    dist_files: Sequence[DistFile],
) -> PublishResult:
    claim, storage = to_send.claim, publisher.storage
    is_dirty = (claim.commit or "").endswith(git.DIRTY)
    if is_dirty and storage.is_bucket and not Version(claim.version).is_prerelease:
        console.say(f"warning: {claim.version} was built from files that no commit has")
    outcome = publisher.publish(to_send)
    if index is None:
        return PublishResult(dist_files, outcome, None)
    stored = claim if publisher.dry_run else _live(storage, outcome.version)
    return PublishResult(
        dist_files, outcome, index.upload(storage, stored, dry_run=publisher.dry_run)
    )


def _live(storage: Storage, version: str) -> Release:
    found = yank.find(storage, yank.catalog_of(storage), version)
    if found.state != State.LIVE:
        problem = f"{found.version} in {storage.location} is {found.state}"
        raise PublishError(problem, "Run `wheelyard releases.yank --undo` first.")
    return found


def _open_index(target: Target) -> "Index | None":
    """Done first, so that missing credentials are found before anything is built or written."""
    if not target.index:
        return None
    from wheelyard.release.publish.index import Index  # pylint: disable=redefined-outer-name

    return Index(target.index)


def _audited(path: Path) -> list[DistFile]:
    sdists = find_sdists(path) if path.exists() else []
    only_sdists = sdists and not (path.is_dir() and wheels_at(path))
    return [*([] if only_sdists else pipeline.audit(path)), *sdists]


def _mind_subfolders(path: Path, found: Sequence[DistFile]) -> None:
    """CI often puts each job's wheels into a folder of their own."""
    nested = {wheel.name for wheel in path.glob(f"*/*-{found[0].version}-*.whl")}
    if left_out := sorted(nested - {one.path.name for one in found}):
        console.say(f"warning: left out, as they lie in subfolders: {', '.join(left_out)}")


def _holds_other_wheels(catalog: Catalog, wheels: Sequence[Wheel]) -> bool:
    published = catalog.find(wheels[0].version)
    hashes = {wheel.record.wheel: wheel.record.sha256 for wheel in wheels}
    return bool(published and differences(published, hashes))
