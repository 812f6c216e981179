"""Divides a matrix among runners, so that builds which share compiled code share one."""

from collections.abc import Sequence
from dataclasses import dataclass

from wheelyard.core.config import Config
from wheelyard.core.platforms import select


@dataclass(frozen=True)
class Group:
    """One job's builds. `only` is the glob that chooses just them."""

    name: str
    only: str
    builds: list[str]


def groups_of(config: Config, only: Sequence[str] = ()) -> list[Group]:
    """The whole groups that hold a chosen build."""
    distributions, chosen = config.distributions.values(), select(config.matrix, only)
    if all(distribution.abi == "pure" for distribution in distributions):
        globs = {"all": "*"}
    elif len(distributions) > 1:
        # A trial installs the other distributions, which may be of another glibc.
        globs = {str(build.platform.arch): f"*_{build.platform.arch}" for build in chosen}
    else:
        globs = {str(build.platform): f"*-{build.platform}" for build in chosen}
    return [
        Group(name, glob, [str(build) for build in select(config.matrix, [glob])])
        for name, glob in globs.items()
    ]
