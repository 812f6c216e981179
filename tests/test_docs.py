"""The manual names the whole public interface."""

import re

from msgspec import inspect

from support.projects import REPOSITORY
from wheelyard.core.config import Config
from wheelyard.tasks import namespace


def page(name):
    return (REPOSITORY / name).read_text(encoding="utf-8")


def keys_of(kind, prefix=""):
    for member in getattr(kind, "types", [kind]):
        if isinstance(member, inspect.DictType):
            yield from keys_of(member.value_type, f"{prefix}PLATFORM.")
        for field in getattr(member, "fields", []):
            key = prefix + field.encode_name
            yield from list(keys_of(field.type, f"{key}.")) or [key]


def test_each_config_key_has_a_row():
    rows = re.findall(r"^\| `([\w.-]+)` \|", page("docs/configuration.md"), re.MULTILINE)
    assert sorted(rows) == sorted(keys_of(inspect.type_info(Config)))


def test_each_task_has_a_row_with_its_flags():
    rows = dict(re.findall(r"^\| `([a-z.]+) (.*?)` \|", page("docs/tasks.md"), re.MULTILINE))
    for context in namespace.to_contexts():
        flags = {flag for flag, argument in context.flags.items() if not argument.positional}
        assert set(re.findall(r"--[\w-]+", rows.pop(context.name))) == flags
    assert rows == {}


def test_ci_runs_the_readmes_test_command():
    (command,) = (line for line in page("README.md").splitlines() if line.endswith("pytest"))
    assert command in page(".ci/run")
