"""Render the text files of `//wheelyard`: its BUILD file, Starlark and scripts."""

from importlib import resources

from wheelyard.toolchains import python_toolchain
from wheelyard.toolchains.bazel_package import _FROM_RULES_CC, _LOADS, _PYTHON_LOADS
from wheelyard.toolchains.build_file import Package
from wheelyard.toolchains.rule_sets import BUILT_IN_RUNTIME_TYPE, RuleSets, Target, repository_of


def render(package: Package, rule_sets: RuleSets) -> dict[str, str]:
    starlark = resources.files("wheelyard.toolchains") / "starlark"
    texts = {file.name: file.read_text(encoding="utf-8") for file in starlark.iterdir()}
    texts["include/assert.h"] = texts.pop("assert.h")
    if rules_cc := rule_sets.get(Target.CC_COMMON):
        texts["cc.bzl"] = _FROM_RULES_CC.format(repository_of(rules_cc))
    loads = 'load(":cc.bzl", "cc")\n' + _LOADS
    if Target.PYTHON_RUNTIME_TYPE in rule_sets:
        if rule_sets[Target.PYTHON_RUNTIME_TYPE] != BUILT_IN_RUNTIME_TYPE:
            texts["rules_python.bzl"] = python_toolchain.rules_python_bzl(rule_sets)
        loads = _PYTHON_LOADS + loads
    return texts | {"BUILD.bazel": "\n".join([loads, *package.calls])} | package.scripts
