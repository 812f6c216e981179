"""The Invoke tasks. A project's `tasks.py` is `from wheelyard.tasks import namespace`."""

from invoke.collection import Collection

from wheelyard.tasks import release, toolchains

__all__ = ["namespace"]

namespace = Collection(*release.TASKS, Collection("toolchains", *toolchains.TASKS))
