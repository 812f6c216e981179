"""Stands in for the file of this name in rules_cc. Bazel 8 adds the features that it leaves out."""

_COMPILING = ["assemble", "preprocess-assemble", "linkstamp-compile", "c-compile", "c++-compile", "c++-header-parsing"]
_LINKING = ["c++-link-executable", "c++-link-dynamic-library", "c++-link-nodeps-dynamic-library"]
_NAMES = ["abi_libc_version", "abi_version", "builtin_sysroot", "compiler", "host_system_name", "target_libc", "target_system_name", "toolchain_identifier"]
_FLAGS = ["compile_flags", "dbg_compile_flags", "link_flags", "link_libs", "opt_compile_flags", "opt_link_flags", "unfiltered_compile_flags"]

# Bazel reads these records by their fields, and wants each field to be there.
def _group(flags, over = None):
    unused = ["expand_if_not_available", "expand_if_true", "expand_if_false", "expand_if_equal"]
    return struct(
        type_name = "flag_group",
        flags = flags,
        flag_groups = [],
        iterate_over = over,
        expand_if_available = over,
        **{name: None for name in unused}
    )

def _set(actions, groups, mode = None):
    modes = [struct(type_name = "with_feature_set", features = [mode], not_features = [])] if mode else []
    return struct(type_name = "flag_set", actions = actions, flag_groups = groups, with_features = modes)

def _feature(name, enabled, sets):
    unused = ["env_sets", "requires", "implies", "provides"]
    return struct(type_name = "feature", name = name, enabled = enabled, flag_sets = sets, **{one: [] for one in unused})

def _flags(actions, flags, mode = None):
    return _set(actions, [_group(flags)], mode)

def _then(actions, variable, flags):
    """The user's flags, then the toolchain's."""
    return _set(actions, [_group(["%{" + variable + "}"], variable), _group(flags)])

def _config_impl(ctx):
    given = ctx.attr
    enabled = {
        "default_compile_flags": [
            _flags(_COMPILING, ["-U_FORTIFY_SOURCE"] + given.compile_flags),
            _flags(_COMPILING, given.dbg_compile_flags, "dbg"),
            _flags(_COMPILING, given.opt_compile_flags, "opt"),
        ],
        "default_link_flags": [_flags(_LINKING, given.link_flags), _flags(_LINKING, given.opt_link_flags, "opt")],
        "supports_dynamic_linker": [],
        "supports_pic": [],
        "user_compile_flags": [_then(_COMPILING, "user_compile_flags", given.unfiltered_compile_flags)],
        "user_link_flags": [_then(_LINKING, "user_link_flags", given.link_libs)],
    }
    on_request = {
        "dbg": [],
        "opt": [],
        "treat_warnings_as_errors": [_flags(_COMPILING, ["-Werror"]), _flags(_LINKING, ["-Wl,-fatal-warnings"])],
    }
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        features = [_feature(name, name in enabled, sets) for name, sets in (enabled | on_request).items()],
        target_cpu = given.cpu,
        tool_paths = [struct(type_name = "tool_path", name = name, path = path) for name, path in given.tool_paths.items()],
        **{name: getattr(given, name) for name in _NAMES}
    )

cc_toolchain_config = rule(
    implementation = _config_impl,
    attrs = {"tool_paths": attr.string_dict()} |
            {name: attr.string() for name in _NAMES + ["cpu"]} |
            {name: attr.string_list() for name in _FLAGS},
    provides = [CcToolchainConfigInfo],
)
