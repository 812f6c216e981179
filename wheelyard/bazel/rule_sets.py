"""Finds the rule sets that a workspace uses, and gives them each build's Python and CUDA."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from wheelyard.bazel import workspace_files
from wheelyard.bazel.launcher import Launcher
from wheelyard.core import files
from wheelyard.core.platforms import Build
from wheelyard.core.project import Distribution
from wheelyard.toolchains import bazel_package, cuda_root
from wheelyard.toolchains.rule_sets import RuleSets, Target, repository_of
from wheelyard.toolchains.store import Store


def of_bazel(launcher: Launcher) -> RuleSets:
    """What each workspace has from Bazel 9 on."""
    if (launcher.major or 0) < 9:
        return {}
    return {
        Target.CC_COMMON: f"@@rules_cc+{Target.CC_COMMON.in_module}",
        Target.TEST_TYPE: f"@@{Target.TEST_TYPE}",
    }


def wanted(distribution: Distribution, launcher: Launcher) -> list[Target]:
    """Each costs a download of its rule set, so none is looked for without need."""
    config = distribution.config
    modules = {
        # Older ones have the C++ rules built in, and need no toolchain to run a test.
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
    """`existing` asks Bazel which of some labels exist, and gives their canonical form.

    From Bazel 8 on an unknown repository fails the whole question, so each is asked for alone.
    """
    found = of_bazel(launcher)
    apparent = workspace_files.apparent_names(workspace)
    for module in dict.fromkeys(target.module for target in targets if target not in found):
        own = {target.in_module: target for target in targets if target.module == module}
        # Canonical names reach a module that only a dependency names.
        names = [f"@{apparent.get(module, module)}", *_canonical_names(module, launcher)]
        answers = (existing([name + label for label in own]) for name in names)
        for label in next(filter(None, answers), ()):
            repository, slashes, rest = label.lstrip("@").partition("//")
            if target := own.get(slashes + rest):
                found[target] = f"@@{repository}//{rest}"
    return found


def _canonical_names(module: str, launcher: Launcher) -> list[str]:
    if launcher.is_before(7, 1):
        return []  # They hold the module's version.
    # Bazel 7 takes the plus from --incompatible_use_plus_in_repo_names.
    return [f"@@{module}{mark}" for mark in ("~+" if launcher.is_before(8) else "+")]


def remembered(distribution: Distribution) -> RuleSets:
    """The last answer. Asking with the flags that it gave keeps Bazel's loaded packages valid."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(_memory(distribution).read_bytes(), type=RuleSets)
    return {}


def remember(distribution: Distribution, found: RuleSets) -> None:
    files.replace_file(_memory(distribution), msgspec.json.encode(found))


def _memory(distribution: Distribution) -> Path:
    return distribution.project.artifacts / ".rule-sets.json"


@dataclass(frozen=True)
class Flags:
    """What the rule sets of one workspace are told."""

    distribution: Distribution
    store: Store
    launcher: Launcher
    found: RuleSets
    presented: Path
    may_download_python: bool

    def of_python(self, build: Build) -> list[str]:
        is_limited = self.distribution.config.is_abi3(build)
        values = {
            Target.PYTHON_VERSION: build.python_version,
            Target.PYTHON_FREE_THREADED: "yes" if build.is_free_threaded else "no",
            Target.NANOBIND_LIMITED_API: build.python_tag if is_limited else "unset",
        }
        if not self._accepts(build.python_version):
            del values[Target.PYTHON_VERSION]
        flags = [
            f"--{self.found[one]}={value}" for one, value in values.items() if one in self.found
        ]
        if self.may_download_python and self.distribution.config.python_toolchain == "wheelyard":
            flags.append(f"--repo_env=HERMETIC_PYTHON_VERSION={build.hermetic_python}")
            flags += self._python_overrides(build)
        return flags

    def of_platform(self, build: Build) -> list[str]:
        cuda = self.distribution.config.cuda
        if cuda is None or Target.CUDA_ARCHS not in self.found:
            return []
        archs = [f"compute_{one}:sm_{one}" for one in cuda.capabilities]
        archs.append(f"compute_{cuda.ptx_capability}:compute_{cuda.ptx_capability}")
        root = cuda_root.for_rules_cuda(self.store, build.platform.arch, cuda.version)
        return [
            f"--{self.found[Target.CUDA_ARCHS]}={';'.join(archs)}",
            f"--repo_env=CUDA_PATH={root}",
        ]

    def _accepts(self, version: str) -> bool:
        """Releases of rules_python from before free threading reject a version they do not know."""
        is_known = any(target.endswith(f":is_python_{version}") for target in self.found)
        return is_known or Target.PYTHON_FREE_THREADED in self.found

    def _python_overrides(self, build: Build) -> list[str]:
        """pip and hermetic Python name the downloaded Python's repository, not a toolchain."""
        versioned = f"python_{build.python_version.replace('.', '_')}"
        stems = []
        if self.launcher.is_before(9) and workspace_files.has_workspace_file(
            self.distribution.project.workspace
        ):
            stems += [versioned, "python"]
        module = repository_of(self.found.get(Target.PYTHON_RUNTIME_TYPE, "none")).lstrip("@")
        if module.endswith(("+", "~")):
            stems.append(module[-1].join((module, "python", versioned)))
        elif not module:  # The workspace is rules_python itself.
            stems.append(
                ("_main~python~" if self.launcher.is_before(8) else "+python+") + versioned
            )
        variant = "-unknown-linux-gnu" + ("-freethreaded" if build.is_free_threaded else "")
        for_tools = {
            "host": True,
            f"{self.store.components.host}{variant}": True,
            f"{build.platform.arch}{variant}": False,
        }
        folders = {
            suffix: bazel_package.python_repository(
                self.presented, self.store, build, for_tools=is_tool
            )
            for suffix, is_tool in (for_tools.items() if stems else ())
        }
        return [
            f"--override_repository={stem}_{suffix}={folder}"
            for stem in stems
            for suffix, folder in folders.items()
        ]
