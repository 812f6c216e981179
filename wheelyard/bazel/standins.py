"""Lets a workspace that needs nothing from a registry build without one.

Bazel's own tools depend on several modules, so it would fetch them although C++ never uses them.
For Bazel 7, rules_cc and rules_python only forward to the rules that are built in, and so do ours.
"""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from wheelyard.bazel import declared
from wheelyard.bazel.launcher import Launcher
from wheelyard.core import files
from wheelyard.toolchains.rule_sets import RuleSets, Target

_MODULES = (
    *("apple_support", "buildozer", "platforms", "protobuf", "rules_cc", "rules_java"),
    *("bazel_features", "rules_license", "rules_proto", "rules_python", "rules_shell", "zlib"),
)
_REPOSITORIES = ("bazel_skylib", "rules_cc", "rules_python")
_REPOSITORIES_OF_8 = ("bazel_features", "com_google_protobuf", "rules_java", "rules_shell")
_WHOLE_ENOUGH = {"platforms", "rules_cc"}
"""The only ones that a project may itself depend on, and still get a stand-in for."""

_CC_RULES = ("cc_binary", "cc_import", "cc_library", "cc_shared_library", "cc_test")
_CC_TOOLCHAINS = ("cc_toolchain", "cc_toolchain_suite")
_SHELL_RULES = ("sh_binary", "sh_library", "sh_test")
_PYTHON_RULES = ("py_binary", "py_library", "py_runtime", "py_test")

_PUBLIC = 'visibility = ["//visibility:public"]'

_NAMES = "|".join((*_MODULES, *_REPOSITORIES, *_REPOSITORIES_OF_8))
_FELL_SHORT = re.compile(
    rf"^.*(?:@(?:{_NAMES})[~+]?//|/external/(?:{_NAMES})[~+]?\b).*$"
    r"|^.*(?:not found in registries|No repository visible as '@com_google_protobuf').*$",
    re.MULTILINE,
)
# Bazel 8 loads these from the real modules unasked.
_NOT_AUTOLOADED = re.compile(
    r"(?:name|no native function or rule) '(?:(?:py|java|(?:cc_)?proto)_\w+|(?:Py|Java|Proto)\w*Info)'"
)
_IS_MISSING = re.compile(r"no such|cannot load|does not contain|not found|not declared|No repo")


def _forwarding(rules: Iterable[str]) -> str:
    return "".join(f"def {rule}(**given):\n    native.{rule}(**given)\n" for rule in rules)


def _exporting(*names: str) -> str:
    """A file cannot assign a built-in to its own name, so another one holds it."""
    return 'load("//:built_in.bzl", "built_in")\n' + "".join(f"{n} = built_in.{n}\n" for n in names)


_TEXTS = {
    **{
        f"{name}/MODULE.bazel": f'module(name = "{name}")\n' for name in (*_MODULES, "bazel_skylib")
    },
    "platforms/MODULE.bazel": 'module(name = "platforms")\n'
    'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")\n',
    **dict.fromkeys(("rules_cc/BUILD", "rules_cc/cc/BUILD"), ""),
    "rules_python/python/BUILD": 'alias(name = "toolchain_type", '
    f'actual = "@bazel_tools//tools/python:toolchain_type", {_PUBLIC})\n',
    **dict.fromkeys(("rules_cc/cc/common/BUILD", "rules_cc/cc/toolchains/BUILD"), ""),
    "rules_cc/built_in.bzl": "built_in = struct(cc_common = cc_common, CcInfo = CcInfo)\n",
    "rules_cc/cc/defs.bzl": _exporting("cc_common", "CcInfo")
    + _forwarding((*_CC_RULES, *_CC_TOOLCHAINS)),
    **{f"rules_cc/cc/{rule}.bzl": _forwarding([rule]) for rule in _CC_RULES},
    **{f"rules_cc/cc/toolchains/{rule}.bzl": _forwarding([rule]) for rule in _CC_TOOLCHAINS},
    "rules_cc/cc/common/cc_common.bzl": _exporting("cc_common"),
    "rules_cc/cc/common/cc_info.bzl": _exporting("CcInfo"),
    "rules_python/MODULE.bazel": 'module(name = "rules_python")\n'
    'register_toolchains("@bazel_tools//tools/python:autodetecting_toolchain")\n',
    "rules_python/python/defs.bzl": _forwarding(_PYTHON_RULES)
    + """def _pair(ctx):
    runtime = ctx.attr.py3_runtime[PyRuntimeInfo]
    return [platform_common.ToolchainInfo(py2_runtime = None, py3_runtime = runtime)]
py_runtime_pair = rule(_pair, attrs = {"py2_runtime": attr.label(), "py3_runtime": attr.label()})
""",
    "bazel_skylib/BUILD": "",
    "bazel_skylib/bzl_library.bzl": "def bzl_library(name, visibility = None, **_):\n"
    "    native.filegroup(name = name, visibility = visibility)\n",
    "registry/.keep": "",
}


def _doing_nothing(*names: str) -> str:
    return "".join(f"def {name}(*_, **__):\n    pass\n" for name in names)


def _texts_for_8() -> dict[str, str]:
    """Bazel 8 moved more of its tools into modules, and its WORKSPACE loads more of them."""
    starlark = resources.files("wheelyard.bazel") / "starlark"
    packages = ("bazel_features", "com_google_protobuf", "rules_java/java", "rules_shell/shell")
    return {
        **{f"{package}/BUILD": "" for package in packages},
        "rules_cc/cc/private/toolchain/BUILD": 'load("//cc:find_cc_toolchain.bzl", "tools")\ntools()\n',
        "rules_cc/cc/private/toolchain/unused": "",
        "com_google_protobuf/MODULE.bazel": "",
        "com_google_protobuf/protobuf_deps.bzl": _doing_nothing("protobuf_deps"),
        "bazel_features/deps.bzl": _doing_nothing("bazel_features_deps"),
        "rules_java/java/rules_java_deps.bzl": _doing_nothing("rules_java_dependencies"),
        "rules_java/java/repositories.bzl": _doing_nothing("rules_java_toolchains"),
        "rules_python/MODULE.bazel": 'module(name = "rules_python")\n',
        "rules_python/python/BUILD": 'toolchain_type(name = "unused")\n'
        'toolchain(name = "autodetecting_toolchain", toolchain = "unused", '
        f'toolchain_type = "unused", {_PUBLIC})\n',
        "rules_cc/cc/BUILD": f'cc_toolchain_alias(name = "current_cc_toolchain", {_PUBLIC})\n'
        f'cc_toolchain_alias(name = "optional_current_cc_toolchain", mandatory = False, {_PUBLIC})\n',
        "rules_python/python/repositories.bzl": _doing_nothing("py_repositories"),
        **{
            f"rules_shell/shell/{rule}.bzl": f'load(":sh_rules.bzl", _rule = "{rule}")\n{rule} = _rule\n'
            for rule in _SHELL_RULES
        },
        "rules_cc/cc/private/toolchain/cc_configure.bzl": _doing_nothing("cc_configure"),
        "rules_cc/cc/toolchains/toolchain_config_utils.bzl": "MSVC_ENVVARS = []\n"
        + _doing_nothing("escape_string"),
        **{
            place: (starlark / Path(place).name).read_text(encoding="utf-8")
            for place in (
                "rules_cc/cc/find_cc_toolchain.bzl",
                "rules_cc/cc/private/toolchain/unix_cc_toolchain_config.bzl",
                "rules_shell/shell/sh_rules.bzl",
            )
        },
    }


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
        """Only Bazel 7 has Python rules of its own, to which the stand-in can forward."""
        if not launcher.is_before(8) or "rules_python" not in (*self.modules, *self.repositories):
            return {}
        repository = "@@rules_python~" if "rules_python" in self.modules else "@@rules_python"
        return {Target.PYTHON_RUNTIME_TYPE: repository + Target.PYTHON_RUNTIME_TYPE.in_module}


def can_serve(launcher: Launcher) -> bool:
    """Bazel 9 has no C++ rules to forward to. Before 7.1 modules had other canonical names."""
    return bool(launcher.locked) and launcher.is_before(9) and not launcher.is_before(7, 1)


def suiting(workspace: Path) -> StandIns:
    """None where the project has a dependency that might need the real ones."""
    with suppress(declared.UnknownError):
        modules: tuple[str, ...] = ()
        own = declared.overridden(workspace)
        if (workspace / declared.MODULE).is_file():
            found = declared.modules(workspace)
            if not found.from_registry <= _WHOLE_ENOUGH:
                return StandIns()
            own |= found.from_folders
            modules = tuple(name for name in _MODULES if name not in own)
        own |= declared.words_in_workspace(workspace)
        repositories = tuple(name for name in _REPOSITORIES if name not in own)
        return StandIns(
            modules, repositories * declared.has_workspace_file(workspace), frozenset(own)
        )
    return StandIns()


def flags(stand_ins: StandIns, launcher: Launcher, bazel: Path) -> list[str]:
    """`bazel` is the folder of the locked Bazel, which carries a copy of `platforms`."""

    texts, repositories, of_8 = _TEXTS, list(stand_ins.repositories), []
    if not launcher.is_before(8):
        texts, of_8 = (
            _TEXTS | _texts_for_8(),
            [f"--incompatible_autoload_externally={','.join(_SHELL_RULES)}"],
        )
        if repositories:
            repositories += [name for name in _REPOSITORIES_OF_8 if name not in stand_ins.own]

    installed = next(bazel.glob("share/bazel/install/*/embedded_tools")).parent
    # Bazel refuses an override of a module that nothing depends on.
    of_tools = declared.modules(installed / "embedded_tools").from_registry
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
    has_workspace = declared.has_workspace_file(workspace)
    if has_workspace and not (workspace / declared.MODULE).is_file():
        return ["--noenable_bzlmod"] + ([] if launcher.is_before(8) else ["--enable_workspace"])
    return ["--noenable_workspace"] * (bool(stand_ins) and not has_workspace)


def fell_short(errors: str) -> bool:
    """Whether Bazel looked in a stand-in for something that only the real one has."""
    is_missing = any(map(_IS_MISSING.search, _FELL_SHORT.findall(errors)))
    return is_missing or _NOT_AUTOLOADED.search(errors) is not None
