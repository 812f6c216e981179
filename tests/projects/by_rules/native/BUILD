load("@nanobind_bazel//:defs.bzl", "extension", "nanobind_stubgen")

package(default_visibility = ["//visibility:public"])

extension(
    name = "_native",
    srcs = ["native.c"],
)

nanobind_stubgen(
    name = "stubs",
    module = ":_native.so",
)

py_test(
    name = "native_test",
    srcs = ["native_test.py"],
    data = [":_native.so"],
)
