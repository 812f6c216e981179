package(default_visibility = ["//visibility:public"])

exports_files(["make_wheel.py"])

alias(
    name = "toolchain_type",
    actual = "@bazel_tools//tools/python:toolchain_type",
)

py_binary(
    name = "make_wheel",
    srcs = ["make_wheel.py"],
)
