"""Render the bazelrc for wheelyard's own commands, and the fragment for plain Bazel."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.bazel import disk_cache, rule_sets
from wheelyard.bazel.launcher import Launcher
from wheelyard.bazel.remote import Remote
from wheelyard.core import instruments
from wheelyard.core.config import DistributionConfig
from wheelyard.core.matrix import Build, first_of_each_platform
from wheelyard.core.platforms import Platform, host_arch
from wheelyard.toolchains.package import python_flag
from wheelyard.toolchains.package.bazel_package import PACKAGE

# wheelyard's bazelrc imports these two files after its defaults, so that they override them.
STARTUP_FLAGS = ("--noworkspace_rc", "--nohome_rc")

_RELEASE_FLAGS = (
    "--compilation_mode=opt",
    "--strip=never",  # Binaries are stripped as they are packed, and their symbols kept.
    "--experimental_convenience_symlinks=ignore",
)
# A shared library that a wheel needs may be neither an output nor a runfile of its targets.
_DOWNLOAD_FLAGS = (
    "--remote_download_toplevel",
    r"--remote_download_regex=.*\.so(\.[0-9.]+)?$",
    "--experimental_remote_cache_eviction_retries=3",  # A cache may evict outputs.
)
_INSTRUMENT_FLAGS = (
    "--strip=never",
    "--nozip_undeclared_test_outputs",
    r"--remote_download_regex=.*\.(o|gcda)$",  # Coverage reads the objects.
)
_LOADING_FLAGS = ("--override_repository=", "--repo_env=")
_COMPILER_FLAGS = (
    "--incompatible_enable_cc_toolchain_resolution",
    "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1",
    "--experimental_platform_in_output_dir",  # Keeps each platform's outputs apart.
    "--force_pic",  # Tests and extensions then share their objects.
)
# Many packages ask for this check, which fails without a module map of the toolchain's headers.
_CLANG_FLAGS = ("--features=-layering_check", "--host_features=-layering_check")
# A project's own compiler does not see wheelyard's assert.h. These macros record the same line
# where Python.h declares Py_GetBuildInfo(void), and leave calls of it alone. They go through -Wp,
# because TensorFlow's wrapper would hand a -D to a shell.
_HEADER_MACROS = (
    "Py_GetBuildInfo(a)=WHEELYARD_BUILD_INFO_##a",
    "WHEELYARD_BUILD_INFO_=Py_GetBuildInfo()",
    "WHEELYARD_TEXT(a)=WHEELYARD_QUOTE(a)",
    "WHEELYARD_QUOTE(a)=#a",
    "WHEELYARD_BUILD_INFO_void=Py_GetBuildInfo(void);"
    r'__asm__(".ident \"Python.h " PY_VERSION " " '
    r'WHEELYARD_TEXT(Py_LIMITED_API:Py_GIL_DISABLED) "\"")',
)
_PROJECT_COMPILER_FLAGS = tuple(
    rf"--per_file_copt=\.(c|cc|cpp|cxx)$@-Wp\,-D{macro}" for macro in _HEADER_MACROS
)


@dataclass(frozen=True)
class BazelrcInputs:
    """The inputs of both bazelrc files."""

    package_path: Path
    builds: Sequence[Build]
    launcher: Launcher
    stand_in_flags: Sequence[str]
    remote: Remote
    config: DistributionConfig
    rule_flags: rule_sets.Flags | None = None
    other_packages: Sequence[Path] = ()

    @property
    def defaults(self) -> list[str]:
        flags = ["--incompatible_strict_action_env", *framework_flags(self.config)]
        # A compile has 2,300 toolchain inputs. This avoids walking them in each reused sandbox.
        if self.launcher.locked and not self.launcher.is_before(7, 3):
            flags.append("--experimental_inmemory_sandbox_stashes")
        # Pythons share output paths, so the disk cache saves a recompile on switching back.
        # Before 7.4 Bazel cannot limit its size, so it is left to the user.
        if not self.launcher.is_before(7, 4):
            flags.append(f"--disk_cache={disk_cache.folder()}")
            flags.append(f"--experimental_disk_cache_gc_max_size={disk_cache.max_bytes()}")
        return [*flags, *self.remote.defaults(os.environ), *self.stand_in_flags]

    @property
    def required(self) -> list[str]:
        package_path = package_path_flag([self.package_path, *self.other_packages])
        package = (package_path, f"--extra_toolchains=//{PACKAGE}:all")
        compiler = [*_COMPILER_FLAGS, *(_CLANG_FLAGS if self.config.clang_version else ())]
        if self.config.uses_project_compiler:
            compiler = list(_PROJECT_COMPILER_FLAGS)
        return [*package, *compiler, *_DOWNLOAD_FLAGS, *self.remote.required(os.environ)]

    def platform_flags(self, build: Build) -> list[str]:
        rule_flags = self.rule_flags.platform_flags(build) if self.rule_flags else []
        if cpu := self.config.cpu_of(build.platform):
            rule_flags += [f"--copt={flag}" for flag in cpu.compiler_flags]
            if self.config.compiler == "gcc":
                rule_flags += [f"--linkopt={flag}" for flag in cpu.linker_flags]
        if instrument := instruments.ALL.get(self.config.instrument):
            # Its outputs lie apart, so that switching back recompiles nothing.
            rule_flags += [f"--platform_suffix={self.config.instrument}", *_INSTRUMENT_FLAGS]
            rule_flags += [f"--copt={flag}" for flag in self.config.instrument_flags]
            rule_flags += [f"--linkopt={flag}" for flag in instrument.link]
        if self.config.uses_project_compiler:
            return [f"--//{PACKAGE}:platform={build.platform}", *rule_flags]
        arch = f"--cpu={build.platform.arch.spelled.bazel_cpu}"  # Many select()s still read it.
        return [f"--platforms=//{PACKAGE}:{build.platform}", arch, *rule_flags]

    def python_flags(self, build: Build) -> list[str]:
        rule_flags = self.rule_flags.python_flags(build) if self.rule_flags else []
        return [f"--{python_flag.LABEL}={build.python}", *rule_flags]

    def split_flags(self, build: Build) -> tuple[list[str], list[str]]:
        """Split a build's flags into those that set up repositories, and the rest."""
        flags = [*self.platform_flags(build), *self.python_flags(build)]
        loading = [flag for flag in flags if flag.startswith(_LOADING_FLAGS)]
        return loading, [flag for flag in flags if flag not in loading]


def render(workspace: Path, settings: BazelrcInputs, build_defaults: Sequence[str] = ()) -> str:
    """Render wheelyard's defaults, imports of the user's files, then a `--config` per build."""
    text = _lines("common", (*_RELEASE_FLAGS, *settings.defaults)) + _lines("build", build_defaults)
    # As a default, this leaves a project's own --run_under in force. The oldest serves them all.
    if native := [one.platform for one in settings.builds if one.platform.arch == host_arch()]:
        text += _runner_lines("", min(native), settings)
    text += _user_imports(workspace) + _lines(f"common:{PACKAGE}", settings.required)
    for build in settings.builds:
        loading, building = settings.split_flags(build)
        config = config_for_loading(build)
        text += _lines(f"common:{config}", [f"--config={PACKAGE}", *loading])
        text += _lines(f"build:{build}", [f"--config={config}", *building])
        if build.platform.arch != host_arch() or settings.config.instrument:
            text += _runner_lines(f":{build}", build.platform, settings)
    return text


def render_native(
    workspace: Path,
    build: Build,
    defaults: Sequence[str],
    build_defaults: Sequence[str],
    flags: Sequence[str],
) -> str:
    """Like `render`, for one build with Bazel's own toolchain."""
    text = _lines("common", (*_RELEASE_FLAGS, *defaults)) + _lines("build", build_defaults)
    config = config_for_loading(build)
    loading = [flag for flag in flags if flag.startswith((*_LOADING_FLAGS, "--package_path="))]
    building = [f"--config={config}", *(flag for flag in flags if flag not in loading)]
    text += _user_imports(workspace) + _lines(f"common:{config}", loading)
    return text + _lines(f"build:{build}", building)


def framework_flags(config: DistributionConfig) -> list[str]:
    """The headers of torch and pyarrow need it, and Bazel has no way for a library to say so."""
    return ["--cxxopt=-std=c++20"] * any(one.name in ("pyarrow", "torch") for one in config.against)


def package_path_flag(folders: Sequence[Path]) -> str:
    return ":".join(["--package_path=%workspace%", *map(str, folders)])


def config_for_loading(build: Build) -> str:
    """Name the part of a build's config that sets up repositories. Every command accepts it."""
    return f"{build}-loading"


def render_for_shim(main_bazelrc: Path, build: Build, flags: Sequence[str]) -> str:
    """Enable one build's config for a project's script, which runs Bazel and reads bazel-bin."""
    text = _lines("import", [str(main_bazelrc)])
    for command in ("fetch", "mod", "query", "sync"):
        text += _lines(command, [f"--config={config_for_loading(build)}"])
    own = ("--experimental_convenience_symlinks=normal", f"--config={build}", *flags)
    return text + _lines("build", own)


def render_fragment(settings: BazelrcInputs) -> str:
    """Render the fragment. Nothing applies without a `--config`; no name clashes with `render`."""
    shared = f"{PACKAGE}_toolchains"
    text = _lines(f"common:{shared}", (*settings.defaults, *settings.required))
    for first in first_of_each_platform(settings.builds):
        loading, building = settings.split_flags(first)
        for tag in first.platform.tags:
            text += _lines(f"common:{tag}", [f"--config={shared}", *loading])
            text += _lines(f"build:{tag}", building)
            text += _runner_lines(f":{tag}", first.platform, settings)
    for tag, build in {one.python_tag: one for one in settings.builds}.items():
        text += _lines(f"build:{tag}", settings.python_flags(build))
    return text


def quote(word: str) -> str:
    """In a bazelrc a backslash escapes, inside quotes too, so shell quoting would not do."""
    return re.sub(r"""([\s"'#\\])""", r"\\\1", word)


def _user_imports(workspace: Path) -> str:
    paths = (workspace / ".bazelrc", Path.home() / ".bazelrc")
    return _lines("try-import", map(str, paths))


def _lines(command: str, words: Iterable[str]) -> str:
    return "".join(f"{command} {quote(word)}\n" for word in words)


def _runner_lines(config: str, platform: Platform, settings: BazelrcInputs) -> str:
    """Run binaries with the toolchain's shared libraries, and under qemu if needed."""
    script = settings.package_path / PACKAGE / f"{platform}_runner.sh"
    if not script.exists():
        return ""
    # `build` gets the flag too, because a change discards Bazel's analysis. `bazel run` gets a
    # quoted path, because it would pass a label's to the shell unquoted.
    building = _lines(f"build{config}", [f"--run_under=//{PACKAGE}:{platform}_runner"])
    return building + _lines(f"run{config}", [f"--run_under={shlex.quote(str(script))}"])
