"""A wheel's metadata from `[project]` alone, for installers that ask before anything is built."""

from dataclasses import replace

from packaging.metadata import parse_email
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelyard.core import metadata, nightlies
from wheelyard.core.errors import ConfigError
from wheelyard.core.project import Distribution
from wheelyard.release.job import Job
from wheelyard.release.wheel import pack
from wheelyard.release.wheel.pack import DistInfo


def dist_info(distribution: Distribution, version: Version | None) -> DistInfo | None:
    """Return None for an adopted wheel that `[project]` does not describe completely."""
    project = distribution.project
    if version is None:
        return None
    if distribution.metadata is None:
        if distribution.name is None or distribution.name != project.name:
            return None
        try:
            read = metadata.read(project.root, project.read_pyproject(), project.config, {})
        except ConfigError:
            return None
        distribution = replace(
            distribution, metadata=nightlies.renamed_metadata(read, project.renamed)
        )
    return pack.make_dist_info(distribution, version)


def require_agreement(job: Job, built: DistInfo) -> None:
    """Installers resolve with `[project]`, so an adopted wheel must not need anything else."""
    distribution = job.distribution
    if not distribution.config.adopts or not (stated := dist_info(distribution, built.version)):
        return
    stated = stated.requiring(job.requirements)
    for key, read in (("dependencies", _requirements), ("requires-python", _pythons)):
        if (ours := read(stated)) != (theirs := read(built)):
            raise ConfigError(
                f"project.{key}",
                f"states {_listed(ours)}, but the wheel of {distribution.config.target} states "
                f"{_listed(theirs)}",
                f'Make them the same, or list "{key}" in project.dynamic.',
            )


def _requirements(info: DistInfo) -> set[str]:
    wanted = info.requirements
    for requirement in wanted:
        requirement.name = canonicalize_name(requirement.name)
    return set(map(str, wanted))


def _pythons(info: DistInfo) -> set[str]:
    return set(map(str, SpecifierSet(parse_email(info.metadata)[0].get("requires_python", ""))))


def _listed(items: set[str]) -> str:
    return ", ".join(sorted(items)) or "none"
