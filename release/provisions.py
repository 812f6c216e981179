"""Fetches all that a release needs, ahead of it."""

from collections.abc import Sequence

from wheelyard.bazel.runner import Bazel
from wheelyard.core import console
from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import select
from wheelyard.core.project import Project
from wheelyard.release.wheels import requirements
from wheelyard.toolchains.store import Store


def install(project: Project, only: Sequence[str]) -> None:
    builds, store = select(project.config.matrix, only), Store(project)
    to_run = [part for build in builds for part in store.components.to_run(build)]
    for_tools = [] if only else store.components.host_compiler
    store.install([*Bazel(project, store, builds).needs(), *to_run, *for_tools])
    for build in builds:
        try:
            requirements.fetch_ahead(project, store, build)
        except CheckError as error:  # The toolchains are whole, and the trial will tell.
            console.say(f"warning: {error}")
