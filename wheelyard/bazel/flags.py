"""Work out the flags of a Bazel command from its bazelrc files, and where each one comes from."""

import functools
import os
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from wheelyard.core import secrets
from wheelyard.core.errors import ConfigError

_SYSTEM_BAZELRC = Path("/etc/bazel.bazelrc")
_SHORT = {
    "-c": "compilation_mode",
    "-j": "jobs",
    "-k": "keep_going",
    "-s": "subcommands",
    "-t": "cache_test_results",
}
_PATTERN = re.compile(r"-?(//|@|:)|(?!-)[\w./+-]*(:[\w./+-]+|\.\.\.)$")
_TAKES_LABEL = re.compile(r"(platforms?|toolchains|run_under|malloc|aspects|test_arg|filter)$")
_ENV_FLAGS = ("action_env", "host_action_env", "repo_env", "test_env", "run_env")

# The flags that cannot change an output, or which tests run. Any other might.
_NEUTRAL = """
    config enable_platform_specific_config

    disk_cache* repository_cache* repo_contents_cache* remote* bes_* build_event_* build_metadata
    google_* auth_* tls_* grpc_* credential_helper* *_downloader* downloader_config distdir
    registry module_mirrors vendor_dir lockfile_mode http_* scale_timeouts fetch
    repository_disable_download guard_against_concurrent_changes circuit_breaker_*
    cache_computed_file_digests

    jobs local_*resources local_*jobs loading_phase_threads worker_* ram_utilization_factor
    *spawn_strategy genrule_strategy strategy* dynamic_*_strategy *sandbox_stashes
    sandbox_base sandbox_debug sandbox_fake_* sandbox_tmpfs_path sandbox_writable_path
    sandbox_default_allow_network reuse_sandbox_directories watchfs discard_analysis_cache
    keep_state_after_build track_incremental_state allow_analysis_cache_discard
    heuristically_drop_nodes merged_skyframe_analysis_execution gc_thrashing_* oom_*

    announce_rc attempt_to_print_relative_paths auto_output_filter color curses isatty
    terminal_columns show_* ui_* progress_* output_filter logging subcommands verbose_* explain
    sandbox_explicit_pseudoterminal toolchain_resolution_debug keep_going invocation_id tool_tag
    *profile* record_* collect_* execution_log_* workspace_rules_log_file heap_dump_on_oom
    convenience_symlinks* symlink_prefix check_direct_dependencies check_visibility

    test_output test_summary test_timeout test_verbose_timeout_warnings test_keep_going test_env
    test_tmpdir cache_test_results runs_per_test* flaky_test_attempts zip_undeclared_test_outputs
"""
_NETWORK_VARIABLE = re.compile(r"(?i)proxy$|mirror|index_url$|^UV_.*INDEX|netrc|^SSL_|CA_BUNDLE")
# Any machine has its own, so a committed flag may pass them on.
_ACCOUNT_VARIABLE = re.compile(r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TE?MP(DIR)?|LANG|(LC|XDG)_.*")


class Flag(NamedTuple):
    """One flag, as `--name` or `--name=value`."""

    text: str
    sources: tuple[Path | None, ...]
    """The file that has it, then those of each `--config` that led to it. None is an argument."""

    @property
    def name(self) -> str:
        return self.text.partition("=")[0].lstrip("-")

    @property
    def value(self) -> str:
        return self.text.partition("=")[2]

    @property
    def variable(self) -> str | None:
        """The name of the environment variable that it sets or passes on."""
        return self.value.partition("=")[0] if self.name in _ENV_FLAGS else None

    @property
    def is_neutral(self) -> bool:
        """Whether it is about caches, credentials, mirrors, resources or the log."""
        if self.variable and _NETWORK_VARIABLE.search(self.variable):
            return True
        if self.name == "repo_env":
            return secrets.is_secret_name(self.variable or "")
        names = (self.name, self.name.removeprefix("no"))
        return any(
            fnmatchcase(name.removeprefix("experimental_"), glob)
            for name in names
            for glob in _NEUTRAL.split()
            if name.isidentifier()  # A Starlark flag may be called anything.
        )


class _Line(NamedTuple):
    command: str
    config: str
    flags: list[Flag]


class Bazelrcs:
    """The lines of a bazelrc, of those that it imports, and of those that Bazel always reads."""

    def __init__(self, main: Path, workspace: Path) -> None:
        self.named: list[Path] = []
        self._workspace = workspace
        self._lines: list[_Line] = []
        from_env = map(Path, filter(None, os.environ.get("BAZELRC", "").split(",")))
        for path in (_SYSTEM_BAZELRC, *from_env, main):
            self._read(workspace / path)

    @property
    def files(self) -> list[Path]:
        return list(filter(Path.is_file, self.named))

    def flags(self, command: str, given: Sequence[Flag]) -> list[Flag]:
        """The flags of the files and then the `given` ones, with each `--config` expanded."""
        commands = ("always", "common", "build", *([command] if command != "build" else []))
        found = list(self._expand([*self._of(commands, ""), *given], commands, ()))
        if any(flag.name == "enable_platform_specific_config" for flag in found):
            found += self._expand(self._of(commands, "linux"), commands, ("linux",))
        return found

    def _of(self, commands: Sequence[str], config: str) -> list[Flag]:
        lines = (one for name in commands for one in self._lines if one[:2] == (name, config))
        return [flag for line in lines for flag in line.flags]

    def _expand(
        self, flags: Sequence[Flag], commands: Sequence[str], within: tuple[str, ...]
    ) -> Iterator[Flag]:
        for flag in flags:
            if flag.name != "config":
                yield flag
            elif flag.value not in within:  # Bazel itself reports a cycle.
                inner = self._of(commands, flag.value)
                traced = [Flag(one.text, one.sources + flag.sources) for one in inner]
                yield from self._expand(traced, commands, (*within, flag.value))

    def _read(self, path: Path) -> None:
        if path in self.named:
            return
        self.named.append(path)
        if not path.is_file():
            return
        for line in re.sub(r"\\\r?\n", "", os.fsdecode(path.read_bytes())).splitlines():
            first, *words = _split(line) or [""]
            command, _, config = first.partition(":")
            if words and not command.isascii():
                advice = "Remove the invisible character, such as a byte-order mark."
                raise ConfigError(str(path), f"Bazel would skip the line {line!a}", advice)
            if "import" in command and words:
                self._read(self._workspace / words[-1].replace("%workspace%/", ""))
            elif words:
                self._lines.append(_Line(command, config, parse(words, path)))


def parse(words: Sequence[str], source: Path | None) -> list[Flag]:
    """Join each flag with a value that follows it as a word of its own."""
    texts: list[str] = []
    for word in words:
        if word in _SHORT or word.startswith("--") or not texts or "=" in texts[-1]:
            texts.append(f"--{_SHORT[word]}" if word in _SHORT else word)
        else:
            texts[-1] += f"={word}"
    return [Flag(text, (source,)) for text in texts]


def split_targets(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the flags, and the target patterns. A flag's value may be a word of its own."""
    flags, targets, last = list[str](), list[str](), "="
    for word in (one for one in words if one != "--"):
        is_label = bool(_PATTERN.match(word))
        may_be_value = last.startswith("-") and "=" not in last and not _PATTERN.match(last)
        is_value = may_be_value and (not is_label or bool(_TAKES_LABEL.search(last)))
        is_flag = is_value or (word.startswith("-") and not is_label)
        (flags if is_flag else targets).append(word)
        last = "=" if is_value else word
    return flags, targets


def absolute_patterns(patterns: Sequence[str], workspace: Path) -> list[str]:
    """As for Bazel itself, a relative one starts at the current folder."""
    here = Path.cwd()
    package = here.relative_to(workspace).parts if here.is_relative_to(workspace) else ()

    def absolute(pattern: str) -> str:
        folder, colon, name = pattern.partition(":")
        path = posixpath.normpath("/".join(["", *package, folder])).lstrip("/")
        return pattern if pattern.startswith(("//", "@")) else f"//{path}{colon}{name}"

    return ["-" * one.startswith("-") + absolute(one.lstrip("-")) for one in patterns]


def hide_secrets(flags: Sequence[Flag], shared: Collection[Path]) -> None:
    """Bazel also prints a value apart from its flag, as under --verbose_failures.

    Outside the `shared` files, which the whole team reads, any variable may hold a secret.
    """
    for flag in flags:
        name, _, value = flag.value.partition("=")
        is_personal = flag.variable and flag.sources[0] not in shared
        if secrets.is_secret_name(name) or (is_personal and not _ACCOUNT_VARIABLE.fullmatch(name)):
            secrets.hide([value])
        elif secrets.is_secret_name(flag.name):
            secrets.hide([flag.value])


def shapes_builds(variable: str) -> bool:
    """Whether a variable is set here, and describes more than the account or the network."""
    is_usual = _ACCOUNT_VARIABLE.fullmatch(variable) or _NETWORK_VARIABLE.search(variable)
    return variable in os.environ and not is_usual


@functools.cache  # Each Bazel command reads the same files several times.
def _split(line: str) -> list[str]:
    for ending in ("", '"', "'"):  # Bazel accepts an unclosed quote.
        with suppress(ValueError):
            return shlex.split(line + ending, comments=True)
    return line.split()
