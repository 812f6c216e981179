"""Find the projects of a release that pip can install with no package index."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from packaging.markers import Marker
from packaging.metadata import RawMetadata
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelyard.release.dist.files import identify

_OPERAND = r"""(\w+|"[^"]*"|'[^']*')"""
_COMPARISON = re.compile(rf"{_OPERAND} (?:not in|in|[<>=!~]+) {_OPERAND}")


def standalone(wheels: Mapping[str, RawMetadata]) -> tuple[str, ...]:
    """Return the projects that need nothing, or only each other. `wheels` is keyed by file name."""
    needs: dict[str, set[str | None]] = defaultdict(set)
    for name, fields in wheels.items():
        project, version = identify(name)
        needs[project].update(_required_projects(fields.get("requires_dist", []), version))
    candidates = set(needs)
    while unmet := {project for project in candidates if not needs[project] <= candidates}:
        candidates -= unmet
    return tuple(sorted(candidates))


def _required_projects(lines: Iterable[str], version: Version) -> Iterator[str | None]:
    """Yield each required project, or None if its wheel of `version` alone would not suffice."""
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            yield None
            continue
        if requirement.marker is None or _applies_without_extras(requirement.marker):
            is_plain = not (requirement.extras or requirement.url)
            fits = is_plain and requirement.specifier.contains(version, prereleases=True)
            yield canonicalize_name(requirement.name) if fits else None


def _applies_without_extras(marker: Marker) -> bool:
    """Whether any machine needs it. Markers have no negation, so assume all else is true."""
    assumed = _COMPARISON.sub(
        lambda one: one[0] if "extra" in one.groups() else 'os_name != ""', str(marker)
    )
    return Marker(assumed).evaluate({"extra": ""})
