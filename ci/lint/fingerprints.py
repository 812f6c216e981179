"""Fingerprint the inputs of each cached step. A result is reused until its fingerprint changes."""

import os
from collections.abc import Sequence

from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.protocol import CrossCheck, Inputs, LintResult, Source
from wheelyard.ci.lint.snapshot import Fingerprint, Snapshot, combine


def for_plan(snapshot: Snapshot, invocation: Invocation, files: Sequence[str]) -> Fingerprint:
    paths = [snapshot.folder / file for file in files]
    resolved = [path.resolve() for path in paths]
    folders = {path.parent for path in paths + resolved}
    above = {parent for folder in folders for parent in (folder, *folder.parents)}
    # A module is named after the packages above it, unless the top one is shadowed.
    top_packages = {file.partition(os.sep)[0] for file in files if os.sep in file}
    inits = [str(folder / name) for folder in above for name in ("__init__.py", "__init__.pyi")]
    variables = sorted(f"{name}={value}" for name, value in os.environ.items())
    return combine(
        snapshot.setup,
        snapshot.inputs(Inputs(tuple(sorted(top_packages)), tuple(sorted(inits)))),
        *(snapshot.file(str(config)) for config in invocation.possible_configs()),
        *(variable for variable in variables if variable.startswith(("PYTHON", "PYLINT"))),
        *files,
        *map(str, resolved),
    )


def for_file(snapshot: Snapshot, source: Source, result: LintResult) -> Fingerprint:
    content = snapshot.file(source.path)
    return combine(snapshot.setup, source.name, content, snapshot.inputs(result.inputs))


def for_cross_check(snapshot: Snapshot, request: CrossCheck) -> Fingerprint:
    return combine(snapshot.setup, str(request.last), *map(Fingerprint.of, request.map_data))
