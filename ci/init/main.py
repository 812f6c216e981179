"""Run `init`. It creates files or appends to them, and never edits existing text."""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wheelyard.bazel import launcher
from wheelyard.ci.init import (
    compose,
    metadata,
    origin,
    other_wheels,
    own_build,
    query,
    summary,
    targets,
    workflows,
)
from wheelyard.ci.init.cibuildwheel import Cibuildwheel
from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.draft import Draft
from wheelyard.ci.init.settings import ProjectFiles
from wheelyard.ci.init.sources import Sources
from wheelyard.core import files, git, project, tables, validation
from wheelyard.core.config import KEY
from wheelyard.core.errors import ConfigError
from wheelyard.core.matrix import Build
from wheelyard.toolchains import bazel_version

_NEW_TASKS_FILE = "from wheelyard.tasks import namespace  # noqa: F401\n"
_APPENDED_TO_TASKS_FILE = """

from wheelyard.tasks import merged_with  # noqa: E402

ns = merged_with(globals())
"""


def run(root: Path, workflows_from: str | None, *, use_bazel: bool = True) -> Iterator[str]:
    """Write the files, and yield the lines that report what was done and what to do next."""
    root, source = root.resolve(), workflows_from or origin.on_github()
    if (nearest := project.nearest_pyproject(root)) and not (root / "pyproject.toml").exists():
        root = nearest[0].parent
    _workflow_additions(root, source, ())  # It refuses a wrong `source` before the long steps.
    text, draft, detected = _config_addition(root, workflows_from, use_bazel=use_bazel)
    yield from _append({root / "pyproject.toml": text, **_tasks_addition(root)})
    try:
        loaded, problem = project.find(root), ""
    except ConfigError as error:
        loaded, problem = None, f"Fix the config first: {error}. {error.advice}"
    callers = _workflow_additions(root, source, _matrix_in(root))
    yield from _append(callers)
    yield from (f"note     {note}" for note in draft.notes)
    yield from summary.lines(loaded, detected, draft.questions)
    if problem and not draft.questions:
        yield problem
    if any(b"@COMMIT" in tables.read_bytes(path) for path in callers):
        yield "In the workflows, replace OWNER and COMMIT with wheelyard's GitHub owner and commit."


def _matrix_in(root: Path) -> list[Build]:
    """An open question may keep the whole project from loading."""
    with suppress(ConfigError):
        return validation.parse(
            tables.read_toml(root / "pyproject.toml")["tool"]["wheelyard"]
        ).matrix
    return []


def _append(additions: dict[Path, str]) -> Iterator[str]:
    for path, text in additions.items():
        verb = "kept"
        if text:
            verb = "added to" if path.exists() else "wrote"
            files.append_lines(path, text)
        yield f"{verb:<8} {os.path.relpath(path)}"


def _config_addition(
    root: Path, source: str | None, *, use_bazel: bool
) -> tuple[str, Draft, Detection | None]:
    """The text to append to pyproject.toml, and where it comes from."""
    path, sources = root / "pyproject.toml", Sources(root, project.workspace_of(root))
    pyproject = tables.read_toml(path) if path.exists() else {}
    settings = ProjectFiles(sources, pyproject)
    if isinstance(tools := pyproject.get("tool"), dict) and "wheelyard" in tools:
        draft = Draft()
        with suppress(ConfigError):  # `run` reports it.
            configs = project.find(root).config.distributions.values()
            if all(one.files or one.target for one in configs):
                metadata.add_build_system(settings, draft, source)
        return draft.text and f"\n{draft.text}", draft, None
    try:
        tomllib.loads(f"{tables.read_text(path) if pyproject else ''}\n[{KEY}]")
    except tomllib.TOMLDecodeError as error:
        advice = "Write `tool` as [tool.NAME] tables, not in braces."
        raise ConfigError(str(path), f"[{KEY}] cannot be added: {error}", advice) from error
    launcher.require_supported(bazel_version.requested(sources.workspace))
    found = query.load_targets(sources, settings.pip_hubs) if use_bazel else targets.Targets()
    found.add(
        rule
        for rule in targets.parse_build_files(sources)
        if not found.is_queried or "/".join(rule.package.parts) in found.broken_packages
    )
    detected = Detection(sources, settings, found, own_build.ask(settings))
    draft = compose.draft_config(detected)
    if detected.has_wheel and not detected.uses_command:
        metadata.add_build_system(settings, draft, source)
    return f"\n{draft.text}" if pyproject else draft.text, draft, detected


def _tasks_addition(root: Path) -> dict[Path, str]:
    package = root / "tasks/__init__.py"
    path = package if package.exists() and not (root / "tasks.py").exists() else root / "tasks.py"
    existing = tables.read_bytes(path) if path.exists() else b""
    if re.search(rb"(?m)^[^#\n]*\b(from|import) wheelyard\b", existing):
        return {path: ""}
    return {path: _APPENDED_TO_TASKS_FILE if existing.strip() else _NEW_TASKS_FILE}


def _workflow_additions(root: Path, source: str | None, matrix: Sequence[Build]) -> dict[Path, str]:
    top = Path(git.query(root, "rev-parse", "--show-toplevel") or root)
    folder, jobs = root.relative_to(top).as_posix(), {}
    if matrix:
        pyproject = tables.read_toml(root / "pyproject.toml")
        if theirs := Cibuildwheel.find(
            ProjectFiles(Sources(root, project.workspace_of(root)), pyproject)
        ):
            jobs = other_wheels.jobs(theirs, folder, matrix)
    texts = workflows.callers(folder, source, jobs)
    return {top / name: "" if (top / name).exists() else text for name, text in texts.items()}
