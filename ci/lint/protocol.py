"""What the coordinator and its workers send each other, pickled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

PYTHON_SUFFIXES = (".py", ".pyi")


@dataclass(frozen=True)
class Finding:
    """One of pylint's messages."""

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
    """A file to lint, and pylint's name for it, which is like `pkg.__init__` for a package."""

    path: str
    name: str

    @property
    def module(self) -> str:
        return self.name.removesuffix(".__init__")


@dataclass(frozen=True)
class Inputs:
    """What a result rests on: the modules that were looked up, found or not, and other files."""

    modules: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Gate:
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
    environment: tuple[str, ...]
    editable: Mapping[str, str]
    """The packages that setuptools' editable installs place, by name."""


@dataclass(frozen=True)
class Plan:
    """What pylint makes of its config and a list of files."""

    sources: tuple[Source, ...]
    findings: tuple[Finding, ...]
    """About the config."""
    gate: Gate
    search: SearchPath
    setup: Inputs
    """The config, pylint itself and its plugins."""
    runs_init_hook: bool
    serial_checkers: tuple[str, ...]
    """Those that conclude from all the files, but cannot merge what several workers saw."""

    @property
    def owners(self) -> dict[str, Source]:
        """An import of a linted module's name gets the first linted file of that name."""
        return {source.module: source for source in reversed(self.sources)}


@dataclass(frozen=True)
class Outcome:
    """What one file gave, or the checks that span files."""

    findings: tuple[Finding, ...]
    crashed: bool
    parsed: bool = True
    statements: int = 0
    shared: bytes = b""
    """What the checks that span files need from this one. Only a worker can unpickle it."""
    inputs: Inputs = Inputs()
    parsed_files: tuple[str, ...] = ()
    """What the modules among the inputs were read from."""


@dataclass(frozen=True)
class Configure:
    """A worker's first request."""

    words: Sequence[str]
    mirror: tuple[str, str] | None
    """The repository, and the copy of a commit that stands in for it once the config is read."""


@dataclass(frozen=True)
class Survey:
    """Asks for a plan."""

    files: Sequence[str]


@dataclass(frozen=True)
class Begin:
    """With `serial`, this worker parses every file, then lints them in order, as pylint does."""

    plan: Plan
    serial: bool


@dataclass(frozen=True)
class Parse:
    """Only for a serial worker."""

    source: Source


@dataclass(frozen=True)
class Lint:
    """Asks for an outcome, and whether the worker should now be replaced."""

    source: Source


@dataclass(frozen=True)
class Conclude:
    """Asks for the findings that span files. pylint files them under the last one."""

    shared: Sequence[bytes]
    last: Source


Request = Configure | Survey | Begin | Parse | Lint | Conclude
