"""A stand-in for this file of rules_cc. Bazel 8 adds the legacy features that it omits."""

_COMPILING = ["assemble", "preprocess-assemble", "linkstamp-compile", "c-compile", "c++-compile", "c++-header-parsing"]
_LINKING = ["c++-link-executable", "c++-link-dynamic-library", "c++-link-nodeps-dynamic-library"]
_NAMES = ["abi_libc_version", "abi_version", "builtin_sysroot", "compiler", "host_system_name", "target_libc", "target_system_name", "toolchain_identifier"]
_FLAGS = ["compile_flags", "dbg_compile_flags", "link_flags", "link_libs", "opt_compile_flags", "opt_link_flags", "unfiltered_compile_flags"]

# Bazel reads these structs by field name, and requires every field.
def _flag_group(flags, over = None):
    unused = ["expand_if_not_available", "expand_if_true", "expand_if_false", "expand_if_equal"]
    return struct(
        type_name = "flag_group",
        flags = flags,
        flag_groups = [],
        iterate_over = over,
        expand_if_available = over,
        **{name: None for name in unused}
    )

def _flag_set(actions, groups, mode = None):
    modes = [struct(type_name = "with_feature_set", features = [mode], not_features = [])] if mode else []
    return struct(type_name = "flag_set", actions = actions, flag_groups = groups, with_features = modes)

def _feature(name, enabled, sets):
    unused = ["env_sets", "requires", "implies", "provides"]
    return struct(type_name = "feature", name = name, enabled = enabled, flag_sets = sets, **{one: [] for one in unused})

def _flags(actions, flags, mode = None):
    return _flag_set(actions, [_flag_group(flags)], mode)

def _user_flags_then(actions, variable, flags):
    """The user's flags, then the toolchain's."""
    return _flag_set(actions, [_flag_group(["%{" + variable + "}"], variable), _flag_group(flags)])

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
    on_request = {
        "dbg": [],
        "opt": [],
        "treat_warnings_as_errors": [_flags(_COMPILING, ["-Werror"]), _flags(_LINKING, ["-Wl,-fatal-warnings"])],
    }
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        features = [_feature(name, name in enabled, sets) for name, sets in (enabled | on_request).items()],
        target_cpu = attrs.cpu,
        tool_paths = [struct(type_name = "tool_path", name = name, path = path) for name, path in attrs.tool_paths.items()],
        **{name: getattr(attrs, name) for name in _NAMES}
    )

cc_toolchain_config = rule(
    implementation = _config_impl,
    attrs = {"tool_paths": attr.string_dict()} |
            {name: attr.string() for name in _NAMES + ["cpu"]} |
            {name: attr.string_list() for name in _FLAGS},
    provides = [CcToolchainConfigInfo],
)
