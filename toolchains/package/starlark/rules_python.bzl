"""The native Python rules of Bazel 7. With rules_python, a generated file that loads it replaces this."""

def _runtime(**attributes):
    native.py_runtime(**attributes)

_pair = rule(
    implementation = lambda ctx: [
        platform_common.ToolchainInfo(py2_runtime = None, py3_runtime = ctx.attr.py3_runtime[PyRuntimeInfo]),
    ],
    attrs = {"py3_runtime": attr.label()},
)

rules_python = struct(
    cc_toolchain = None,
    exec_tools = None,
    features = None,
    runtime = _runtime,
    runtime_pair = _pair,
    runtime_type = "@bazel_tools//tools/python:toolchain_type",
)
