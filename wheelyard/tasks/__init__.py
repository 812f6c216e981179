"""The Invoke tasks. A project's `tasks.py` is `from wheelyard.tasks import namespace`."""

from invoke.collection import Collection

from wheelyard.tasks import github, lint, release, releases, toolchains

__all__ = ["namespace"]

namespace = Collection(
    *release.TASKS,
    *lint.TASKS,
    Collection("github", *github.TASKS),
    Collection("releases", *releases.TASKS),
    Collection("toolchains", *toolchains.TASKS),
)
