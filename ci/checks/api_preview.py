"""Build a checkout's wheels and compare them with its last release, as for a pull request."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from packaging.version import Version

from wheelyard.core import files
from wheelyard.core import version as versions
from wheelyard.core.errors import ConfigError, PublishError
from wheelyard.core.matrix import first_of_each_platform
from wheelyard.core.project import Project
from wheelyard.release import pipeline
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.compare.inputs import Input
from wheelyard.release.dist.files import DistFile
from wheelyard.release.gate import api_check
from wheelyard.release.publish.catalog import baseline, catalog_files
from wheelyard.release.publish.catalog.model import Catalog
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import AccessDenied
from wheelyard.release.run import Request


def run(request: Request, at: str | None, *, anonymous: bool) -> Comparison:
    """Nothing is built unless there is a release to compare with."""
    project, settings = request.project, request.project.config.api
    if settings.on_break == "ignore":
        return api_check.IGNORED
    try:
        project.require_wheel()
    except ConfigError:
        return Comparison.skipped("the config has no wheel")
    where = (at, Path.cwd()) if at else (project.config.publish.to, project.root)
    try:
        storage = open_destination(*where, anonymous=anonymous)
        catalog = catalog_files.read(storage)[0]
    except PublishError as error:
        is_private = anonymous and isinstance(error, AccessDenied)
        reason = f"{where[0]} cannot be read without credentials" if is_private else str(error)
        return Comparison.skipped(reason)
    if not baseline.finals(catalog):
        return Comparison.skipped(f"no final version is published in {where[0]}")
    version = _version(project, catalog)
    # Between releases, the project's version is often still the published one.
    if version and not baseline.choose(catalog, version, or_equal=True):
        return api_check.nothing_before(version)
    with tempfile.TemporaryDirectory(prefix="wheelyard-compare-") as folder:
        wheels = _build(request, version, Path(folder))
        previous = baseline.choose(catalog, wheels[0].release, or_equal=True)
        if previous is None:
            return api_check.nothing_before(wheels[0].release)
        old = baseline.wheels_of(storage, previous, only_built=True)
        new = list(map(Input.of, wheels))
        return api_check.compare(old, new, settings, list(_unbuilt(project, wheels, new)))


def _build(request: Request, version: Version | None, out: Path) -> list[DistFile]:
    """One Python shows the API, and an sdist's test would build everything again."""
    builds = request.builds
    if not request.project.config.wheels:  # A pure wheel's test needs its siblings on each Python.
        builds = first_of_each_platform(builds)
    only = [str(build) for build in builds]
    config = msgspec.structs.replace(request.project.config, sdist=False)
    logs = request.project.artifacts / "compare"  # Keeps the junit.xml of an earlier `test`.
    files.make_output_folder(request.project.artifacts)
    project = replace(request.project, config=config, artifacts_folder=logs)
    request = replace(request, project=project, only=only, out_option=out)
    built = pipeline.build(request, version, with_tests=False)
    return [one for one in built if one.is_wheel]


def _version(project: Project, catalog: Catalog) -> Version | None:
    version = versions.choose(project)
    if version and project.config.version_from_tags and version < min(baseline.finals(catalog)):
        return versions.following(baseline.finals(catalog))  # A shallow clone has no tags.
    return version


def _unbuilt(project: Project, wheels: Sequence[DistFile], new: Sequence[Input]) -> Iterator[Input]:
    """The rest of the matrix, so that it does not count as dropped."""
    for distribution in project.distributions:
        own = [one for one in new if distribution.may_be(one.project)]
        done = {one.record.build for one in wheels if distribution.may_be(one.project)}
        name = (distribution.name or own[0].project).replace("-", "_")
        for plan in distribution.config.plans:
            for tag in () if str(plan.build) in done else plan.tags:
                file = f"{name}-{distribution.labelled(new[0].version)}-{tag}.whl"
                yield replace((own or new)[0], name=file, variant=distribution.config.variant)
