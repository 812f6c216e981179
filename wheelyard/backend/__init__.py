"""The build backend, for `pip install .` (PEP 517) and `pip install -e .` (PEP 660).

Only the hooks that build import the pipeline, so that the rest are quick.
"""

import shutil
import sysconfig
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from importlib import util
from pathlib import Path

from wheelyard.backend.reporting import reporting
from wheelyard.backend.selection import open_distribution, plan_in_matrix, toolchain_for
from wheelyard.backend.settings import ConfigSettings, Given
from wheelyard.bazel import workdir
from wheelyard.bazel.workspace_files import MODULE_LOCK
from wheelyard.core import machine
from wheelyard.core import version as versions
from wheelyard.core.project import Distribution
from wheelyard.release.build import static_metadata
from wheelyard.release.dist.files import dist_info_of
from wheelyard.release.job import Job
from wheelyard.release.sdist import archive
from wheelyard.release.wheel.pack import DistInfo
from wheelyard.toolchains.sources import conda

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_Settings = Mapping[str, Given] | None
_UV, _REQUESTS = "uv>=0.13", "requests>=2.32"

# pylint: disable=unused-argument  # The PEPs fix these names. Metadata is made again, not copied.


def get_requires_for_build_wheel(config_settings: _Settings = None) -> list[str]:
    """The packages that only some projects and machines need, unless they are installed."""
    with reporting(config_settings) as settings, open_distribution(settings) as distribution:
        config = distribution.config
        needed = {}
        if config.cuda or config.against or config.before_build or "python" in config.placeholders:
            needed["uv"] = _UV
        if machine.runs_locked_toolchains():
            is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
            needed |= {"uv": _UV} if is_free_threaded else {"rattler": conda.RATTLER}
            if any(glibc.source for glibc in config.glibc.values()):
                needed["requests"] = _REQUESTS
        missing = [line for module, line in needed.items() if util.find_spec(module) is None]
        # Outside the matrix, the packages to build against are those of the build's environment.
        is_native = isinstance(plan_in_matrix(distribution, settings), str)
        return missing + [f"{one.name}{one.range}" for one in config.against if is_native]


def build_wheel(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: str | None = None
) -> str:
    with reporting(config_settings) as settings:
        return _wheel(settings, Path(wheel_directory).absolute()).name


def build_editable(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: str | None = None
) -> str:
    with reporting(config_settings) as settings, open_distribution(settings) as distribution:
        from wheelyard.backend import editable

        toolchain = toolchain_for(distribution, settings)
        return editable.build(toolchain, settings, Path(wheel_directory).absolute()).name


def build_sdist(sdist_directory: str, config_settings: _Settings = None) -> str:
    with reporting(config_settings) as settings, open_distribution(settings) as distribution:
        folder = Path(sdist_directory).absolute()
        project, version = distribution.project, versions.choose(distribution.project)
        stated = static_metadata.dist_info(distribution, version) or _dist_info_from_bazel(settings)
        is_in_subfolder = project.root != project.workspace and not project.sdist
        outside = _needed_outside(distribution, settings) if is_in_subfolder else set()
        return archive.write(archive.entries_of(distribution, stated, outside), stated, folder).name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: _Settings = None
) -> str:
    with reporting(config_settings) as settings, open_distribution(settings) as distribution:
        folder = Path(metadata_directory).absolute()
        toolchain = toolchain_for(distribution, settings)
        version = versions.choose(distribution.project)
        stated = static_metadata.dist_info(distribution, version and distribution.labelled(version))
        requirements = Job(toolchain, toolchain.plans[0]).requirements
        info = stated.requiring(requirements) if stated else _dist_info_from_bazel(settings)
        dist_info = folder / f"{info.stem}.dist-info"
        for name, content in info.files.items():
            assert isinstance(content, bytes)
            (dist_info / name).parent.mkdir(parents=True, exist_ok=True)
            (dist_info / name).write_bytes(content)
        return dist_info.name


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
get_requires_for_build_editable = get_requires_for_build_sdist = get_requires_for_build_wheel


def _wheel(settings: ConfigSettings, folder: Path) -> Path:
    from wheelyard.release import pipeline

    with open_distribution(settings, in_place=False) as distribution:
        project, toolchain = distribution.project, toolchain_for(distribution, settings)
        with workdir.locked(project, wait=True), ExitStack() as cleanup:
            # Bazel writes this file, and the SBOM takes the modules' hashes from it.
            if not (lock := project.workspace / MODULE_LOCK).exists():
                cleanup.callback(lock.unlink, missing_ok=True)
            path = pipeline.for_installer(toolchain, versions.choose(project))
            job = Job(toolchain, toolchain.plans[0])
            static_metadata.require_agreement(job, dist_info_of(path))
            folder.mkdir(parents=True, exist_ok=True)
            return Path(shutil.move(path, folder / path.name))


def _needed_outside(distribution: Distribution, settings: ConfigSettings) -> set[Path]:
    from wheelyard.release.build.builder import Builder
    from wheelyard.release.sdist import needed

    project, toolchain = distribution.project, toolchain_for(distribution, settings)
    with workdir.locked(project, wait=True):
        toolchain.install(for_wheels=False)
        build = toolchain.plans[0].build
        return needed.outside_root(Builder(toolchain), build, versions.choose(project))


def _dist_info_from_bazel(settings: ConfigSettings) -> DistInfo:
    """Without a complete [project] table, only the target's wheel has the metadata."""
    with tempfile.TemporaryDirectory() as scratch:
        return dist_info_of(_wheel(settings, Path(scratch)))
