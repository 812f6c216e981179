"""Stand-in modules, which let a workspace with no external dependencies build without a registry.

Bazel's own tools depend on several modules, which it would fetch although C++ never uses them.
"""

import functools
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from wheelyard.bazel import standin_files, workspace_files
from wheelyard.bazel.launcher import Launcher
from wheelyard.core import files
from wheelyard.core.errors import ConfigError
from wheelyard.toolchains.package.rule_sets import BUILT_IN_RUNTIME_TYPE, RuleSets, Target

_REPOSITORIES = ("bazel_skylib", "rules_cc", "rules_python")
_BAZEL_8_REPOSITORIES = ("bazel_features", "com_google_protobuf", "rules_java", "rules_shell")
_USABLE_DIRECTLY = {"platforms", "rules_cc"}
"""The only stand-ins that are complete enough for a project to depend on directly."""

_NAMES = "|".join((*standin_files.MODULES, *_REPOSITORIES, *_BAZEL_8_REPOSITORIES))
_MENTIONS_STAND_IN = re.compile(
    rf"^.*(?:@(?:{_NAMES})[~+]?//|/external/(?:{_NAMES})[~+]?\b).*$"
    r"|^.*(?:not found in registries|No repository visible as '@com_google_protobuf').*$",
    re.MULTILINE,
)
# Bazel 8 autoloads these symbols from the real modules.
_NOT_AUTOLOADED = re.compile(
    r"(?:name|no native function or rule) "
    r"'(?:(?:py|java|(?:cc_)?proto)_\w+|(?:Py|Java|Proto)\w*Info)'"
)
_IS_MISSING = re.compile(r"no such|cannot load|does not contain|not found|not declared|No repo")


@dataclass(frozen=True)
class StandIns:
    """The modules and WORKSPACE repositories to override with stand-ins."""

    modules: tuple[str, ...] = ()
    repositories: tuple[str, ...] = ()
    own: frozenset[str] = frozenset()
    """The names that the project may define itself."""

    def __bool__(self) -> bool:
        return bool(self.modules or self.repositories)

    @property
    def covers_all_rule_sets(self) -> bool:
        """Whether the workspace has no other rule sets, so that no lookup is needed."""
        return bool(self) and not self.own & {target.module for target in Target}

    def rule_sets(self, launcher: Launcher) -> RuleSets:
        """The targets that the stand-ins provide. Only Bazel 7 has native Python rules."""
        if not launcher.is_before(8) or "rules_python" not in (*self.modules, *self.repositories):
            return {}
        return {Target.PYTHON_RUNTIME_TYPE: BUILT_IN_RUNTIME_TYPE}


def supports(launcher: Launcher) -> bool:
    """Stand-ins need a locked Bazel with native C++ rules, which Bazel 9 lacks."""
    return bool(launcher.locked) and launcher.major in (7, 8)


def choose(workspace: Path) -> StandIns:
    """Choose no stand-ins if the project has a dependency that might need the real modules."""
    modules: tuple[str, ...] = ()
    own = workspace_files.overridden(workspace)
    try:
        if (workspace / workspace_files.MODULE).is_file():
            found = workspace_files.modules(workspace)
            if not found.from_registry <= _USABLE_DIRECTLY:
                return StandIns()
            own |= found.from_folders
            modules = tuple(name for name in standin_files.MODULES if name not in own)
        own |= workspace_files.strings_in_workspace(workspace)
    except workspace_files.NeedsBazelError:
        return StandIns()
    candidates = _REPOSITORIES if workspace_files.has_workspace_file(workspace) else ()
    return StandIns(modules, tuple(name for name in candidates if name not in own), frozenset(own))


def flags(stand_ins: StandIns, launcher: Launcher, bazel: Path) -> list[str]:
    """Write the stand-ins and return their flags. `platforms` is copied from `bazel`'s folder."""
    texts, repositories, autoload = standin_files.FOR_BAZEL_7, list(stand_ins.repositories), []
    if not launcher.is_before(8):
        texts = standin_files.for_bazel_8()
        autoload = [f"--incompatible_autoload_externally={','.join(standin_files.SHELL_RULES)}"]
        if repositories:
            repositories += [name for name in _BAZEL_8_REPOSITORIES if name not in stand_ins.own]

    installed, tool_modules = _install_base(bazel)
    # Bazel refuses an override of a module that nothing depends on.
    modules = [name for name in stand_ins.modules if name in tool_modules]

    def fill(folder: Path) -> None:
        shutil.copytree(installed / "platforms", folder / "platforms")
        files.write_tree(folder, texts)

    key = files.digest(bazel.name, texts)[:20]
    folder = files.make_once(files.cache_folder() / "standins" / key, fill)
    found = []
    if stand_ins.modules:
        found += ["--lockfile_mode=off", f"--registry={(folder / 'registry').as_uri()}"]
    found += [f"--override_module={name}={folder / name}" for name in modules]
    found += [f"--override_repository={name}={folder / name}" for name in repositories]
    return found + autoload


@functools.cache  # Each Bazel command asks several times.
def _install_base(bazel: Path) -> tuple[Path, Collection[str]]:
    """Also the modules that Bazel's own tools depend on."""
    tools = next(bazel.glob("share/bazel/install/*/embedded_tools"))
    return tools.parent, workspace_files.modules(tools).from_registry


def dependency_system_flags(workspace: Path, stand_ins: StandIns, launcher: Launcher) -> list[str]:
    """Choose Bzlmod or WORKSPACE. By default Bazel adds a MODULE.bazel, and 8 skips WORKSPACE."""
    has_workspace = workspace_files.has_workspace_file(workspace)
    if has_workspace and not (workspace / workspace_files.MODULE).is_file():
        if (launcher.major or 0) >= 9:
            problem = f"has only a WORKSPACE file, which Bazel {launcher.version} does not read"
            raise ConfigError(str(workspace), problem, "Add a MODULE.bazel, or choose Bazel 8.")
        return ["--noenable_bzlmod"] + ([] if launcher.is_before(8) else ["--enable_workspace"])
    return ["--noenable_workspace"] if stand_ins and not has_workspace else []


def caused(errors: str) -> bool:
    """Whether Bazel failed because a stand-in lacks something that the real module has."""
    is_missing = any(map(_IS_MISSING.search, _MENTIONS_STAND_IN.findall(errors)))
    return is_missing or _NOT_AUTOLOADED.search(errors) is not None
