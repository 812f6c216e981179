"""Render the text files of `//wheelyard`: its BUILD file, Starlark and scripts."""

from importlib import resources

from wheelyard.toolchains.cxx import cpu_marker
from wheelyard.toolchains.package import python_toolchain
from wheelyard.toolchains.package.build_file import Package
from wheelyard.toolchains.package.rule_sets import (
    BUILT_IN_RUNTIME_TYPE,
    RuleSets,
    Target,
    repository_of,
)

_LOADS = """\
load(":cc.bzl", "cc")
load(":cuda_toolchain.bzl", "cuda_toolchain")
load(":platforms.bzl", "cc_platform", "glibc_constraints", "runner", "test_toolchain")
load(":python.bzl", "python_headers")
load(":settings.bzl", "cuda_setting", "platforms_by_flag")
load(":version.bzl", "version_files")
load(":wheels.bzl", "library_by_build", "unlisted_library", "wheel_library")

package(default_visibility = ["//visibility:public"])

toolchain_type(name = "cuda_toolchain_type")

version_files(name = "version")

config_setting(name = "with_thin_lto", values = {"features": "thin_lto"})
"""
_FROM_RULES_CC = """load("{0}//cc:cc_library.bzl", _cc_library = "cc_library")
load("{0}//cc/common:cc_common.bzl", _cc_common = "cc_common")
load("{0}//cc/common:cc_info.bzl", _CcInfo = "CcInfo")
load("{0}//cc/toolchains:cc_toolchain.bzl", _cc_toolchain = "cc_toolchain")

cc = struct(common = _cc_common, Info = _CcInfo, library = _cc_library, toolchain = _cc_toolchain)
"""
_PYTHON_LOADS = 'load(":python_toolchain.bzl", "python_exec_tools", "python_toolchain")\n'


def render(package: Package, rule_sets: RuleSets) -> dict[str, str]:
    starlark = resources.files(__package__) / "starlark"
    texts = {file.name: file.read_text(encoding="utf-8") for file in starlark.iterdir()}
    texts["include/assert.h"] = texts.pop("assert.h")
    texts[cpu_marker.HEADER] = cpu_marker.render()
    if rules_cc := rule_sets.get(Target.CC_COMMON):
        texts["cc.bzl"] = _FROM_RULES_CC.format(repository_of(rules_cc))
    loads = _LOADS
    if Target.PYTHON_RUNTIME_TYPE in rule_sets:
        if rule_sets[Target.PYTHON_RUNTIME_TYPE] != BUILT_IN_RUNTIME_TYPE:
            texts["rules_python.bzl"] = python_toolchain.rules_python_bzl(rule_sets)
        loads = _PYTHON_LOADS + loads
    return texts | {"BUILD.bazel": "\n".join([loads, *package.calls])} | package.scripts
