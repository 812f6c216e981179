"""Work out how to invoke pylint: its folder, config, Python and command line."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.ci.lint.protocol import PYTHON_SUFFIXES
from wheelyard.ci.lint.repository import Repository
from wheelyard.core.errors import UsageError
from wheelyard.core.files import expand_user

# In pylint's own search order.
_OWN_CONFIGS = ("pylintrc", "pylintrc.toml", ".pylintrc", ".pylintrc.toml")
_CONFIGS = (*_OWN_CONFIGS, "pyproject.toml", "setup.cfg", "tox.ini")
_PYLINT_SECTION = re.compile(
    r"""^\s*(\[\s*(tool\s*\.\s*)?"?pylint"?\s*[].]|(tool\.)?pylint\.[\w"' .-]+=)""", re.MULTILINE
)
_OUTPUT_OPTIONS = re.compile(r"-f|--output|--from-stdin")
_OPTIONS_WITH_FILE_VALUES = ("--ignore", "--init-hook")


@dataclass(frozen=True)
class Invocation:
    """How pylint runs. `folder` is its current folder, and only files below it are selected."""

    repository: Repository
    folder: Path
    python: Path
    args: tuple[str, ...]
    named_files: tuple[Path, ...]

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.folder)

    def possible_configs(self) -> Iterator[Path]:
        """Yield every path where a new config file could change which one pylint reads."""
        for folder in (self.folder, *self.folder.parents):
            yield from (folder / name for name in _CONFIGS)
        yield from (Path.home() / ".pylintrc", Path.home() / ".config/pylintrc")
        yield from (Path(path) for path in (os.environ.get("PYLINTRC"), "/etc/pylintrc") if path)


def resolve(rcfile: str | None, python: str | None, args: Sequence[str]) -> Invocation:
    here = Path.cwd().resolve()
    repository = Repository.containing(here)
    folders = [path for path in (here, *here.parents) if path.is_relative_to(repository.root)]
    config = _find_config(folders)
    folder = config.parent if config else repository.root
    if rcfile:
        config = expand_user(rcfile).resolve()
        if not config.is_file():
            raise UsageError(f"--rcfile: {config} is not a file")
    options, files = _split_options_and_files(args)
    if config:  # Name it, because pylint's own search skips a config that it cannot parse.
        options.insert(0, f"--rcfile={config}")
    return Invocation(repository, folder, _find_python(python, folders), tuple(options), files)


def _find_config(folders: Sequence[Path]) -> Path | None:
    for path in (folder / name for folder in folders for name in _CONFIGS):
        if path.is_file() and (
            path.name in _OWN_CONFIGS
            or _PYLINT_SECTION.search(path.read_text(encoding="utf-8-sig", errors="replace"))
        ):
            return path
    return None


def _split_options_and_files(args: Sequence[str]) -> tuple[list[str], tuple[Path, ...]]:
    options, files = [], []
    for previous, arg in zip(["", *args], args, strict=False):
        may_be_value = previous.startswith(_OPTIONS_WITH_FILE_VALUES) and "=" not in previous
        if _OUTPUT_OPTIONS.match(arg):
            raise UsageError(f"pylint's {arg} does not apply here", "Use --format, before the --.")
        if arg.startswith("-") or may_be_value or not arg.endswith(PYTHON_SUFFIXES):
            options.append(arg)
        elif Path(arg).is_file():
            files.append(Path(arg).parent.resolve() / Path(arg).name)
        else:
            raise UsageError(f"{arg} is not a file")
    return options, tuple(files)


def _find_python(requested: str | None, folders: Sequence[Path]) -> Path:
    if requested:
        path = expand_user(requested)
        if found := _python_in(path) or shutil.which(path):
            return Path(found).absolute()
        advice = "Name a Python, or a virtual environment."
        raise UsageError(f"--python: {requested} cannot be run", advice)
    environments = [folder / ".venv" for folder in folders]
    # pre-commit activates the hook's own environment, which is not the project's.
    if (active := os.environ.get("VIRTUAL_ENV")) and not os.environ.get("PRE_COMMIT"):
        environments.insert(0, Path(active))
    for environment in environments:
        if found := _python_in(environment):
            return Path(found).absolute()
        if (environment / "pyvenv.cfg").is_file():
            advice = "Recreate it, or choose another with --python."
            raise UsageError(f"the virtual environment {environment} has no working Python", advice)
    return Path(sys.executable)


def _python_in(environment: Path) -> str | None:
    return shutil.which("python", path=environment / ("Scripts" if os.name == "nt" else "bin"))
