"""Which projects of a release pip can install with no package index."""

from collections import defaultdict
from collections.abc import Mapping

from packaging.metadata import RawMetadata
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelyard.release.dist_files import identify


def standalone(wheels: Mapping[str, RawMetadata]) -> tuple[str, ...]:
    """Those that need nothing, or only each other. `wheels` are by file name."""
    needs: dict[str, set[str | None]] = defaultdict(set)
    for name, fields in wheels.items():
        project, version = identify(name)
        always = (line for line in fields.get("requires_dist", []) if "extra ==" not in line)
        needs[project].update(_project_that_meets(line, version) for line in always)
    kept = set(needs)
    while lacking := {project for project in kept if not needs[project] <= kept}:
        kept -= lacking
    return tuple(sorted(kept))


def _project_that_meets(line: str, version: Version) -> str | None:
    """None if no wheel of this version would be enough."""
    try:
        wanted = Requirement(line)
    except InvalidRequirement:
        return None
    fits = wanted.specifier.contains(version, prereleases=True)
    return canonicalize_name(wanted.name) if fits and not (wanted.extras or wanted.url) else None
