"""The gate: refuse files that are not one complete, passing release, fit for their destination."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from packaging.version import Version

from wheelyard.core import console, secrets, variants
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import Publish
from wheelyard.core.errors import BuildError, CheckError
from wheelyard.core.project import Project
from wheelyard.release.dist.files import DistFile, build_names, checked_metadata, require_no_failure
from wheelyard.release.dist.record import Record, Status
from wheelyard.release.gate.target import Destination
from wheelyard.release.provenance.origin import DIRTY, NO_COMMIT, Origin, bare
from wheelyard.release.publish.bundle import Bundle
from wheelyard.release.publish.pypi import rules as pypi_rules
from wheelyard.release.sdist import build_system

_NOTHING_SENT = "Nothing was published."
_LOCAL_REQUIREMENT = re.compile(r"(?im)^Requires-Dist:\s*([^;@\n]+@\s*(?:\w+\+)?(?:file:|[./])\S*)")


def require_publishable(bundle: Bundle, records: Sequence[Record], to: Destination) -> None:
    """The rules for every way to publish: `release`, `publish`, promote and upload."""
    if untested := [one.wheel for one in records if _awaits_gpu(one, to.policy.publish)]:
        raise CheckError(
            f"the project sets publish.require-gpu, and no GPU has tested {', '.join(untested)}",
            "Run `wheelyard try` on the wheels and their records where there is a GPU. "
            "Then run `wheelyard publish`.",
        )
    origin = Origin.of(None, (line for record in records for line in _dirty_lines(record)))
    if to.must_be_clean:
        origin.require_clean()
    for name, metadata in bundle.metadata.items():
        require_public_metadata(name, metadata, to)
    for name in bundle.claim.dist_files if to.leaves_machine else ():
        if not name.endswith(".whl"):
            with bundle.local_copy(name) as path:
                _require_none(name, list(build_system.problems_of_sdist(path)))
                require_public_metadata(name, checked_metadata(DistFile.unrecorded(path)), to)
    version, unlabelled = Version(bundle.claim.version), bundle.claim.unlabelled
    if not any(name.endswith(".whl") for name in unlabelled) and bundle.claim.variants:
        require_default_variant(to, version)
    if to.goes_to_pypi(version):
        with ExitStack() as stack:
            paths = [stack.enter_context(bundle.local_copy(one)) for one in unlabelled]
            pypi_rules.require_acceptable(paths, to.policy.publish)
    if origin.dirty:
        console.warn(f"{bundle.claim.version} is marked dirty:\n{origin.describe()}")


def require_default_variant(to: Destination, version: Version) -> None:
    """For a release that has none. In one index, installers would take the highest label."""
    if to.index or to.goes_to_pypi(version):
        advice = f"Set {KEY}.default-variant, whose wheels have none. {_NOTHING_SENT}"
        raise CheckError("every wheel has a variant's label, so none can go to an index", advice)


def require_public_metadata(name: str, metadata: bytes, to: Destination) -> None:
    """The description is left out, as its examples may show made-up passwords."""
    head = re.split(r"\r?\n\r?\n", metadata.decode(errors="replace"), maxsplit=1)[0]
    fields = "\n".join(line for line in head.splitlines() if not line[:1].isspace())
    found = [
        f"its metadata has credentials in {url}. Remove them; pip reads ~/.netrc or a keyring"
        for url in secrets.urls_with_credentials(fields)
    ]
    for line in _LOCAL_REQUIREMENT.findall(fields) if to.leaves_machine else ():
        found.append(f'it requires "{line}", which other machines lack. Give it a version')
    _require_none(name, found)


def require_buildable_sdist(project: Project, to: Destination) -> None:
    """What the gate would find in the project's sdist, before anything is built."""
    if project.config.sdist and to.leaves_machine:
        _require_none("the sdist", list(build_system.problems(project.read_pyproject())))


def require_one_release(dist_files: Sequence[DistFile], *, partial: bool) -> None:
    wheels = [one for one in dist_files if one.is_wheel]
    require_no_failure(wheels, _NOTHING_SENT)
    versions = {str(one.release): one for one in dist_files}
    commits = {bare(one.record.commit): one for one in dist_files if one.record.is_built_by_us}
    for what, samples in (("versions", versions), ("commits", commits)):
        if len(samples) > 1:
            listed = (f"{key or 'none'} ({one.path.name})" for key, one in sorted(samples.items()))
            raise CheckError(
                f"the files have several {what}: {', '.join(listed)}",
                "Publish a folder that holds one release.",
            )
    for label in sorted({one.record.variant for one in dist_files} - {""}):
        if not variants.can_be_folder(label):
            advice = "Build them with another local version, such as cu129."
            raise CheckError(f"+{label} cannot name a variant's index", advice)
    for name, count in Counter(one.path.name.lower() for one in dist_files).items():
        if count > 1:
            raise CheckError(f"{count} of the files are named {name}", "Leave all but one out.")
    if not (wheels or partial):
        advice = "Put the wheels beside it, or pass --partial. A version cannot be added to later."
        raise CheckError(f"there is no wheel, only {dist_files[0].path.name}", advice)
    present = {(wheel.project, wheel.record.build) for wheel in wheels}
    expected = {(wheel.project, build) for wheel in wheels for build in wheel.record.matrix}
    siblings = (pair for wheel in wheels for pair in wheel.record.siblings.items())
    expected |= {(name, build) for name, matrix in siblings for build in matrix}
    if (missing := expected - present) and not partial:
        raise CheckError(
            "no wheel with a build record is here for "
            + ", ".join(f"{project} {build}" for project, build in sorted(missing)),
            "Add them, or pass --partial. A published version cannot be added to later.",
        )


def require_whole_folder(
    path: Path, found: Sequence[DistFile], included: Sequence[DistFile], *, partial: bool
) -> None:
    """Refuse a folder of `publish` that has a stray sdist, or more wheels in its subfolders."""
    if any(one.record.is_built_by_us for one in found):
        for one in found:
            if not one.is_wheel and not one.record.is_built_by_us:
                raise CheckError(
                    f"{one.path} has no build record, so it was not built with these wheels",
                    "Remove it. To publish another tool's sdist, name it with --include.",
                )
    # CI often puts each job's wheels into a folder of their own.
    taken = [*found, *included]
    nested = {wheel.name for wheel in path.glob(f"*/*-{taken[0].version.public}[-+]*.whl")}
    if left_out := sorted(nested - {one.path.name for one in taken}):
        problem = f"these are in subfolders, and would be left out: {', '.join(left_out)}"
        if not partial:
            advice = "Add each folder with --include, or pass --partial. A version cannot grow."
            raise CheckError(problem, advice)
        console.warn(problem)


def require_includable(others: Sequence[DistFile], version: Version, project: Project) -> None:
    """Check the files of `--include` early, so that a wrong one does not waste a build."""
    require_no_failure((one for one in others if one.is_wheel), "Nothing was built.")
    for other in others:
        checked_metadata(other)
        is_variant = bool(project.config.labels) and other.version.public == version.public
        if other.version != version and not is_variant:
            problem = f"{other.path} has the version {other.version}, and this release is {version}"
            raise CheckError(problem, "Include only files of this version.")
        tags = set(map(str, other.tags))
        named = (one for one in project.distributions if one.name == other.project)
        own = (one for one in named if one.labelled(version) == other.version)
        for plan in (plan for distribution in own for plan in distribution.config.plans):
            if tags & set(plan.tags):
                problem = f"{other.path} is a wheel for {plan.build}, which this release builds"
                raise CheckError(problem, "Leave it out of the included folder.")


def require_same_release(first: DistFile, last: DistFile, project: Project) -> None:
    """If the config gives no name or version, the adopted wheels must agree on them."""
    if first.release != last.release or (first.project != last.project and not project.names):
        raise BuildError(
            f"{first.path.name} and {last.path.name} cannot be in the same release",
            "Give the build a version that does not depend on the time or the platform.",
        )


def _awaits_gpu(record: Record, settings: Publish) -> bool:
    statuses = {check.name: check.status for check in record.checks}
    names = [record.build, *build_names(record.wheel)] if record.build else []
    by_config = "cuda" in statuses and settings.needs_gpu(names)
    return (record.needs_gpu or by_config) and statuses.get("gpu") != Status.PASSED


def _dirty_lines(record: Record) -> Iterator[str]:
    """Records of earlier releases name no files."""
    if record.dirty:
        yield from record.dirty
    elif (record.commit or "").endswith(DIRTY):
        yield f"{record.wheel} was built from files that no commit has. Build it again"
    elif record.is_built_by_us and record.commit is None:
        yield NO_COMMIT


def _require_none(name: str, problems: Sequence[str]) -> None:
    if problems:
        lines = "".join(f"\n  {line}." for line in problems)
        raise CheckError(f"{name} cannot be published:{lines}", _NOTHING_SENT)
