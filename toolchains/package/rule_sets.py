"""The targets of external rule sets that wheelyard's toolchains and flags refer to."""

from enum import StrEnum


class Target(StrEnum):
    """A label without its `@`. Older releases of a rule set lack some of these."""

    CC_COMMON = "rules_cc//cc/common:cc_common.bzl"
    TEST_TYPE = "bazel_tools//tools/test:default_test_toolchain_type"
    PYTHON_RUNTIME_TYPE = "rules_python//python:toolchain_type"
    PYTHON_FEATURES = "rules_python//python:features.bzl"
    PYTHON_CC_TYPE = "rules_python//python/cc:toolchain_type"
    PYTHON_CC_LIBS = "rules_python//python/cc:current_py_cc_libs"
    PYTHON_EXEC_TOOLS_TYPE = "rules_python//python:exec_tools_toolchain_type"
    PYTHON_EXEC_TOOLS = "rules_python//python:py_exec_tools_toolchain.bzl"
    PYTHON_VERSION = "rules_python//python/config_settings:python_version"
    PYTHON_FREE_THREADED = "rules_python//python/config_settings:py_freethreaded"
    IS_PYTHON_3_10 = "rules_python//python/config_settings:is_python_3.10"
    IS_PYTHON_3_11 = "rules_python//python/config_settings:is_python_3.11"
    IS_PYTHON_3_12 = "rules_python//python/config_settings:is_python_3.12"
    IS_PYTHON_3_13 = "rules_python//python/config_settings:is_python_3.13"
    NANOBIND_LIMITED_API = "nanobind_bazel//:py-limited-api"
    NANOBIND_CP313 = "nanobind_bazel//:cp313"
    NANOBIND_CP314 = "nanobind_bazel//:cp314"
    NANOBIND_CP315 = "nanobind_bazel//:cp315"
    CUDA_ARCHS = "rules_cuda//cuda:archs"

    @property
    def module(self) -> str:
        return self.partition("//")[0]

    @property
    def in_module(self) -> str:
        return self.removeprefix(self.module)


BUILT_IN_RUNTIME_TYPE = "@@bazel_tools//tools/python:toolchain_type"

RuleSets = dict[Target, str]
"""The canonical label of each `Target` that exists in a workspace."""


def repository_of(label: str) -> str:
    """The label's repository, such as `@@rules_python+`."""
    return label.partition("//")[0]
