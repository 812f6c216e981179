"""The end of `init`'s output: the wheel's files, the open questions, and the next commands."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from wheelyard.ci.init.detection import Detection
from wheelyard.core.config import KEY
from wheelyard.core.errors import ConfigError
from wheelyard.core.project import Distribution, Project
from wheelyard.release.build import contents

_MAX_FILES = 40


def lines(
    project: Project | None, detected: Detection | None, asked: Sequence[str]
) -> Iterator[str]:
    """`project` is None if its config cannot be loaded."""
    distributions = project.distributions if project else []
    has_wheel = all(one.config.defines_wheel for one in distributions)
    if distributions and has_wheel and (names := sorted(_files(distributions[0], detected))):
        yield from ("", "The wheel's files:", *(f"  {name}" for name in names[:_MAX_FILES]))
        if names[_MAX_FILES:]:
            yield f"  and {len(names) - _MAX_FILES} more"
    if questions := project.config.unanswered if project else asked:
        yield from ("", f"No wheel is built until you settle these, and empty {KEY}.unanswered:")
        yield from (f"- {question}" for question in questions)
    yield from ("", f"Review [{KEY}] in pyproject.toml. Then run:")
    yield "  wheelyard toolchains.lock    # Writes wheelyard.lock. Commit it with these files."
    if not has_wheel:
        yield "  wheelyard test"
        return
    yield "  wheelyard build --list       # Shows the files of a built wheel."
    name = (distributions[0].name if distributions else None) or (detected and detected.name)
    newest = shlex.quote(f"{name or 'NAME'}>0")
    yield "  wheelyard build"
    yield f"  wheelyard compare {newest} dist    # If it is on PyPI: lists what would be lost."
    yield "  wheelyard release"


def _files(distribution: Distribution, detected: Detection | None) -> Iterator[str]:
    if distribution.config.files:
        with suppress(ConfigError):  # A build names the cause.
            yield from (member.path for member in contents.from_sources(distribution))
        yield from (f"{entry} (from {label})" for entry, label in distribution.labels.items())
    elif distribution.config.command and detected and detected.own_build:
        yield from map(str, detected.own_build.members)
        yield from (f"{one.replace('.', '/')}.*.so" for one in detected.own_build.extensions)
