"""Find a workspace's rule sets, and the flags that give them each build's Python and CUDA."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from wheelyard.bazel import workspace_files
from wheelyard.bazel.launcher import Launcher
from wheelyard.core import files
from wheelyard.core.config import DistributionConfig
from wheelyard.core.config_tables import Cuda
from wheelyard.core.matrix import Build
from wheelyard.core.project import Distribution
from wheelyard.toolchains.cuda import root as cuda_root
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.package import bazel_package
from wheelyard.toolchains.package.rule_sets import RuleSets, Target, repository_of


def built_in(launcher: Launcher) -> RuleSets:
    """The targets that every workspace has on Bazel 9 and later."""
    if (launcher.major or 0) < 9:
        return {}
    return {
        Target.CC_COMMON: f"@@rules_cc+{Target.CC_COMMON.in_module}",
        Target.TEST_TYPE: f"@@{Target.TEST_TYPE}",
    }


def relevant_targets(distribution: Distribution, launcher: Launcher) -> list[Target]:
    """The targets to look for. Each lookup downloads its rule set, so unneeded ones are skipped."""
    config = distribution.config
    modules = {
        # Older Bazels have the C++ rules built in, and need no toolchain to run a test.
        "bazel_tools": not launcher.is_before(9),
        "rules_cc": not launcher.is_before(9),
        "rules_python": config.python_toolchain == "wheelyard",
        "nanobind_bazel": True,
        "rules_cuda": bool(config.cuda) and not config.uses_project_compiler,
    }
    return [target for target in Target if modules[target.module]]


def find(
    targets: Sequence[Target],
    workspace: Path,
    launcher: Launcher,
    existing: Callable[[list[str]], list[str]],
) -> RuleSets:
    """Find which `targets` exist. `existing` runs Bazel, and returns canonical labels.

    From Bazel 8 on an unknown repository fails the whole command, so each is tried separately.
    """
    found = built_in(launcher)
    apparent = workspace_files.apparent_names(workspace)
    for module in dict.fromkeys(target.module for target in targets if target not in found):
        own = {target.in_module: target for target in targets if target.module == module}
        # Canonical names reach a module that is only an indirect dependency.
        for name in (f"@{apparent.get(module, module)}", *_canonical_names(module, launcher)):
            labels = existing([name + label for label in own])
            for label in labels:
                repository, slashes, rest = label.lstrip("@").partition("//")
                if target := own.get(slashes + rest):
                    found[target] = f"@@{repository}//{rest}"
            if labels:
                break
    return found


def _canonical_names(module: str, launcher: Launcher) -> list[str]:
    if launcher.is_before(7, 1):
        return []  # These names include the module's version.
    # Bazel 7 uses a plus under --incompatible_use_plus_in_repo_names.
    return [f"@@{module}{mark}" for mark in ("~+" if launcher.is_before(8) else "+")]


def read_cached(distribution: Distribution) -> RuleSets:
    """Read the last lookup's result. Reusing its flags keeps Bazel's loaded packages valid."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(_cache_file(distribution).read_bytes(), type=RuleSets)
    return {}


def write_cached(distribution: Distribution, found: RuleSets) -> None:
    files.replace_file(_cache_file(distribution), msgspec.json.encode(found))


def _cache_file(distribution: Distribution) -> Path:
    return distribution.project.artifacts / ".rule-sets.json"


def python_version_flags(config: DistributionConfig, found: RuleSets, build: Build) -> list[str]:
    values = {
        Target.PYTHON_VERSION: build.python_version,
        Target.PYTHON_FREE_THREADED: "yes" if build.is_free_threaded else "no",
        Target.NANOBIND_LIMITED_API: _limited_api(found, build)
        if config.is_abi3(build)
        else "unset",
    }
    # Releases of rules_python that predate free threading reject unknown Python versions.
    is_known = any(target.endswith(f":is_python_{build.python_version}") for target in found)
    if not (is_known or Target.PYTHON_FREE_THREADED in found):
        del values[Target.PYTHON_VERSION]
    return [f"--{found[key]}={text}" for key, text in values.items() if key in found]


def _limited_api(found: RuleSets, build: Build) -> str:
    """The newest that nanobind_bazel offers for this Python. An older limited API works too."""
    offered = (one.rpartition(":")[2] for one in found if one.startswith("nanobind_bazel//:cp3"))
    fitting = (tag for tag in ("cp312", *offered) if tag <= build.python_tag)
    return max(fitting, default=build.python_tag)


def cuda_flags(cuda: Cuda, found: RuleSets, toolkit: Path) -> list[str]:
    """The flags for rules_cuda, which must be in `found`."""
    archs = [f"compute_{one}:sm_{one}" for one in cuda.capabilities]
    if ptx := cuda.ptx_capability:
        archs.append(f"compute_{ptx}:compute_{ptx}")
    return [f"--{found[Target.CUDA_ARCHS]}={';'.join(archs)}", f"--repo_env=CUDA_PATH={toolkit}"]


@dataclass(frozen=True)
class Flags:
    """The flags for one workspace's rule sets."""

    distribution: Distribution
    tools: LockedTools
    launcher: Launcher
    found: RuleSets
    package_path: Path
    may_download_python: bool

    def python_flags(self, build: Build) -> list[str]:
        flags = python_version_flags(self.distribution.config, self.found, build)
        if self.may_download_python and self.distribution.config.python_toolchain == "wheelyard":
            flags.append(f"--repo_env=HERMETIC_PYTHON_VERSION={build.hermetic_python}")
            flags += self._python_overrides(build)
        return flags

    def platform_flags(self, build: Build) -> list[str]:
        cuda = self.distribution.config.cuda
        if cuda is None or Target.CUDA_ARCHS not in self.found:
            return []
        root = cuda_root.for_rules_cuda(self.tools, build.platform.arch, cuda.version)
        return cuda_flags(cuda, self.found, root)

    def _python_overrides(self, build: Build) -> list[str]:
        """Override the downloaded Pythons, which pip and hermetic Python use directly."""
        versioned = f"python_{build.python_version.replace('.', '_')}"
        workspace, stems = self.distribution.project.workspace, []
        if self.launcher.is_before(9) and workspace_files.has_workspace_file(workspace):
            stems += [versioned, "python"]
        if runtime_type := self.found.get(Target.PYTHON_RUNTIME_TYPE):
            module = repository_of(runtime_type).lstrip("@")
            if module.endswith(("+", "~")):
                stems.append(module[-1].join((module, "python", versioned)))
            elif not module:  # The workspace is rules_python itself.
                extension = "_main~python~" if self.launcher.is_before(8) else "+python+"
                stems.append(extension + versioned)
        variant = "-unknown-linux-gnu" + ("-freethreaded" if build.is_free_threaded else "")
        for_tools = {
            "host": True,
            f"{self.tools.components.host}{variant}": True,
            f"{build.platform.arch}{variant}": False,
        }
        repository = partial(bazel_package.python_repository, self.package_path, self.tools, build)
        return [
            f"--override_repository={stem}_{suffix}={repository(for_tools=is_tool)}"
            for stem in stems
            for suffix, is_tool in for_tools.items()
        ]
