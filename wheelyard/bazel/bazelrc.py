"""The two bazelrc files: the one of wheelyard's own commands, and the fragment for plain Bazel."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.bazel import rule_sets
from wheelyard.bazel.launcher import Launcher
from wheelyard.bazel.remote import Remote
from wheelyard.core import files
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Build, Platform, first_of_each_platform, host_arch
from wheelyard.toolchains.bazel_package import PACKAGE

# Ours imports these two files, so that they come after its defaults and override them.
STARTUP_FLAGS = ("--noworkspace_rc", "--nohome_rc")

_FOR_RELEASES = (
    "--compilation_mode=opt",
    "--strip=never",  # Binaries are stripped as they are packed, and their symbols kept.
    "--experimental_convenience_symlinks=ignore",
)
# A compile has 2,300 inputs from the toolchain. This spares walking them in each reused sandbox.
_TUNING = ("--experimental_inmemory_sandbox_stashes",)
# A shared library that a wheel needs may be neither an output nor a runfile of its targets.
_DOWNLOADS = (
    "--remote_download_toplevel",
    r"--remote_download_regex=.*\.so(\.[0-9.]+)?$",
    "--experimental_remote_cache_eviction_retries=3",  # A cache may drop what was left in it.
)
_ALL_DOWNLOADS = ("--remote_download_outputs=all",)  # Bazel 6 cannot choose them by name.
_FOR_OUR_COMPILER = (
    "--incompatible_enable_cc_toolchain_resolution",
    "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1",
    "--experimental_platform_in_output_dir",  # Keeps each platform's outputs apart.
    "--dynamic_mode=off",  # Each shared object would get its own libstdc++.
    "--force_pic",  # Tests and extensions then share their objects.
)


@dataclass(frozen=True)
class Setting:
    """What both files are made from."""

    presented: Path
    builds: Sequence[Build]
    launcher: Launcher
    stand_ins: Sequence[str]
    remote: Remote
    uses_project_compiler: bool
    rule_flags: rule_sets.Flags | None = None

    @property
    def defaults(self) -> list[str]:
        is_tuned = self.launcher.locked and not self.launcher.is_before(7, 3)
        return [
            "--incompatible_strict_action_env",
            *(_TUNING if is_tuned else ()),
            *_disk_cache(self.launcher),
            *self.remote.defaults(os.environ),
            *self.stand_ins,
        ]

    @property
    def required(self) -> list[str]:
        package = (
            f"--package_path=%workspace%:{self.presented}",
            f"--extra_toolchains=//{PACKAGE}:all",
        )
        compiler = () if self.uses_project_compiler else _FOR_OUR_COMPILER
        downloads = _ALL_DOWNLOADS if self.launcher.is_before(7) else _DOWNLOADS
        return [*package, *compiler, *downloads, *self.remote.required(os.environ)]

    def platform_flags(self, build: Build) -> list[str]:
        platform, of_rules = (
            build.platform,
            self.rule_flags.of_platform(build) if self.rule_flags else [],
        )
        if self.uses_project_compiler:
            return [f"--//{PACKAGE}:platform={platform}", *of_rules]
        cpu = f"--cpu={platform.arch.spelled.bazel_cpu}"  # Many a select() still reads it.
        return [f"--platforms=//{PACKAGE}:{platform}", cpu, *of_rules]

    def python_flags(self, build: Build) -> list[str]:
        of_rules = self.rule_flags.of_python(build) if self.rule_flags else []
        return [f"--//{PACKAGE}:python={build.python}", *of_rules]


def render(workspace: Path, setting: Setting, build_defaults: Sequence[str] = ()) -> str:
    """wheelyard's defaults, the user's own files, then a `--config` for each build."""
    text = _lines("common", (*_FOR_RELEASES, *setting.defaults)) + _lines("build", build_defaults)
    for users_own in (workspace / ".bazelrc", Path.home() / ".bazelrc"):
        require_no_byte_order_mark(users_own)
        text += _lines("try-import", [str(users_own)])
    text += _lines(f"common:{PACKAGE}", setting.required)
    for build in setting.builds:
        flags = [*setting.platform_flags(build), *setting.python_flags(build)]
        loading = config_for_loading(build)
        text += _lines(
            f"common:{loading}", [f"--config={PACKAGE}", *filter(_is_for_loading, flags)]
        )
        others = (flag for flag in flags if not _is_for_loading(flag))
        text += _lines(f"build:{build}", (f"--config={loading}", *others))
        text += _emulator_lines(f":{build}", build.platform, setting.presented)
    return text


def config_for_loading(build: Build) -> str:
    """The part of a build's config that sets repositories up, and that every command takes."""
    return f"{build}-loading"


def render_for_commands(ours: Path, build: Build, flags: Sequence[str]) -> str:
    """Turns one build's config on, for a script that knows nothing of it and reads bazel-bin."""
    text = _lines("import", [str(ours)])
    for command in ("fetch", "mod", "query", "sync"):
        text += _lines(command, [f"--config={config_for_loading(build)}"])
    own = ("--experimental_convenience_symlinks=normal", f"--config={build}", *flags)
    return text + _lines("build", own)


def render_fragment(setting: Setting) -> str:
    """Nothing applies without a `--config`, and no name is one that `render` uses."""
    shared = f"{PACKAGE}_toolchains"
    text = _lines(f"common:{shared}", (*setting.defaults, *setting.required))
    for first in first_of_each_platform(setting.builds):
        flags = [*setting.platform_flags(first), *setting.python_flags(first)]
        for tag in first.platform.tags:
            text += _lines(f"common:{tag}", [f"--config={shared}", *filter(_is_for_loading, flags)])
            text += _lines(f"build:{tag}", (flag for flag in flags if not _is_for_loading(flag)))
            text += _emulator_lines(f":{tag}", first.platform, setting.presented)
    for tag, build in {one.python_tag: one for one in setting.builds}.items():
        text += _lines(f"build:{tag}", setting.python_flags(build))
    return text


def require_no_byte_order_mark(bazelrc: Path) -> None:
    if bazelrc.is_file() and bazelrc.read_bytes().startswith(b"\xef\xbb\xbf"):
        problem = "starts with a byte-order mark, so Bazel would skip its first line"
        raise ConfigError(str(bazelrc), problem, "Save it as UTF-8 without one.")


def quote(word: str) -> str:
    """In a bazelrc a backslash escapes, inside quotes too, so shell quoting would not do."""
    return re.sub(r"""([\s"'#\\])""", r"\\\1", word)


def _lines(command: str, words: Iterable[str]) -> str:
    return "".join(f"{command} {quote(word)}\n" for word in words)


def _emulator_lines(config: str, platform: Platform, presented: Path) -> str:
    """`bazel run` gives the path of a label to the shell unquoted, so it gets a command."""
    if platform.arch == host_arch():
        return ""
    script = shlex.quote(str(presented / PACKAGE / f"{platform}_emulator.sh"))
    running = _lines(f"run{config}", [f"--run_under={script}"])
    return running + _lines(f"test{config}", [f"--run_under=//{PACKAGE}:{platform}_emulator"])


def _is_for_loading(flag: str) -> bool:
    return flag.startswith(("--override_repository=", "--repo_env="))


def _disk_cache(launcher: Launcher) -> list[str]:
    """Pythons share output paths; the cache spares a recompile when a build switches back.

    Before 7.4 Bazel cannot bound its size, so there it is left to the user.
    """
    if launcher.is_before(7, 4):
        return []
    folder = files.cache_folder() / "actions"
    return [f"--disk_cache={folder}", "--experimental_disk_cache_gc_max_size=20G"]
