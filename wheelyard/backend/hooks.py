"""The work of each hook. Only those that build import the pipeline, so that the rest are quick."""

import shutil
import sysconfig
import tempfile
from contextlib import ExitStack
from importlib import util
from pathlib import Path

from wheelyard.backend import selection
from wheelyard.backend.settings import ConfigSettings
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

_UV, _REQUESTS = "uv>=0.13", "requests>=2.32"


def build_requirements(settings: ConfigSettings) -> list[str]:
    """The packages that only some projects and machines need, unless they are installed."""
    with selection.open_distribution(settings, in_place=True) as distribution:
        config = distribution.config
    needed = {}
    if config.cuda or config.before_build or "python" in config.placeholders:
        needed["uv"] = _UV
    if machine.runs_locked_toolchains():
        is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
        needed |= {"uv": _UV} if is_free_threaded else {"rattler": conda.RATTLER}
        if any(glibc.source for glibc in config.glibc.values()):
            needed["requests"] = _REQUESTS
    return [line for module, line in needed.items() if util.find_spec(module) is None]


def wheel(settings: ConfigSettings, folder: Path) -> Path:
    from wheelyard.release import pipeline

    with selection.open_distribution(settings, in_place=False) as distribution:
        project, toolchain = distribution.project, selection.toolchain_for(distribution, settings)
        with workdir.locked(project, wait=True), ExitStack() as cleanup:
            # Bazel writes this file, and the SBOM takes the modules' hashes from it.
            if not (lock := project.workspace / MODULE_LOCK).exists():
                cleanup.callback(lock.unlink, missing_ok=True)
            path = pipeline.for_installer(toolchain, versions.choose(project))
            static_metadata.require_agreement(
                Job(toolchain, toolchain.plans[0]), dist_info_of(path)
            )
            folder.mkdir(parents=True, exist_ok=True)
            return Path(shutil.move(path, folder / path.name))


def editable_wheel(settings: ConfigSettings, folder: Path) -> Path:
    from wheelyard.backend import editable

    with selection.open_distribution(settings, in_place=True) as distribution:
        return editable.build(selection.toolchain_for(distribution, settings), settings, folder)


def sdist(settings: ConfigSettings, folder: Path) -> Path:
    with selection.open_distribution(settings, in_place=True) as distribution:
        project, version = distribution.project, versions.choose(distribution.project)
        stated = static_metadata.dist_info(distribution, version) or _dist_info_from_bazel(settings)
        is_in_subfolder = project.root != project.workspace and not project.sdist
        outside = _needed_outside(distribution, settings) if is_in_subfolder else set()
        return archive.write(archive.entries_of(distribution, stated, outside), stated, folder)


def _needed_outside(distribution: Distribution, settings: ConfigSettings) -> set[Path]:
    from wheelyard.release.build.builder import Builder
    from wheelyard.release.sdist import needed

    project, toolchain = distribution.project, selection.toolchain_for(distribution, settings)
    with workdir.locked(project, wait=True):
        toolchain.install(for_wheels=False)
        build = toolchain.plans[0].build
        return needed.outside_root(Builder(toolchain), build, versions.choose(project))


def metadata(settings: ConfigSettings, folder: Path) -> Path:
    with selection.open_distribution(settings, in_place=True) as distribution:
        toolchain = selection.toolchain_for(distribution, settings)
        stated = static_metadata.dist_info(distribution, versions.choose(distribution.project))
    requirements = toolchain.requirements(toolchain.plans[0].build.platform)
    info = stated.requiring(requirements) if stated else _dist_info_from_bazel(settings)
    dist_info = folder / f"{info.stem}.dist-info"
    for name, content in info.files.items():
        assert isinstance(content, bytes)
        (dist_info / name).parent.mkdir(parents=True, exist_ok=True)
        (dist_info / name).write_bytes(content)
    return dist_info


def _dist_info_from_bazel(settings: ConfigSettings) -> DistInfo:
    """Without a complete [project] table, only the target's wheel has the metadata."""
    with tempfile.TemporaryDirectory() as scratch:
        return dist_info_of(wheel(settings, Path(scratch)))
