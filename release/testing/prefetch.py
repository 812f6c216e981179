"""Download all that a release needs, for `toolchains.install`, so that it can run offline."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import tomli_w
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelyard.core import console, files
from wheelyard.core.config_tables import WheelTest
from wheelyard.core.errors import CheckError
from wheelyard.core.matrix import Build, select
from wheelyard.core.project import Distribution, Project
from wheelyard.release.job import Job
from wheelyard.release.toolchain import locked
from wheelyard.release.toolchain.locked import LockedToolchain
from wheelyard.toolchains.python import requirements, venv
from wheelyard.toolchains.sources import pypi


def install(project: Project, only: Sequence[str]) -> None:
    for toolchain in locked.for_builds(project, select(project.config.matrix, only)):
        toolchain.install(for_wheels=True)
        toolchain.tools.install([] if only else toolchain.tools.components.host_compiler)
        for build in (build for plan in toolchain.plans for build in plan.builds):
            try:
                _fetch_packages(toolchain, build)
            except CheckError as error:  # The wheel test will fail if the packages matter.
                console.warn(str(error))


def _fetch_packages(toolchain: LockedToolchain, build: Build) -> None:
    """Fill uv's cache, once, so that a release can do without the network.

    What an adopted wheel depends on is not known before it is built.
    """
    distribution, tools = toolchain.distribution, toolchain.tools
    config, table = distribution.config, _project_table(toolchain, build)
    lists = [config.requires, config.before_build.requires if config.before_build else ()]
    settings = WheelTest(
        requires=tuple(
            one for one in config.wheel_test.requires if _is_from_index(one, distribution)
        ),
        extras=config.wheel_test.extras if distribution.metadata else (),
    )
    done = pypi.cache_folder() / "wheelyard" / files.digest(table, settings, lists, str(build))
    if done.is_dir() or not any([*lists, table["dependencies"], settings != WheelTest()]):
        return
    title = f"Fetch the packages for {distribution.title(build)}"
    with console.step(title), tempfile.TemporaryDirectory() as scratch:
        own = Path(scratch, str(table["name"]))
        own.mkdir()
        (own / "pyproject.toml").write_text(tomli_w.dumps({"project": table}), encoding="utf-8")
        found = [
            requirements.resolve(tools, build, wanted, "the packages in `requires`")
            for wanted in lists
        ]
        is_built_on = any(plan.build == build for plan in toolchain.plans)
        built = [
            f"{one.entry.name}=={one.version}" for one in toolchain.packages(build) if is_built_on
        ]
        found += requirements.resolve_for_wheel_test(tools, build, settings, own.name, own, built)
        for number, pins in enumerate(found):
            if lines := [line for line in pins.lines if not line.startswith(f"{own.name} @")]:
                sysroot = pins.newer_sysroot(tools, build)
                python = venv.create(Path(scratch, f".{number}"), build, tools, sysroot)
                requirements.install(
                    python,
                    replace(pins, lines=lines),
                    f"the packages for {build} cannot be fetched",
                )
    done.mkdir(parents=True, exist_ok=True)


def _project_table(toolchain: LockedToolchain, build: Build) -> dict[str, object]:
    """A `[project]` table with the dependencies of the wheel, which is not built yet."""
    distribution = toolchain.distribution

    def from_index(wanted: Sequence[object]) -> list[str]:
        return [str(one) for one in wanted if _is_from_index(str(one), distribution)]

    metadata = distribution.metadata
    plan = next(plan for plan in toolchain.plans if build in plan.builds)
    extras = metadata.optional_dependencies if metadata else {}
    return {
        "name": distribution.name or "unnamed",
        "version": str(distribution.project.version or 0),
        "dependencies": from_index(
            [*(metadata.dependencies if metadata else ()), *Job(toolchain, plan).requirements]
        ),
        "optional-dependencies": {extra: from_index(wanted) for extra, wanted in extras.items()},
    }


def _is_from_index(requirement: str, distribution: Distribution) -> bool:
    return canonicalize_name(Requirement(requirement).name) not in distribution.siblings
