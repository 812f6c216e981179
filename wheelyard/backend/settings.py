"""Parse the config settings that an installer passes on, as from `pip install -C debug=true`."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from wheelyard.core.errors import UsageError, suggest

Given = str | list[str]
"""A setting that is given several times arrives as a list."""

_SWITCHES = {"cuda": True, "debug": False, "native": False, "rebuild": True, "verbose": False}
_TRUE, _FALSE = ("true", "1", "yes", "on", ""), ("false", "0", "no", "off")


@dataclass(frozen=True, kw_only=True)
class ConfigSettings:
    """The config settings. docs/guides/backend.md describes them."""

    bazel_flags: tuple[str, ...]
    distribution: str | None
    variant: str | None
    cuda: bool
    debug: bool
    native: bool
    rebuild: bool
    verbose: bool


def parse(given: Mapping[str, Given] | None) -> ConfigSettings:
    values = {
        key.lower().replace("_", "-"): [value] if isinstance(value, str) else value
        for key, value in (given or {}).items()
    }
    known = ["bazel-flags", "distribution", "variant", *_SWITCHES]
    for key in sorted(values.keys() - set(known)):
        raise UsageError(f'wheelyard has no config setting "{key}"', suggest(key, known))
    try:
        flags = tuple(word for text in values.get("bazel-flags", ()) for word in shlex.split(text))
    except ValueError as error:
        problem = f"the config setting bazel-flags cannot be split: {error}"
        raise UsageError(problem, "Quote it as for a shell.") from error
    switches = {key: _switch(key, values[key][-1]) for key in _SWITCHES if key in values}
    name, label = (
        values[one][-1] if one in values else None for one in ("distribution", "variant")
    )
    return ConfigSettings(
        bazel_flags=flags, distribution=name, variant=label, **_SWITCHES | switches
    )


def _switch(key: str, value: str) -> bool:
    if value.lower() not in (*_TRUE, *_FALSE):
        raise UsageError(f'the config setting {key} cannot be "{value}"', "Write true or false.")
    return value.lower() in _TRUE
