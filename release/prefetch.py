"""Fetches all that a release needs, ahead of it."""

from collections.abc import Sequence

from wheelyard.core import console
from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import select
from wheelyard.core.project import Project
from wheelyard.release.testing import requirements
from wheelyard.release.workshop import benches_for


def install(project: Project, only: Sequence[str]) -> None:
    for bench in benches_for(project, select(project.config.matrix, only)):
        store = bench.builder.store
        for_tools = [] if only else store.components.host_compiler
        store.install([*bench.needs(for_wheels=True), *for_tools])
        for build in (build for plan in bench.plans for build in plan.serves):
            try:
                requirements.fetch_ahead(bench.distribution, store, build)
            except CheckError as error:  # The toolchains are whole, and the trial will tell.
                console.say(f"warning: {error}")
