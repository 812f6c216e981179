"""The work of each hook. Only those that build import the pipeline, so that the rest are quick."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from wheelyard.backend import selection
from wheelyard.backend.settings import Settings
from wheelyard.bazel.workspace_files import MODULE_LOCK
from wheelyard.core.project import Distribution
from wheelyard.release import version as versions
from wheelyard.release import workdir
from wheelyard.release.build import static_metadata
from wheelyard.release.dist_files import dist_info_of
from wheelyard.release.job import NativeJob
from wheelyard.release.sdist import archive
from wheelyard.release.wheel.pack import DistInfo


def wheel(settings: Settings, folder: Path) -> Path:
    from wheelyard.release import pipeline
    from wheelyard.release.build.builder import Builder
    from wheelyard.release.build.native import NativeBuilder

    with selection.open_distribution(settings, in_place=False) as distribution:
        project, job = distribution.project, selection.job_for(distribution, settings)
        version, arguments = versions.choose(project), selection.bazel_arguments(settings)
        with workdir.locked(project, wait=True), ExitStack() as cleanup:
            # Bazel writes this file, and the SBOM takes the modules' hashes from it.
            if not (lock := project.workspace / MODULE_LOCK).exists():
                cleanup.callback(lock.unlink, missing_ok=True)
            if isinstance(job, NativeJob):
                path = pipeline.for_this_machine(NativeBuilder(job, arguments), job, version)
            else:
                builder = Builder(job.distribution, [job.plan], arguments)
                path = pipeline.for_installer(builder, version)
            static_metadata.require_agreement(job, dist_info_of(path))
            folder.mkdir(parents=True, exist_ok=True)
            return Path(shutil.move(path, folder / path.name))


def editable_wheel(settings: Settings, folder: Path) -> Path:
    from wheelyard.backend import editable

    with selection.open_distribution(settings, in_place=True) as distribution:
        return editable.build(selection.job_for(distribution, settings), settings, folder)


def sdist(settings: Settings, folder: Path) -> Path:
    with selection.open_distribution(settings, in_place=True) as distribution:
        project, version = distribution.project, versions.choose(distribution.project)
        stated = static_metadata.dist_info(distribution, version) or _dist_info_from_bazel(settings)
        is_in_subfolder = project.root != project.workspace and not project.sdist
        outside = _needed_outside(distribution, settings) if is_in_subfolder else set()
        return archive.write(archive.entries_of(distribution, stated, outside), stated, folder)


def _needed_outside(distribution: Distribution, settings: Settings) -> set[Path]:
    from wheelyard.release.build.builder import Builder
    from wheelyard.release.build.native import NativeBuilder
    from wheelyard.release.sdist import needed

    project, job = distribution.project, selection.job_for(distribution, settings)
    arguments, version = selection.bazel_arguments(settings), versions.choose(project)
    with workdir.locked(project, wait=True):
        if isinstance(job, NativeJob):
            return needed.outside_root(NativeBuilder(job, arguments), job.plan.build, version)
        builder = Builder(job.distribution, [job.plan], arguments)
        builder.store.install(builder.components(for_wheels=False))
        return needed.outside_root(builder, job.plan.build, version)


def metadata(settings: Settings, folder: Path) -> Path:
    with selection.open_distribution(settings, in_place=True) as distribution:
        job = selection.job_for(distribution, settings)
        stated = static_metadata.dist_info(distribution, versions.choose(distribution.project))
    info = stated.requiring(job.nvidia_requirements) if stated else _dist_info_from_bazel(settings)
    dist_info = folder / f"{info.stem}.dist-info"
    for name, content in info.files.items():
        assert isinstance(content, bytes)
        (dist_info / name).parent.mkdir(parents=True, exist_ok=True)
        (dist_info / name).write_bytes(content)
    return dist_info


def _dist_info_from_bazel(settings: Settings) -> DistInfo:
    """Without a complete [project] table, only the target's wheel has the metadata."""
    with tempfile.TemporaryDirectory() as scratch:
        return dist_info_of(wheel(settings, Path(scratch)))
