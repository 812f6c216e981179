"""GCC's toolchain config under --features=thin_lto.

Bazel's own thin_lto runs steps that only Clang has. This config lacks that feature, and passes -flto.
Bazel adds its standard compile and link features to it.
"""

load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")
load(":cc.bzl", "cc")

_COMPILE = ["assemble", "preprocess-assemble", "linkstamp-compile", "c-compile", "c++-compile"]
_LINK = ["c++-link-executable", "c++-link-dynamic-library", "c++-link-nodeps-dynamic-library"]

def _flags(actions, flags, mode = None):
    conditions = [with_feature_set(features = [mode])] if mode else []
    return flag_set(actions = actions, flag_groups = [flag_group(flags = flags)], with_features = conditions)

def _config_info(ctx, settings):
    defaults = [
        _flags(_COMPILE, ["-U_FORTIFY_SOURCE", "-flto"] + settings.compile_flags + settings.unfiltered_compile_flags),
        _flags(_COMPILE, settings.dbg_compile_flags, "dbg"),
        _flags(_COMPILE, settings.opt_compile_flags, "opt"),
    ]
    linking = [_flags(_LINK, ["-flto"] + settings.link_flags + settings.link_libs), _flags(_LINK, settings.opt_link_flags, "opt")]
    return cc.common.create_cc_toolchain_config_info(
        ctx = ctx,
        features = [
            feature(name = "default_compile_flags", enabled = True, flag_sets = defaults),
            feature(name = "link_flags", enabled = True, flag_sets = linking),
            feature(name = "supports_pic", enabled = True),
            feature(name = "dbg"),
            feature(name = "opt"),
        ],
        builtin_sysroot = settings.builtin_sysroot,
        compiler = settings.compiler,
        target_cpu = settings.cpu,
        target_libc = settings.target_libc,
        target_system_name = settings.target_system_name,
        tool_paths = [tool_path(name = name, path = path) for name, path in settings.tool_paths.items()],
        toolchain_identifier = settings.toolchain_identifier,
    )

_config = rule(
    implementation = lambda ctx: [_config_info(ctx, struct(**json.decode(ctx.attr.settings)))],
    attrs = {"settings": attr.string()},
)

def gcc_lto_config(name, settings):
    """`settings` are the attributes of Bazel's own cc_toolchain_config."""
    _config(name = name, settings = json.encode(settings))
