"""Where pylint runs: its folder, its config, its Python and its command line."""

import codecs
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.ci.lint.protocol import PYTHON_SUFFIXES
from wheelyard.ci.lint.repository import Repository
from wheelyard.core.errors import ConfigError, UsageError
from wheelyard.core.files import expand_user

# In pylint's own order.
_OWN_CONFIGS = ("pylintrc", "pylintrc.toml", ".pylintrc", ".pylintrc.toml")
_SHARED_CONFIGS = ("pyproject.toml", "setup.cfg", "tox.ini")
_PYLINT_SECTION = re.compile(
    r"""^\s*(\[\s*(tool\s*\.\s*)?"?pylint"?\s*[].]|(tool\.)?pylint\.[\w"' .-]+=)""", re.MULTILINE
)
_OUTPUT_OPTIONS = re.compile(r"-f|--output|--from-stdin")
_TAKES_FILE_NAMES = ("--ignore", "--init-hook")


@dataclass(frozen=True)
class Setting:
    """`folder` is pylint's current folder, and only files below it are chosen."""

    repository: Repository
    folder: Path
    python: Path
    words: tuple[str, ...]
    named_files: tuple[Path, ...]

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.folder)

    def possible_configs(self) -> Iterator[Path]:
        """Where a config that appears could become the one that pylint reads."""
        for folder in (self.folder, *self.folder.parents):
            yield from (folder / name for name in (*_OWN_CONFIGS, *_SHARED_CONFIGS))
        yield from (Path.home() / ".pylintrc", Path.home() / ".config/pylintrc")
        yield from map(Path, filter(None, [os.environ.get("PYLINTRC"), "/etc/pylintrc"]))


def find(rcfile: str | None, python: str | None, words: Sequence[str]) -> Setting:
    here = Path.cwd().resolve()
    repository = Repository.around(here)
    folders = [path for path in (here, *here.parents) if path.is_relative_to(repository.root)]
    config = next((config for folder in folders for config in _configs_in(folder)), None)
    folder = config.parent if config else repository.root
    if rcfile:
        config = expand_user(rcfile).resolve()
        if not config.is_file():
            raise UsageError(f"--rcfile: {config} is not a file")
    if config and config.suffix == ".toml" and config.read_bytes().startswith(codecs.BOM_UTF8):
        advice = "Save it as UTF-8 without one."
        raise ConfigError(str(config), "pylint cannot read TOML with a byte-order mark", advice)
    options, files = _split(words)
    # Named outright, because pylint's own search passes over a config that it cannot parse.
    named_config = [f"--rcfile={config}"] if config else []
    return Setting(repository, folder, _python(python, folders), (*named_config, *options), files)


def _configs_in(folder: Path) -> Iterator[Path]:
    for name in (*_OWN_CONFIGS, *_SHARED_CONFIGS):
        path = folder / name
        if path.is_file() and (
            name in _OWN_CONFIGS
            or _PYLINT_SECTION.search(path.read_text(encoding="utf-8-sig", errors="replace"))
        ):
            yield path


def _split(words: Sequence[str]) -> tuple[list[str], tuple[Path, ...]]:
    """Into pylint's options, and files."""
    options, files = [], []
    for earlier, word in zip(["", *words], words, strict=False):
        may_be_value = earlier.startswith(_TAKES_FILE_NAMES) and "=" not in earlier
        if _OUTPUT_OPTIONS.match(word):
            raise UsageError(f"pylint's {word} does not apply here", "Use --format, before the --.")
        if word.startswith("-") or may_be_value or not word.endswith(PYTHON_SUFFIXES):
            options.append(word)
        elif Path(word).is_file():
            files.append(Path(word).parent.resolve() / Path(word).name)
        else:
            raise UsageError(f"{word} is not a file")
    return options, tuple(files)


def _python(chosen: str | None, folders: Sequence[Path]) -> Path:
    if chosen:
        path = expand_user(chosen)
        if found := _python_in(path) or shutil.which(path):
            return Path(found).absolute()
        advice = "Name a Python, or a virtual environment."
        raise UsageError(f"--python: {chosen} cannot be run", advice)
    # pre-commit activates the hook's own environment, which is not the project's.
    active = None if os.environ.get("PRE_COMMIT") else os.environ.get("VIRTUAL_ENV")
    environments = ([Path(active)] if active else []) + [folder / ".venv" for folder in folders]
    for environment in environments:
        if found := _python_in(environment):
            return Path(found).absolute()
        if (environment / "pyvenv.cfg").is_file():
            advice = "Make it again, or choose another with --python."
            raise UsageError(f"the virtual environment {environment} has lost its Python", advice)
    return Path(sys.executable)


def _python_in(environment: Path) -> str | None:
    return shutil.which("python", path=environment / ("Scripts" if os.name == "nt" else "bin"))
