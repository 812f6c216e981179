"""Group the build matrix into CI jobs, so that builds that share compiled code run together."""

from collections.abc import Sequence
from dataclasses import dataclass

from wheelyard.core.config import Config
from wheelyard.core.matrix import select


@dataclass(frozen=True)
class Group:
    """The builds of one CI job. `only` is the `--only` glob that selects them."""

    name: str
    only: str
    builds: list[str]


def group_builds(config: Config, only: Sequence[str] = ()) -> list[Group]:
    """The groups that contain a selected build, each with all of its builds."""
    distributions, selected = config.distributions.values(), select(config.matrix, only)
    of_variant = ((build, f"+{build.variant}" if build.variant else "") for build in selected)
    if all(distribution.abi == "pure" for distribution in distributions):
        globs = {f"all{label}": f"*{label}" for _, label in of_variant}
    elif len(config.wheels) > 1:
        # A wheel test installs the other distributions, which may target another glibc.
        globs = {f"{b.platform.arch}{one}": f"*_{b.platform.arch}{one}" for b, one in of_variant}
    else:
        globs = {f"{b.platform}{one}": f"*-{b.platform}{one}" for b, one in of_variant}
    return [
        Group(name, glob, [str(build) for build in select(config.matrix, [glob])])
        for name, glob in globs.items()
    ]
