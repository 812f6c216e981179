load("@rules_python//python/config_settings:flag.bzl", "flag")

package(default_visibility = ["//visibility:public"])

exports_files(["write_stub.py"])

flag(
    name = "py-limited-api",
    build_setting_default = "cp399",
)

config_setting(
    name = "cp313",
    flag_values = {":py-limited-api": "cp313"},
)
