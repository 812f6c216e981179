"""Refuse what PyPI is known to refuse, while the version can still be changed."""

from collections.abc import Iterator

from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.version import Version
from trove_classifiers import classifiers

from wheelyard.core.config import KEY, Publish, bytes_in
from wheelyard.core.errors import CheckError
from wheelyard.release.publish.catalog import Release

_NOTHING_SENT = "Nothing was published or uploaded."


def require_public_version(version: Version) -> None:
    if version.local:
        advice = f"Remove +{version.local}, or put it in the distribution's name. {_NOTHING_SENT}"
        raise CheckError(f"PyPI refuses the local version {version}", advice)


def require_acceptable(release: Release, metadata: dict[str, bytes], settings: Publish) -> None:
    """`metadata` has the core metadata of the release's files, by file name."""
    require_public_version(Version(release.version))
    limit = bytes_in(settings.pypi_max_size) or 0
    problems = [
        f"{name} has {file.size:,} bytes, above the limit of {settings.pypi_max_size}. "
        f"If PyPI has raised your project's limit, set {KEY}.publish.pypi-max-size."
        for name, file in release.dist_files.items()
        if file.size > limit
    ]
    problems += dict.fromkeys(line for one in metadata.values() for line in _problems(one))
    if problems:
        raise CheckError("\n".join(["PyPI would refuse this release:", *problems]), _NOTHING_SENT)


def _problems(metadata: bytes) -> Iterator[str]:
    fields = parse_email(metadata)[0]
    for requirement in map(Requirement, fields.get("requires_dist", [])):
        if requirement.url:
            yield f"The requirement on {requirement.name} is a direct URL. Give it a version."
    for classifier in fields.get("classifiers", []):
        if classifier not in classifiers:
            yield (
                f'"{classifier}" is not one of its classifiers. '
                "Correct it, or if it is new, upgrade the package trove-classifiers."
            )
