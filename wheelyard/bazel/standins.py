"""Lets a workspace that needs nothing from a registry build without one.

Bazel's own tools depend on several modules, so it would fetch them although C++ never uses them.
"""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelyard.bazel import standin_files, workspace_files
from wheelyard.bazel.launcher import Launcher
from wheelyard.core import files
from wheelyard.core.errors import ConfigError
from wheelyard.toolchains.rule_sets import BUILT_IN_RUNTIME_TYPE, RuleSets, Target

_REPOSITORIES = ("bazel_skylib", "rules_cc", "rules_python")
_REPOSITORIES_OF_8 = ("bazel_features", "com_google_protobuf", "rules_java", "rules_shell")
_WHOLE_ENOUGH = {"platforms", "rules_cc"}
"""The only ones that a project may itself depend on, and still get a stand-in for."""

_NAMES = "|".join((*standin_files.MODULES, *_REPOSITORIES, *_REPOSITORIES_OF_8))
_FELL_SHORT = re.compile(
    rf"^.*(?:@(?:{_NAMES})[~+]?//|/external/(?:{_NAMES})[~+]?\b).*$"
    r"|^.*(?:not found in registries|No repository visible as '@com_google_protobuf').*$",
    re.MULTILINE,
)
# Bazel 8 loads these from the real modules unasked.
_NOT_AUTOLOADED = re.compile(
    r"(?:name|no native function or rule) "
    r"'(?:(?:py|java|(?:cc_)?proto)_\w+|(?:Py|Java|Proto)\w*Info)'"
)
_IS_MISSING = re.compile(r"no such|cannot load|does not contain|not found|not declared|No repo")


@dataclass(frozen=True)
class StandIns:
    """The modules, and the repositories of a WORKSPACE, that the project does not bring."""

    modules: tuple[str, ...] = ()
    repositories: tuple[str, ...] = ()
    own: frozenset[str] = frozenset()
    """The names that the project may be bringing itself."""

    def __bool__(self) -> bool:
        return bool(self.modules or self.repositories)

    @property
    def are_all_rule_sets(self) -> bool:
        """Whether the workspace has no rule set but these, so that Bazel need not be asked."""
        return bool(self) and not self.own & {target.module for target in Target}

    def rule_sets(self, launcher: Launcher) -> RuleSets:
        """Only Bazel 7 has Python rules of its own."""
        if not launcher.is_before(8) or "rules_python" not in (*self.modules, *self.repositories):
            return {}
        return {Target.PYTHON_RUNTIME_TYPE: BUILT_IN_RUNTIME_TYPE}


def can_serve(launcher: Launcher) -> bool:
    """Bazel 9 has no C++ rules to forward to."""
    return bool(launcher.locked) and launcher.major in (7, 8)


def suiting(workspace: Path) -> StandIns:
    """None where the project has a dependency that might need the real ones."""
    with suppress(workspace_files.UnknownError):
        modules: tuple[str, ...] = ()
        own = workspace_files.overridden(workspace)
        if (workspace / workspace_files.MODULE).is_file():
            found = workspace_files.modules(workspace)
            if not found.from_registry <= _WHOLE_ENOUGH:
                return StandIns()
            own |= found.from_folders
            modules = tuple(name for name in standin_files.MODULES if name not in own)
        own |= workspace_files.words_in_workspace(workspace)
        repositories = tuple(name for name in _REPOSITORIES if name not in own)
        return StandIns(
            modules, repositories * workspace_files.has_workspace_file(workspace), frozenset(own)
        )
    return StandIns()


def flags(stand_ins: StandIns, launcher: Launcher, bazel: Path) -> list[str]:
    """`bazel` is the folder of the locked Bazel, which carries a copy of `platforms`."""
    texts, repositories, of_8 = standin_files.FOR_BAZEL_7, list(stand_ins.repositories), []
    if not launcher.is_before(8):
        texts = standin_files.for_bazel_8()
        of_8 = [f"--incompatible_autoload_externally={','.join(standin_files.SHELL_RULES)}"]
        if repositories:
            repositories += [name for name in _REPOSITORIES_OF_8 if name not in stand_ins.own]

    installed = next(bazel.glob("share/bazel/install/*/embedded_tools")).parent
    # Bazel refuses an override of a module that nothing depends on.
    of_tools = workspace_files.modules(installed / "embedded_tools").from_registry
    modules = [name for name in stand_ins.modules if name in of_tools]

    def fill(folder: Path) -> None:
        shutil.copytree(installed / "platforms", folder / "platforms")
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")

    key = files.digest(bazel.name, texts)[:20]
    folder = files.make_once(files.cache_folder() / "standins" / key, fill)
    without_registry = ["--lockfile_mode=off", f"--registry={(folder / 'registry').as_uri()}"]
    return [
        *without_registry * bool(stand_ins.modules),
        *(f"--override_module={name}={folder / name}" for name in modules),
        *(f"--override_repository={name}={folder / name}" for name in repositories),
        *of_8,
    ]


def system_flags(workspace: Path, stand_ins: StandIns, launcher: Launcher) -> list[str]:
    """Bazel would write a MODULE.bazel beside a WORKSPACE, which Bazel 8 would not read."""
    has_workspace = workspace_files.has_workspace_file(workspace)
    if has_workspace and not (workspace / workspace_files.MODULE).is_file():
        if (launcher.major or 0) >= 9:
            problem = f"has only a WORKSPACE file, which Bazel {launcher.version} does not read"
            raise ConfigError(str(workspace), problem, "Add a MODULE.bazel, or choose Bazel 8.")
        return ["--noenable_bzlmod"] + ([] if launcher.is_before(8) else ["--enable_workspace"])
    return ["--noenable_workspace"] * (bool(stand_ins) and not has_workspace)


def fell_short(errors: str) -> bool:
    """Whether Bazel looked in a stand-in for something that only the real one has."""
    is_missing = any(map(_IS_MISSING.search, _FELL_SHORT.findall(errors)))
    return is_missing or _NOT_AUTOLOADED.search(errors) is not None
