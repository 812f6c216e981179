"""The whole job of `init`. It only ever adds: to a file's end, or a new file."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from wheelyard.ci.init import compose, query, targets, workflows
from wheelyard.ci.init.findings import Findings
from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.stated import Stated
from wheelyard.core import console, files, git, project, tables
from wheelyard.core.config import KEY
from wheelyard.core.errors import ConfigError, WheelyardError

_TASKS = "from wheelyard.tasks import namespace  # noqa: F401\n"
_BESIDE_OWN_TASKS = """
from wheelyard.tasks import merged_with  # noqa: E402

ns = merged_with(globals())
"""


def run(root: Path, workflows_from: str | None, *, asks_bazel: bool = True) -> Iterator[str]:
    """What was done, and what to do next."""
    root, source = root.resolve(), workflows_from or workflows.installed_from()
    if (nearest := project.nearest_pyproject(root)) and not (root / "pyproject.toml").exists():
        root = nearest[0].parent
    callers = _callers(root, source)
    config, notes = _config(root, asks_bazel=asks_bazel)
    additions = {root / "pyproject.toml": config, **_tasks(root), **callers}
    for path, text in additions.items():
        verb = "kept" if not text else "added to" if path.exists() else "wrote"
        if text:
            files.append_lines(path, text)
        yield f"{verb:<8} {os.path.relpath(path)}"
    yield from (f"note     {note}" for note in notes)
    yield ""
    has_wheel = True
    try:
        has_wheel = all(
            distribution.config.defines_wheel for distribution in project.find(root).distributions
        )
        yield f"Read [{KEY}] in pyproject.toml. Then run:"
    except ConfigError as error:
        yield f"The config needs your hand: {error}. {error.advice}\nThen run:"
    yield "  wheelyard toolchains.lock    # Writes wheelyard.lock. Commit it with these files."
    yield from (
        ("  wheelyard release --dry-run", "  wheelyard release")
        if has_wheel
        else ("  wheelyard test",)
    )
    if any(b"@COMMIT" in tables.read_bytes(path) for path in callers):
        yield "In the workflows, replace OWNER and COMMIT by those of wheelyard on GitHub."


def _config(root: Path, *, asks_bazel: bool) -> tuple[str, list[str]]:
    """The text to add to pyproject.toml, and notes on it."""
    path, sources = root / "pyproject.toml", Sources(root, project.workspace_of(root))
    before = tables.read_toml(path) if path.exists() else {}
    if isinstance(tools := before.get("tool"), dict) and "wheelyard" in tools:
        return "", []
    try:
        tomllib.loads(f"{tables.read_text(path) if before else ''}\n[{KEY}]")
    except tomllib.TOMLDecodeError as error:
        advice = "Write `tool` as [tool.NAME] tables, not in braces."
        raise ConfigError(str(path), f"[{KEY}] cannot be added: {error}", advice) from error
    stated, found = Stated(sources, before), targets.Targets()
    if asks_bazel:
        try:
            found = query.ask(sources, stated.pip_hubs)
        except WheelyardError as error:
            console.say(f"warning: Bazel cannot be asked: {error}\n{error.advice}".rstrip())
    found.add(
        rule
        for rule in targets.from_build_files(sources)
        if not found.is_queried or "/".join(rule.package.parts) in found.broken_packages
    )
    composed = compose.compose(Findings(stated, found))
    if not found.is_queried:
        composed.notes.insert(
            0, "The BUILD files were read without Bazel, so macros may hide targets."
        )
    return "\n" * bool(before) + composed.text, composed.notes


def _tasks(root: Path) -> dict[Path, str]:
    package = root / "tasks/__init__.py"
    path = package if package.exists() and not (root / "tasks.py").exists() else root / "tasks.py"
    before = tables.read_bytes(path) if path.exists() else b""
    if re.search(rb"(?m)^[^#\n]*\b(from|import) wheelyard\b", before):
        return {path: ""}
    return {path: f"\n{_BESIDE_OWN_TASKS}" if before.strip() else _TASKS}


def _callers(root: Path, source: str | None) -> dict[Path, str]:
    top = Path(git.query(root, "rev-parse", "--show-toplevel") or root)
    texts = workflows.callers(root.relative_to(top).as_posix(), source)
    return {top / name: "" if (top / name).exists() else text for name, text in texts.items()}
