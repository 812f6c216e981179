"""The requests and replies that the main process and its workers exchange as pickles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

PYTHON_SUFFIXES = (".py", ".pyi")
JSON_KEYS = (
    *("type", "module", "obj", "line", "column", "endLine", "endColumn"),
    *("path", "symbol", "message", "message-id"),
)


@dataclass(frozen=True)
class Finding:
    """One of pylint's messages. Its fields are those of pylint's JSON, in `JSON_KEYS`' order."""

    category: str
    module: str
    obj: str
    line: int
    column: int
    end_line: int | None
    end_column: int | None
    path: str
    symbol: str
    message: str
    message_id: str


@dataclass(frozen=True)
class Source:
    """A file to lint, and pylint's name for it, such as `pkg.__init__` for a package."""

    path: str
    name: str

    @property
    def module(self) -> str:
        return self.name.removesuffix(".__init__")


@dataclass(frozen=True)
class Inputs:
    """What a result depends on: the modules that were looked up, found or not, and other files."""

    modules: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExitRules:
    """The options that decide whether pylint's run fails."""

    evaluation: str
    fail_under: float
    fail_on: frozenset[str]
    exit_zero: bool


@dataclass(frozen=True)
class SearchPath:
    """Where imports are looked for."""

    folder: str
    """The worker's current folder."""
    roots: tuple[str, ...]
    """The folders that pylint puts first, because they hold the files to lint."""
    sys_path: tuple[str, ...]
    editable: Mapping[str, str]
    """The paths of setuptools' editable installs, by package name."""


@dataclass(frozen=True)
class Plan:
    """What pylint derives from its config and a list of files, before it lints any."""

    sources: tuple[Source, ...]
    findings: tuple[Finding, ...]
    """Findings about the config."""
    exit_rules: ExitRules
    search: SearchPath
    setup: Inputs
    """The config, pylint itself and its plugins."""
    runs_init_hook: bool
    serial_checkers: tuple[str, ...]
    """Cross-file checkers that lack map and reduce, so that one worker must see every file."""

    @property
    def sources_by_module(self) -> dict[str, Source]:
        """Map each module name to its first linted file, which is the one that imports get."""
        return {source.module: source for source in reversed(self.sources)}


@dataclass(frozen=True)
class LintResult:
    """The result of linting one file, or of the cross-file checks."""

    findings: tuple[Finding, ...]
    crashed: bool
    parsed: bool = True
    statements: int = 0
    map_data: bytes = b""
    """What the cross-file checks need from this file. Only a worker can unpickle it."""
    inputs: Inputs = Inputs()
    parsed_files: tuple[str, ...] = ()
    """The files that the input modules were parsed from."""


class Configure(NamedTuple):
    """Read the config and command line. This is a worker's first request."""

    args: Sequence[str]
    redirect: tuple[str, str] | None
    """The repository, and the base checkout that replaces it once the config is read."""


class MakePlan(NamedTuple):
    """Reply with the `Plan` for these files."""

    files: Sequence[str]


class Open(NamedTuple):
    """Open the checkers. A `serial` worker parses every file before it lints any, like pylint."""

    plan: Plan
    serial: bool


class Parse(NamedTuple):
    """Parse a file for later. Only a serial worker gets this request."""

    source: Source


class Lint(NamedTuple):
    """Reply with the file's `LintResult`, and whether the worker is over its memory limit."""

    source: Source


class CrossCheck(NamedTuple):
    """Reply with the cross-file checks' `LintResult`. pylint reports them on the `last` file."""

    map_data: Sequence[bytes]
    last: Source


Request = Configure | MakePlan | Open | Parse | Lint | CrossCheck
