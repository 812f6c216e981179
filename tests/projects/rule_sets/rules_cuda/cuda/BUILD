load("@rules_python//python/config_settings:flag.bzl", "flag")

package(default_visibility = ["//visibility:public"])

flag(
    name = "archs",
    build_setting_default = "",
)
