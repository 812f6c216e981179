"""A stand-in for this file of rules_cc, with the targets that Bazel 8 expects from that module."""

CC_TOOLCHAIN_TYPE = Label("@bazel_tools//tools/cpp:toolchain_type")

def find_cc_toolchain(ctx, mandatory = True):
    found = ctx.toolchains[CC_TOOLCHAIN_TYPE]
    if found == None and mandatory:
        fail("Unable to find a CC toolchain")
    return getattr(found, "cc", found)

def use_cc_toolchain(mandatory = False):
    return [config_common.toolchain_type(CC_TOOLCHAIN_TYPE, mandatory = mandatory)]

_compiler = rule(
    implementation = lambda ctx: [config_common.FeatureFlagInfo(value = find_cc_toolchain(ctx).compiler)],
    toolchains = use_cc_toolchain(),
)

def tools():
    public = ["//visibility:public"]
    _compiler(name = "compiler", visibility = public)
    for name in ["clang", "clang-cl", "gcc", "mingw", "msvc", "msys"]:
        native.config_setting(name = name, flag_values = {":compiler": name}, visibility = public)

    # Every toolchain depends on these, and ours runs none of them.
    for name in ["grep-includes", "interface_library_builder", "link_dynamic_library"]:
        native.filegroup(name = name, srcs = ["unused"], visibility = public)
