"""Run Bazel with its own C++ toolchain and the running Python, for a build outside the matrix."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from wheelyard.bazel import bazelrc, launcher, rule_sets
from wheelyard.bazel.launcher import Launcher
from wheelyard.bazel.runner import Runner
from wheelyard.core import machine, process
from wheelyard.core.errors import ToolchainError
from wheelyard.core.matrix import Build
from wheelyard.core.project import Distribution, Project
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.native import cuda as native_cuda
from wheelyard.toolchains.native import package as native_package
from wheelyard.toolchains.native import tools as native_tools
from wheelyard.toolchains.package import python_flag
from wheelyard.toolchains.package.bazel_package import PACKAGE
from wheelyard.toolchains.package.rule_sets import Target


class NativeBazel(Runner):
    """It uses no disk cache, because Bazel would not notice a change of the system's compiler."""

    def __init__(self, distribution: Distribution, build: Build, arguments: Sequence[str]) -> None:
        self._build = build
        self._toolkit = native_cuda.find() if distribution.config.has_kernels else None
        chosen, self._locked_bazel = _choose_launcher(distribution.project)
        # From Bazel 8 on, only the real rules_cc can find the system's compiler.
        super().__init__(distribution, chosen, arguments, may_use_stand_ins=chosen.is_before(8))

    def _install_missing(self, errors: str) -> bool:
        return False

    def _render_bazelrc(self, build_defaults: Sequence[str]) -> str:
        config, build, found = self._distribution.config, self._build, self._known_rule_sets()
        package_path = native_package.write(config, build, found, self._toolkit)
        flags = [
            bazelrc.package_path_flag([package_path, *self._other_packages]),
            f"--extra_toolchains=//{PACKAGE}:all",
            f"--//{PACKAGE}:platform={build.platform}",
            f"--{python_flag.LABEL}={build.python}",
            f"--platform_suffix=native-{build.python_tag}",  # Keeps each Python's outputs.
            "--force_pic",
            *rule_sets.python_version_flags(config, found, build),
            *_macos_flags(build),
        ]
        if cpu := config.cpu_of(build.platform):
            flags += [f"--copt={flag}" for flag in cpu.compiler_flags]
        if config.python_toolchain == "wheelyard" and not self._stand_ins.covers_all_rule_sets:
            flags.append(f"--repo_env=HERMETIC_PYTHON_VERSION={build.hermetic_python}")
        if config.cuda and self._toolkit and Target.CUDA_ARCHS in found:
            flags += rule_sets.cuda_flags(config.cuda, found, self._toolkit.root)
        # Installers change PATH for each isolated build, which would make every action run again.
        defaults = ["--incompatible_strict_action_env", *self._dependency_flags(self._locked_bazel)]
        defaults += bazelrc.framework_flags(config)
        if compiler := os.environ.get("CC"):  # An editable install rebuilds with the same one.
            defaults.append(f"--repo_env=CC={compiler}")
        return bazelrc.render_native(self._workspace, build, defaults, build_defaults, flags)


def _macos_flags(build: Build) -> list[str]:
    if not (isinstance(build.platform, machine.NativePlatform) and build.platform.oldest_macos):
        return []
    oldest = build.platform.oldest_macos
    return [
        f"--macos_minimum_os={oldest}",
        *(f"--{option}=-mmacosx-version-min={oldest}" for option in ("copt", "linkopt")),
        "--linkopt=-Wl,-undefined,dynamic_lookup",  # The interpreter supplies Python's symbols.
    ]


def _choose_launcher(project: Project) -> tuple[Launcher, Path | None]:
    """Prefer a locked Bazel, then one on PATH, then conda-forge's. Also return conda's folder."""
    version, variables = bazel_version.requested(project.workspace), launcher.cache_variables()
    on_path = shutil.which("bazelisk") or shutil.which("bazel")
    if found := native_tools.bazel(project, version, only_if_locked=bool(on_path)):
        tools, component = found
        folder = tools.folder(component)
        if tools.is_pinned(tools.components.bazelisk):
            chosen = launcher.choose(project.workspace, tools)
            tools.install(chosen.needs)
            return chosen, folder
        version = tools.version_of(component)
        return Launcher(folder / "bazel", version, variables, [], component), folder
    if on_path is None:
        advice = "Install bazelisk, for example with `brew install bazelisk`."
        raise ToolchainError("neither bazelisk nor bazel is on PATH", advice)
    variables |= {bazel_version.VARIABLE: version} if version else {}
    shown = process.output_of(
        [on_path, "--version"],
        ToolchainError,
        f"{on_path} does not work",
        cwd=project.workspace,
        env=os.environ | variables,
    )
    actual = os.fsdecode(shown).strip().rpartition("bazel ")[2]
    return Launcher(Path(on_path).absolute(), actual, variables, []), None
