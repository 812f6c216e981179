"""Every failure that wheelyard expects, with its exit status."""

import difflib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wheelyard.core.symptoms import Symptom


class WheelyardError(Exception):
    """An expected failure, shown without a traceback: the problem, then the advice."""

    exit_status = 1
    # `bisect` compares failures by these, and repeats only the build that failed.
    symptoms: "Sequence[Symptom]" = ()
    build = ""
    packages: Sequence[str] = ()

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


class UsageError(WheelyardError):
    """The command line asks for something impossible."""

    exit_status = 2


class ConfigError(UsageError):
    """A file of the project is wrong."""

    def __init__(self, where: str, problem: str, advice: str = "") -> None:
        super().__init__(f"{where}: {problem}", advice)


class NoProjectError(ConfigError):
    """No pyproject.toml has wheelyard's table."""


class ToolchainError(WheelyardError):
    """A toolchain could not be locked or installed."""


class BuildError(WheelyardError):
    """Bazel could not build, or a Bazel test failed."""


class CheckError(WheelyardError):
    """A wheel failed its audit or its wheel test, or has no record of passing."""


class PublishError(WheelyardError):
    """A destination cannot be read, or cannot take a release."""


class LintError(WheelyardError):
    """pylint's findings fail the run, or pylint itself failed."""


class GitHubError(WheelyardError):
    """A request to GitHub failed. Others may still succeed."""


class AccessError(WheelyardError):
    """GitHub will refuse further requests too: a permission is missing, or a limit is used up."""


def suggest(typed: str, choices: Iterable[str]) -> str:
    """Advice that names the nearest choice, or all of them where none is near."""
    known = list(choices)
    nearest = difflib.get_close_matches(typed.lower(), known, n=1, cutoff=0.7)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Choose from: {', '.join(known)}."
