"""The files of the stand-in modules.

Before Bazel 9 the C++ rules are built in, and rules_cc only forwards to them, as its stand-in does.
"""

from collections.abc import Iterable
from importlib import resources
from pathlib import Path

MODULES = (
    *("apple_support", "buildozer", "platforms", "protobuf", "rules_cc", "rules_java"),
    *("bazel_features", "rules_license", "rules_proto", "rules_python", "rules_shell", "zlib"),
)
_CC_RULES = ("cc_binary", "cc_import", "cc_library", "cc_shared_library", "cc_test")
_CC_TOOLCHAINS = ("cc_toolchain", "cc_toolchain_suite")
SHELL_RULES = ("sh_binary", "sh_library", "sh_test")
_PYTHON_RULES = ("py_binary", "py_library", "py_runtime", "py_test")

_PUBLIC = 'visibility = ["//visibility:public"]'


def _forward(rules: Iterable[str]) -> str:
    return "".join(f"def {rule}(**given):\n    native.{rule}(**given)\n" for rule in rules)


def _reexport(*names: str) -> str:
    """Re-export built-ins through a struct, because a file cannot assign one to its own name."""
    return 'load("//:built_in.bzl", "built_in")\n' + "".join(f"{n} = built_in.{n}\n" for n in names)


FOR_BAZEL_7 = {
    **{f"{name}/MODULE.bazel": f'module(name = "{name}")\n' for name in (*MODULES, "bazel_skylib")},
    "platforms/MODULE.bazel": 'module(name = "platforms")\n'
    'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")\n',
    **dict.fromkeys(("rules_cc/BUILD", "rules_cc/cc/BUILD", "rules_python/python/BUILD"), ""),
    **dict.fromkeys(("rules_cc/cc/common/BUILD", "rules_cc/cc/toolchains/BUILD"), ""),
    "rules_cc/built_in.bzl": "built_in = struct(cc_common = cc_common, CcInfo = CcInfo)\n",
    "rules_cc/cc/defs.bzl": _reexport("cc_common", "CcInfo")
    + _forward((*_CC_RULES, *_CC_TOOLCHAINS)),
    **{f"rules_cc/cc/{rule}.bzl": _forward([rule]) for rule in _CC_RULES},
    **{f"rules_cc/cc/toolchains/{rule}.bzl": _forward([rule]) for rule in _CC_TOOLCHAINS},
    "rules_cc/cc/common/cc_common.bzl": _reexport("cc_common"),
    "rules_cc/cc/common/cc_info.bzl": _reexport("CcInfo"),
    "rules_python/MODULE.bazel": 'module(name = "rules_python")\n'
    'register_toolchains("@bazel_tools//tools/python:autodetecting_toolchain")\n',
    "rules_python/python/defs.bzl": _forward(_PYTHON_RULES)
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


def _empty_macros(*names: str) -> str:
    return "".join(f"def {name}(*_, **__):\n    pass\n" for name in names)


def for_bazel_8() -> dict[str, str]:
    """Bazel 8 moved more of its tools into modules, and its WORKSPACE loads more of them."""
    starlark = resources.files("wheelyard.bazel") / "starlark"
    packages = ("bazel_features", "com_google_protobuf", "rules_java/java", "rules_shell/shell")
    return FOR_BAZEL_7 | {
        **{f"{package}/BUILD": "" for package in packages},
        "rules_cc/cc/private/toolchain/BUILD": 'load("//cc:find_cc_toolchain.bzl", "tools")\n'
        "tools()\n",
        "rules_cc/cc/private/toolchain/unused": "",
        "com_google_protobuf/MODULE.bazel": "",
        "com_google_protobuf/protobuf_deps.bzl": _empty_macros("protobuf_deps"),
        "bazel_features/deps.bzl": _empty_macros("bazel_features_deps"),
        "rules_java/java/rules_java_deps.bzl": _empty_macros("rules_java_dependencies"),
        "rules_java/java/repositories.bzl": _empty_macros("rules_java_toolchains"),
        "rules_python/MODULE.bazel": 'module(name = "rules_python")\n',
        "rules_python/python/BUILD": 'toolchain_type(name = "unused")\n'
        'toolchain(name = "autodetecting_toolchain", toolchain = "unused", '
        f'toolchain_type = "unused", {_PUBLIC})\n',
        "rules_cc/cc/BUILD": f'cc_toolchain_alias(name = "current_cc_toolchain", {_PUBLIC})\n'
        'cc_toolchain_alias(name = "optional_current_cc_toolchain", mandatory = False, '
        f"{_PUBLIC})\n",
        "rules_python/python/repositories.bzl": _empty_macros("py_repositories"),
        **{
            f"rules_shell/shell/{rule}.bzl": f'load(":sh_rules.bzl", _rule = "{rule}")\n'
            f"{rule} = _rule\n"
            for rule in SHELL_RULES
        },
        "rules_cc/cc/private/toolchain/cc_configure.bzl": _empty_macros("cc_configure"),
        "rules_cc/cc/toolchains/toolchain_config_utils.bzl": "MSVC_ENVVARS = []\n"
        + _empty_macros("escape_string"),
        **{
            place: (starlark / Path(place).name).read_text(encoding="utf-8")
            for place in (
                "rules_cc/cc/cc_toolchain_config_lib.bzl",
                "rules_cc/cc/find_cc_toolchain.bzl",
                "rules_cc/cc/private/toolchain/unix_cc_toolchain_config.bzl",
                "rules_shell/shell/sh_rules.bzl",
            )
        },
    }
