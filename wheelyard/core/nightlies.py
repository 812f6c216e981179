"""The version and the name of a nightly."""

import copy
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from packaging.requirements import Requirement
from packaging.version import Version
from pyproject_metadata import StandardMetadata

Rename = Callable[[str], str]


def version_of(upcoming: Version, committed: datetime) -> Version:
    """Use the commit's time, so that all runners agree and two commits on one day differ."""
    return upcoming.__replace__(dev=int(f"{committed.astimezone(UTC):%Y%m%d%H%M%S}"))


def is_nightly(version: Version) -> bool:
    return len(str(version.dev)) == len("YYYYmmddHHMMSS")


def renamed_requirement(requirement: Requirement, rename: Rename) -> Requirement:
    changed = Requirement(str(requirement))
    changed.name = rename(requirement.name)
    return changed


def renamed_metadata(metadata: StandardMetadata, rename: Rename) -> StandardMetadata:
    def renamed(wanted: Iterable[Requirement]) -> list[Requirement]:
        return [renamed_requirement(one, rename) for one in wanted]

    changed, extras = copy.copy(metadata), metadata.optional_dependencies
    changed.name, changed.dependencies = rename(metadata.name), renamed(metadata.dependencies)
    changed.optional_dependencies = {extra: renamed(wanted) for extra, wanted in extras.items()}
    return changed
