"""The bazelrc: wheelyard's defaults, the user's own files, then a `--config` for each build."""

import re
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Arch, Build
from wheelyard.toolchains.presentation import PACKAGE

# Ours imports these two files, so that they come after its defaults and override them.
STARTUP_FLAGS = ("--noworkspace_rc", "--nohome_rc")

_DEFAULTS = (
    "--compilation_mode=opt",
    "--strip=always",
    "--incompatible_strict_action_env",
    "--experimental_convenience_symlinks=ignore",
)
_REQUIRED = (
    f"--extra_toolchains=//{PACKAGE}:all",
    "--incompatible_enable_cc_toolchain_resolution",
    "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1",
    "--experimental_platform_in_output_dir",  # Keeps each platform's outputs apart.
    "--dynamic_mode=off",  # Each shared object would get its own libstdc++.
    "--force_pic",  # Tests and extensions then share their objects.
    "--remote_download_toplevel",
)
_LEGACY_CPUS = {Arch.X86_64: "k8", Arch.AARCH64: "aarch64"}


def render(
    workspace: Path,
    presented: Path,
    builds: Sequence[Build],
    *,
    bazel_version: str,
    module_flags: Sequence[str],
) -> str:
    lines = [("common", flag) for flag in (*_DEFAULTS, *_disk_cache(bazel_version))]
    for users_own in (workspace / ".bazelrc", Path.home() / ".bazelrc"):
        if users_own.is_file() and users_own.read_bytes().startswith(b"\xef\xbb\xbf"):
            problem = "starts with a byte-order mark, so Bazel would skip its first line"
            raise ConfigError(str(users_own), problem, "Save it as UTF-8 without one.")
        lines.append(("try-import", str(users_own)))
    shared = (f"--package_path=%workspace%:{presented}", *_REQUIRED, *module_flags)
    lines += [(f"build:{PACKAGE}", flag) for flag in shared]
    for build in builds:
        own = (
            f"--config={PACKAGE}",
            f"--platforms=//{PACKAGE}:{build.platform}",
            f"--cpu={_LEGACY_CPUS[build.platform.arch]}",  # Many a select() still reads it.
            f"--//{PACKAGE}:python={build.python}",
        )
        lines += [(f"build:{build}", flag) for flag in own]
    return "".join(f"{command} {_quote(word)}\n" for command, word in lines)


def _disk_cache(bazel_version: str) -> list[str]:
    """Pythons share output paths; the cache spares a recompile when a build switches back.

    Before 7.4 Bazel cannot bound its size, so there it is left to the user.
    """
    numbers = re.match(r"(\d+)\.(\d+)", bazel_version)
    if numbers is None or (int(numbers[1]), int(numbers[2])) < (7, 4):
        return []
    folder = files.cache_folder() / "actions"
    return [f"--disk_cache={folder}", "--experimental_disk_cache_gc_max_size=20G"]


def _quote(word: str) -> str:
    """In a bazelrc a backslash escapes, inside quotes too, so shell quoting would not do."""
    return re.sub(r"""([\s"'#\\])""", r"\\\1", word)
