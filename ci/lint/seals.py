"""What each cached step rests on. A result is reused while its seal comes out the same."""

import os
from collections.abc import Sequence

from wheelyard.ci.lint.protocol import Conclude, Inputs, Outcome, Source
from wheelyard.ci.lint.setting import Setting
from wheelyard.ci.lint.snapshot import Snapshot, State, combine


def of_plan(snapshot: Snapshot, setting: Setting, files: Sequence[str]) -> State:
    paths = [snapshot.folder / file for file in files]
    real = [path.resolve() for path in paths]
    folders = {path.parent for path in paths + real}
    above = {parent for folder in folders for parent in (folder, *folder.parents)}
    # A module is named after the packages above it, unless the top one is shadowed.
    naming = Inputs(
        modules=tuple(sorted({file.partition(os.sep)[0] for file in files if os.sep in file})),
        files=tuple(sorted(str(at / f"__init__.py{stub}") for at in above for stub in ("", "i"))),
    )
    variables = sorted(f"{name}={value}" for name, value in os.environ.items())
    return combine(
        snapshot.setup,
        snapshot.of(naming),
        *(snapshot.file(str(config)) for config in setting.possible_configs()),
        *(variable for variable in variables if variable.startswith(("PYTHON", "PYLINT"))),
        *files,
        *map(str, real),
    )


def of_outcome(snapshot: Snapshot, source: Source, outcome: Outcome) -> State:
    own = snapshot.file(source.path)
    return combine(snapshot.setup, source.name, own, snapshot.of(outcome.inputs))


def of_conclusion(snapshot: Snapshot, request: Conclude) -> State:
    return combine(snapshot.setup, str(request.last), *map(State.of, request.shared))
