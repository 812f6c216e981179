load(":py_cc_toolchain.bzl", "current_headers")

package(default_visibility = ["//visibility:public"])

toolchain_type(name = "toolchain_type")

current_headers(name = "current_py_cc_headers")
