"""Compare a release with the one before it, and apply `api.on-break` before publishing."""

from collections.abc import Sequence

from packaging.version import Version

from wheelyard.core import console, nightlies
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import Api
from wheelyard.core.errors import CheckError, PublishError
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.compare.inputs import Input
from wheelyard.release.dist.record import Status
from wheelyard.release.gate.candidate import Candidate
from wheelyard.release.gate.target import Destination
from wheelyard.release.publish.catalog import baseline, catalog_files
from wheelyard.release.publish.storage.destination import open_destination

IGNORED = Comparison.skipped('api.on-break is "ignore"')
_BREAKS_SHOWN = 50


def run(candidate: Candidate, destination: Destination) -> Comparison | None:
    """Outside a project the records' rules count. Return None if nothing says what the API is."""
    recorded = next((record.api for record in candidate.records if record.api), None)
    settings, version = destination.policy.api or recorded, candidate.version
    if settings is None or not candidate.wheels:
        return None
    if settings.on_break == "ignore":
        return IGNORED
    storage, refuses = destination.storage, settings.on_break == "refuse"
    catalog = catalog_files.read(storage)[0]  # It may have changed during the build.
    is_nightly, root = nightlies.is_nightly(version), destination.policy.root
    previous = None if is_nightly else baseline.choose(catalog, version)
    if previous is None and root and (refuses or version.is_prerelease):
        try:  # A nightly's destination, or one for staging, may have no final versions.
            storage = open_destination(destination.policy.publish.to, root)
            previous = baseline.choose(catalog_files.read(storage)[0], version)
        except PublishError as error:
            return Comparison.skipped(str(error))
    if previous is None:
        return nothing_before(version)
    result = compare(baseline.wheels_of(storage, previous), candidate.wheels, settings)
    warn_of_stale(result)
    if result.status == Status.FAILED:
        # A nightly's version is not chosen, and a rerun must be able to finish its release.
        is_rerun = not destination.has_release and catalog.find(version) is not None
        if refuses and not (is_nightly or is_rerun):
            raise refusal(result, "Nothing was published. ")
        console.warn(_describe(result))
    return result


def compare(
    old: Sequence[Input], new: Sequence[Input], settings: Api, unbuilt: Sequence[Input] = ()
) -> Comparison:
    from wheelyard.release.compare import stage

    with console.step(f"Compare with {old[0].version}") as step:
        result = stage.compare(old, new, settings, unbuilt)
        step.failed, step.outcome = result.status == Status.FAILED, result.detail
    return result


def nothing_before(version: Version) -> Comparison:
    return Comparison.skipped(f"no final version before {version} is published")


def warn_of_stale(result: Comparison) -> None:
    for entry in result.stale:
        console.warn(f'"{entry}" in {KEY}.api.allow matches no break since {result.old}')


def refusal(result: Comparison, start: str = "") -> CheckError:
    advice = f"Undo the change, raise the version, or list its name in {KEY}.api.allow."
    return CheckError(_describe(result), start + advice)


def _describe(result: Comparison) -> str:
    lines = result.describe([change for change in result.breaks if not change.accepted])
    if len(lines) > _BREAKS_SHOWN:
        lines[_BREAKS_SHOWN:] = [f"and {len(lines) - _BREAKS_SHOWN} more"]
    return "\n  ".join([f"{result.detail}:", *lines])
