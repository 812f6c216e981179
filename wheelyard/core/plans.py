"""Group the builds of a matrix into wheels, and choose their tags."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from packaging.version import Version

from wheelyard.core.matrix import Build
from wheelyard.core.platforms import PYTHONS

Abi = Literal["cpython", "abi3", "none", "pure"]


@dataclass(frozen=True)
class Plan:
    """One wheel: the build that makes it, and the builds that it is tested on."""

    build: Build
    builds: tuple[Build, ...]
    python_and_abi: str
    platform_tags: tuple[str, ...]

    @property
    def tags(self) -> list[str]:
        return [f"{self.python_and_abi}-{platform}" for platform in self.platform_tags]

    @property
    def file_tag(self) -> str:
        return f"{self.python_and_abi}-{'.'.join(self.platform_tags)}"


def plans_for(matrix: Sequence[Build], abi: Abi, abi3_from: str = PYTHONS[0]) -> list[Plan]:
    sharing: dict[object, list[Build]] = defaultdict(list)
    for build in matrix:
        scopes = {"cpython": build, "pure": "everywhere"}
        sharing[scopes.get(abi_of(build, abi, abi3_from), build.without_python)].append(build)
    plans = []
    for builds in sharing.values():
        oldest = min(builds, key=lambda build: PYTHONS.index(build.python))
        python = oldest.python_tag.removesuffix("t")
        prefixes = {"cpython": f"{python}-{oldest.python_tag}", "abi3": f"{python}-abi3"}
        prefix = prefixes.get(abi_of(oldest, abi, abi3_from), "py3-none")
        platforms = ("any",) if abi == "pure" else oldest.platform.tags
        plans.append(Plan(oldest, tuple(builds), prefix, platforms))
    return plans


def needed_for(plans: Sequence[Plan], chosen: Sequence[Build]) -> list[Plan]:
    """The plans for the chosen builds. A shared wheel is tested on each of its Pythons."""
    wanted = {build.without_python for build in chosen}
    return [
        replace(plan, builds=tuple(one for one in plan.builds if one.without_python in wanted))
        for plan in plans
        if set(plan.builds) & set(chosen)
    ]


def abi_of(build: Build, abi: Abi, abi3_from: str) -> Abi:
    """A free-threaded Python cannot load an abi3 extension."""
    is_too_old = Version(build.python_version) < Version(abi3_from)
    return "cpython" if abi == "abi3" and (build.is_free_threaded or is_too_old) else abi
