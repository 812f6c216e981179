"""A stand-in for this file of rules_cc. Bazel 8 adds the legacy features that it omits."""

load("//cc:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")

_COMPILING = ["assemble", "lto-backend", "preprocess-assemble", "linkstamp-compile", "c-compile", "c++-compile", "c++-header-parsing"]
_OUTPUTS = ["executable", "dynamic-library", "nodeps-dynamic-library"]
_INDEXING = ["lto-index-for-" + output for output in _OUTPUTS]
_LINKING = ["c++-link-" + output for output in _OUTPUTS] + _INDEXING
_NAMES = ["abi_libc_version", "abi_version", "builtin_sysroot", "compiler", "host_system_name", "target_libc", "target_system_name", "toolchain_identifier"]
_FLAGS = ["compile_flags", "dbg_compile_flags", "link_flags", "link_libs", "opt_compile_flags", "opt_link_flags", "unfiltered_compile_flags"]

def _flags(actions, flags, mode = None, given = None):
    modes = [with_feature_set(features = [mode])] if mode else []
    return flag_set(actions = actions, flag_groups = [flag_group(flags, expand_if_available = given)], with_features = modes)

def _user_flags_then(actions, variable, flags):
    """The user's flags, then the toolchain's."""
    own = flag_group(["%{" + variable + "}"], iterate_over = variable, expand_if_available = variable)
    return flag_set(actions = actions, flag_groups = [own, flag_group(flags)])

_INDEX_OPTIONS = [
    "index-only%{thinlto_optional_params_file}",
    "emit-imports-files",
    "prefix-replace=%{thinlto_prefix_replace}",
]
_THIN_LTO = [
    _flags(["c-compile", "c++-compile"] + _LINKING, ["-flto=thin"]),
    _flags(["c-compile", "c++-compile"], ["-Xclang", "-fthin-link-bitcode=%{lto_indexing_bitcode_file}"], given = "lto_indexing_bitcode_file"),
    _flags(_INDEXING, ["-Wl,-plugin-opt,thinlto-" + option for option in _INDEX_OPTIONS]),
    _flags(_INDEXING, ["-Wl,-plugin-opt,thinlto-object-suffix-replace=%{thinlto_object_suffix_replace}"], given = "thinlto_object_suffix_replace"),
    _flags(_INDEXING, ["-Wl,-plugin-opt,obj-path=%{thinlto_merged_object_file}"], given = "thinlto_merged_object_file"),
    _flags(["lto-backend"], ["-c", "-fthinlto-index=%{thinlto_index}", "-o", "%{thinlto_output_object_file}", "-x", "ir", "%{thinlto_input_bitcode_file}"]),
]

def _config_impl(ctx):
    attrs = ctx.attr
    enabled = {
        "default_compile_flags": [
            _flags(_COMPILING, ["-U_FORTIFY_SOURCE"] + attrs.compile_flags),
            _flags(_COMPILING, attrs.dbg_compile_flags, "dbg"),
            _flags(_COMPILING, attrs.opt_compile_flags, "opt"),
        ],
        "default_link_flags": [_flags(_LINKING, attrs.link_flags), _flags(_LINKING, attrs.opt_link_flags, "opt")],
        "supports_dynamic_linker": [],
        "supports_pic": [],
        "user_compile_flags": [_user_flags_then(_COMPILING, "user_compile_flags", attrs.unfiltered_compile_flags)],
        "user_link_flags": [_user_flags_then(_LINKING, "user_link_flags", attrs.link_libs)],
    }
    if attrs.supports_start_end_lib:
        enabled["supports_start_end_lib"] = []
    on_request = {
        "dbg": [],
        "opt": [],
        "thin_lto": _THIN_LTO,
        "treat_warnings_as_errors": [_flags(_COMPILING, ["-Werror"]), _flags(_LINKING, ["-Wl,-fatal-warnings"])],
    }
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        features = [feature(name, name in enabled, sets) for name, sets in (enabled | on_request).items()],
        target_cpu = attrs.cpu,
        tool_paths = [tool_path(name, path) for name, path in attrs.tool_paths.items()],
        **{name: getattr(attrs, name) for name in _NAMES}
    )

cc_toolchain_config = rule(
    implementation = _config_impl,
    attrs = {"supports_start_end_lib": attr.bool(), "tool_paths": attr.string_dict()} |
            {name: attr.string() for name in _NAMES + ["cpu"]} |
            {name: attr.string_list() for name in _FLAGS},
    provides = [CcToolchainConfigInfo],
)
