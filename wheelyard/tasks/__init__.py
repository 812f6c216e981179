"""The Invoke tasks. A project's `tasks.py` is `from wheelyard.tasks import namespace`."""

from collections.abc import Mapping
from types import ModuleType

from invoke.collection import Collection

from wheelyard.tasks import compare, github, lint, release, releases, repository, toolchains

__all__ = ["merged_with", "namespace"]

namespace = Collection(
    *release.TASKS,
    *compare.TASKS,
    *repository.TASKS,
    *lint.TASKS,
    Collection("github", *github.TASKS),
    Collection("releases", *releases.TASKS, *compare.RELEASES_TASKS),
    Collection("toolchains", *toolchains.TASKS),
)


def merged_with(variables: Mapping[str, object]) -> Collection:
    """Merge the tasks of a `tasks.py`, given its `globals()`, with ours. Its names win."""
    module = ModuleType("tasks")
    vars(module).update(variables)
    merged = Collection.from_module(module)
    taken = {*merged.task_names, *merged.collections}
    taken.update(alias for aliases in merged.task_names.values() for alias in aliases)
    for name in namespace.tasks.keys() - taken:
        merged.add_task(namespace.tasks[name], name)
    for name in namespace.collections.keys() - taken:
        merged.add_collection(namespace.collections[name], name)
    return merged
