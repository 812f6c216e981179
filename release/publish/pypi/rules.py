"""Refuse what PyPI is known to refuse, while the version can still be changed."""

import filecmp
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from wheelyard.core import console
from wheelyard.core.config import KEY, bytes_in
from wheelyard.core.config_tables import Publish
from wheelyard.core.errors import CheckError
from wheelyard.release.dist.files import identify

_NOTHING_SENT = "Nothing was published or uploaded."


def require_public_version(version: Version) -> None:
    if version.local:
        advice = f"Remove +{version.local}, or put it in the distribution's name. {_NOTHING_SENT}"
        raise CheckError(f"PyPI refuses the local version {version}", advice)


def require_acceptable(paths: Sequence[Path], settings: Publish) -> None:
    """Check one release's wheels and sdists. Files that share a problem share its line."""
    from wheelyard.release.publish.pypi import archives, names

    limit, found = bytes_in(settings.pypi_max_size) or 0, dict[str, list[str]]()
    for path in paths:
        problems = [*names.problems(path.name), *archives.problems(path)]
        if (size := path.stat().st_size) > limit:
            problems.append(
                f"it has {size:,} bytes, above the limit of {settings.pypi_max_size}. "
                f"If PyPI has raised your project's limit, set {KEY}.publish.pypi-max-size."
            )
        for problem in dict.fromkeys(problems):
            found.setdefault(problem, []).append(path.name)
    lines = []
    for problem, (first, *others) in found.items():
        where = f"{first} and {len(others)} more" if others else first
        lines.append(f"{where}: {problem}")
    lines += _clashes(paths)
    if lines:
        lines = ["PyPI would refuse this release:", *map(console.sanitize, lines)]
        raise CheckError("\n".join(lines), _NOTHING_SENT)


def _clashes(paths: Sequence[Path]) -> Iterator[str]:
    for one, other in itertools.combinations(paths, 2):
        both = f"{one.name} and {other.name}"
        are_sdists = ".whl" not in (one.suffix, other.suffix)
        if are_sdists and identify(one.name) == identify(other.name):
            yield f"{both}: a version can have only one sdist. Leave one out."
        elif filecmp.cmp(one, other, shallow=False):
            yield f"{both}: they have the same bytes. Give one wheel both tags, with `wheel tags`."
