"""The Invoke tasks. A project's `tasks.py` is `from wheelyard.tasks import namespace`."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from invoke.collection import Collection
from invoke.tasks import Task

from wheelyard.tasks import compare, github, release, releases, repository, toolchains

__all__ = ["merged_with", "namespace"]


def _tasks_in(module: ModuleType) -> "list[Task[Any]]":
    return [one for one in vars(module).values() if isinstance(one, Task)]


namespace = Collection(
    *_tasks_in(release),
    compare.compare,
    *_tasks_in(repository),
    Collection("github", *_tasks_in(github)),
    Collection("releases", *_tasks_in(releases), compare.compare_with_release),
    Collection("toolchains", *_tasks_in(toolchains)),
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
