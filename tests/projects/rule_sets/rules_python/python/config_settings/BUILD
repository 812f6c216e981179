load(":flag.bzl", "flag")

package(default_visibility = ["//visibility:public"])

flag(
    name = "python_version",
    build_setting_default = "3.11",
)

flag(
    name = "py_freethreaded",
    build_setting_default = "no",
)
