"""Download all that a release needs, for `toolchains.install`, so that it can run offline."""

from collections.abc import Sequence

from wheelyard.core import console
from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import select
from wheelyard.core.project import Project
from wheelyard.release.build.builder import builders_for
from wheelyard.release.testing import requirements


def install(project: Project, only: Sequence[str]) -> None:
    for builder in builders_for(project, select(project.config.matrix, only)):
        store = builder.store
        for_tools = [] if only else store.components.host_compiler
        store.install([*builder.components(for_wheels=True), *for_tools])
        for job in builder.jobs:
            for build in job.plan.serves:
                try:
                    requirements.prefetch(job, build)
                except CheckError as error:  # The wheel test will fail if the packages matter.
                    console.warn(str(error))
